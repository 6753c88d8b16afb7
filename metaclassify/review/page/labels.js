// What a label is to one photo. A label has a name, a score, an answer (true, false or null),
// and the flags isSuggested, isCarried (it is the owner's own keyword) and isWritten (by us).

export function stateOf(label) {
  if (label.answer !== null) return label.answer ? "accepted" : "rejected";
  if (label.isCarried) return "carried";
  return label.isSuggested || label.isWritten ? "open" : "unlikely";
}

/** Whether the label passes the filters. The server's `queries.Filter` follows the same rules. */
export function passes(label, filter) {
  const state = stateOf(label);
  const isOffered = state !== "carried" && state !== "unlikely";
  const isBelow = Math.round(label.score * 100) < filter.score;
  return (
    (filter.label === null || label.name === filter.label) &&
    (filter.status === "any" ? isOffered : state === filter.status) &&
    isBelow === (filter.side === "below")
  );
}

/** The labels that a photo's card shows. One that was just answered stays in view. */
export function shownLabels(photo, filter) {
  if (filter.label !== null) return photo.labels.filter(({ name }) => name === filter.label);
  const status = filter.status === "unlikely" ? "unlikely" : "any";
  return photo.labels.filter(
    (label) => label.answer !== null || passes(label, { ...filter, status }),
  );
}

export const isUnanswered = (label) => label.answer === null && !label.isCarried;

/** A change of answer. It is taken only while the answer is still `from`, whatever other tabs do. */
export const change = (photo, label, to) => ({
  photo: photo.key,
  label: label.name,
  from: label.answer,
  to,
});

/** What a click or a number key makes of a label: a suggestion is first rejected. */
export const switched = (label) => ["rejected", "unlikely"].includes(stateOf(label));
