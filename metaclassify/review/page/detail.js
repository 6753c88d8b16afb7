// The selected photo: its picture, its labels, and in words why each was suggested.

import { act, answer, backend, on, refresh } from "page/app.js";
import { $, element, fill, percent, pictureView, show, verdictButton } from "page/dom.js";
import { change, isUnanswered, shownLabels, stateOf } from "page/labels.js";

const EXPLAIN_PAUSE_MS = 120;
const LEAST_EFFECT = 0.005;
const list = new Intl.ListFormat("en");

let photo = null;
/** The labels by name. They keep their places, and so their numbers, while the photo is selected. */
let labels = new Map();
let filterKey = null;
let explanation = null;
let explainTimer;

export const numberedLabels = () => [...labels.values()].filter((label) => label.isNumbered);

export function toggleLarge(isLarge) {
  $("enlarge").textContent = $("review").classList.toggle("large", isLarge) ? "Smaller" : "Larger";
}

export function showDetail(selected, filter) {
  $("detail").classList.toggle("vacant", !selected);
  const isAnother = selected?.key !== photo?.key;
  if (isAnother || JSON.stringify(filter) !== filterKey) labels = new Map();
  photo = selected;
  filterKey = JSON.stringify(filter);
  if (!photo) return;
  if (isAnother) showPicture();

  // A label that the model has stopped offering stays where it was.
  for (const label of labels.values()) Object.assign(label, { answer: null, isSuggested: false });
  for (const label of [...shownLabels(photo, filter), ...photo.labels]) {
    const isNumbered = filter.label === null || label.name === filter.label;
    if (stateOf(label) !== "carried") labels.set(label.name, { ...label, isNumbered });
  }
  showFacts();
}

function showPicture() {
  fill($("picture"), pictureView(backend.pictures(photo.picture, "large"), { alt: photo.image }));
  $("name").textContent = photo.image;
  const [address] = backend.pictures(photo.picture, "full");
  Object.assign($("full-size"), { href: address ?? "", hidden: !address });
  $("facts").scrollTop = 0;
  explanation = null;
  clearTimeout(explainTimer);
  explainTimer = setTimeout(explain, EXPLAIN_PAUSE_MS, photo.key);
}

/** Reasons take longer than the rest, so no key waits for them. */
async function explain(key) {
  const found = await Promise.resolve(backend.explain(key)).catch(() => null);
  if (key !== photo?.key) return;
  explanation = found;
  showFacts();
}

function showFacts() {
  const rows = [...labels.values()];
  show($("photo-labels"), [photo.key, rows, explanation], () =>
    rows.flatMap((label) => [labelView(label), reasonView(label)]),
  );
  const carried = photo.labels.filter((label) => label.isCarried).map(({ name }) => name);
  const own = [...new Set([...photo.tags, ...carried])];
  const nearest = explanation?.nearest ?? [];
  show($("context"), [own, nearest], () => [
    element("h3", {}, own.length ? "On the photo already" : "The photo has no keywords yet"),
    element(
      "div.tags",
      {},
      own.map((tag) => element("span.tag", {}, tag)),
    ),
    nearest.length > 0 && element("h3", {}, "Photos with similar tags"),
    neighboursView(nearest),
  ]);
}

function labelView(label) {
  const number = numberedLabels().indexOf(label) + 1;
  const owner = photo;
  const button = (isYes, verb) =>
    verdictButton(isYes, `${verb} ${label.name}`, {
      ariaPressed: label.answer === isYes,
      onclick: () => act(() => give(owner, label, label.answer === isYes ? null : isYes)),
    });
  return element(
    `div.label.${stateOf(label)}`,
    {},
    element("kbd", { ariaHidden: true }, number > 0 && number < 10 && String(number)),
    element("span.name.clipped", { title: label.name }, label.name),
    label.isWritten &&
      element("span.note", {}, label.answer === false ? "goes at next write" : "written"),
    isUnanswered(label) && element("span.score", {}, percent(label.score)),
    button(false, "Reject"),
    button(true, "Accept"),
  );
}

async function give(owner, label, isYes) {
  await answer([change(owner, label, isYes)]);
  await refresh();
}

function reasonView(label) {
  const reason = explanation?.reasons.find((reason) => reason.label === label.name);
  if (!reason || stateOf(label) !== "open") return null;
  const strong = (causes) => causes.filter(([, effect]) => effect >= LEAST_EFFECT);
  const [tags, neighbours, examples] = [
    strong(reason.tags),
    strong(reason.neighbours),
    reason.examples ?? [],
  ];
  const points = (effect) => Math.max(1, Math.round(effect * 100));
  const sentences = [];
  if (tags.length) {
    const causes = list.format(tags.map(([tag, effect]) => `“${tag}” (+${points(effect)})`));
    sentences.push(
      tags.length > 1 ? `The tags ${causes} speak for it.` : `The tag ${causes} speaks for it.`,
    );
  }
  if (neighbours.length) {
    const sum = neighbours.reduce((total, [, effect]) => total + effect, 0);
    sentences.push(`Photos with similar tags speak for it (+${points(sum)}).`);
  } else if (examples.length) {
    sentences.push("Of the photos that you accepted, it looks most like these.");
  }
  if (reason.context) sentences.unshift(`Photos near it speak for it: ${reason.context}.`);
  if (!tags.length && !neighbours.length && !reason.context) {
    sentences.unshift(`The picture itself looks like “${label.name}”.`);
  }
  const pictured = neighbours.length ? neighbours.map(([neighbour]) => neighbour) : examples;
  return element("div.reason", {}, element("p", {}, sentences.join(" ")), neighboursView(pictured));
}

function neighboursView(neighbours) {
  const figure = ({ picture, labels = [], tags = [] }) => {
    const caption = [labels.join(", "), tags.join(", ")].filter(Boolean).join(" · ");
    return element(
      "figure",
      { title: caption },
      pictureView(backend.pictures(picture, "small"), { fetchPriority: "low" }),
      element("figcaption.clipped", {}, caption),
    );
  };
  return element("div.mosaic", {}, neighbours.map(figure));
}

async function addKeyword(typed) {
  if (!typed || !photo) return;
  const name = await backend.addLabel(typed);
  const label = labels.get(name) ?? { name, answer: null };
  if (!label.answer) await give(photo, label, true);
}

$("keyword-form").onsubmit = (event) => {
  event.preventDefault();
  const typed = $("keyword").value.trim();
  $("keyword").value = "";
  $("keyword").blur();
  act(() => addKeyword(typed));
};
on("enlarge", () => toggleLarge());
on("picture", () => toggleLarge());
