// The page's parts. Text only ever enters as text nodes, so no tag can become markup.

function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

const percent = (score) => `${Math.round(score * 100)}%`;
const points = (effect) => `${effect < 0 ? "−" : "+"}${Math.abs(effect * 100).toFixed(1)}`;
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

// Tries the thumbnail and the file itself in turn, since either may be missing.
function pictureView(number, { best = false, missing = "No picture" } = {}) {
  const sources = (data.pictures[number] ?? []).filter(Boolean);
  if (best) sources.reverse();
  const blank = element("div.thumbnail.small", {}, missing);
  if (!sources.length) return blank;
  const image = element("img.thumbnail", { alt: "", loading: "lazy", decoding: "async" });
  image.onerror = () => (sources.length ? (image.src = sources.shift()) : image.replaceWith(blank));
  image.src = sources.shift();
  return image;
}

function labelView(label, { key = null, onDecide }) {
  const path = [...(parents.get(label.name) ?? []), label.name].join(" › ");
  const button = (state, sign, verb) =>
    element(
      `button.${state}`,
      { title: verb, ariaLabel: `${verb} ${label.name}`, onclick: () => onDecide(label, state) },
      sign,
    );
  const view = element(
    "div.label",
    {},
    key && element("kbd", {}, key),
    element("span.name.clipped", { title: path }, label.name),
    element("span.score", {}, percent(label.score)),
    button("accepted", "✓", "Accept"),
    !label.runnerUp && button("rejected", "✕", "Reject"),
  );
  view.style.setProperty("--score", percent(label.score));
  view.label = label;
  return view;
}

function cardView({ photo, labels }, onDecide) {
  const tags = photo.tags.join(" · ");
  return element(
    "article.card",
    {},
    pictureView(photo.picture),
    element("div.file.clipped", { title: photo.image }, photo.image.split("/").pop()),
    element("div.tags.clipped.muted", { title: tags }, tags || "No tags"),
    ...labels.map((label) => labelView(label, { onDecide })),
    !labels.length && element("div.nothing.muted", {}, "Nothing new to suggest"),
  );
}

function chips(texts, tint = "muted") {
  return element("div.chips", {}, ...texts.map((text) => element(`span.chip.${tint}`, {}, text)));
}

function neighbourView([number, sharedTags, effect]) {
  const { picture, labels } = data.neighbours[number];
  const title = `Labels: ${labels.join(", ") || "none"}\nShared tags: ${sharedTags.join(", ") || "none"}`;
  return element(
    "figure.neighbour",
    { title },
    pictureView(picture, { missing: "In the model" }),
    effect !== undefined && element("span.effect", {}, points(effect)),
    element("div.clipped", {}, labels.join(", ") || "No labels"),
    element("div.clipped.muted", {}, sharedTags.join(" · ")),
  );
}

function neighboursView(neighbours) {
  return element("div.neighbours", {}, ...neighbours.map(neighbourView));
}

function reasonView({ tags = [], neighbours = [] }) {
  if (!tags.length && !neighbours.length) return null;
  return element(
    "div.reason",
    { title: "The points of score that are lost without each tag or neighbour" },
    tags.length > 0 && chips(tags.map(([tag, effect]) => `${tag} ${points(effect)}`), "accent"),
    neighbours.length > 0 && neighboursView(neighbours),
  );
}

// The labels that the number keys switch, in the order in which the panel lists them.
const switchable = (photo) => [...photo.suggested, ...photo.runnersUp];

function detailView(photo, onDecide) {
  const section = (title, parts) => (parts.length ? [element("h2", {}, title), ...parts] : []);
  const row = (label) => {
    const place = switchable(photo).indexOf(label) + 1;
    return labelView(label, { key: place < 10 ? String(place) : null, onDecide });
  };
  const explained = photo.suggested.flatMap((label) => [row(label), reasonView(label)]);
  const carried = photo.labels.filter((x) => x.carried).map((x) => `${x.name} ${percent(x.score)}`);
  return [
    pictureView(photo.picture, { best: true }),
    element("h3", {}, photo.image),
    photo.tags.length ? chips(photo.tags) : element("p.muted.small", {}, "No tags"),
    ...section("Suggested", explained.filter(Boolean)),
    ...section("Already on the photo", carried.length ? [chips(carried, "good")] : []),
    ...section("Less likely", photo.runnersUp.map(row)),
    ...section("Nearest photos", photo.neighbours.length ? [neighboursView(photo.neighbours)] : []),
  ];
}
