// The suggestions, what the user has decided about each, and the results file that follows.

const data = JSON.parse(document.getElementById("data").textContent);
const parents = new Map(data.parents);
const suggestions = [];

for (const photo of data.photos) {
  photo.text = [photo.image, ...photo.tags].join("\n").toLowerCase();
  photo.suggested = photo.labels.filter((label) => !label.carried);
  for (const label of [...photo.suggested, ...photo.runnersUp]) {
    label.state = "open";
    label.runnerUp = photo.runnersUp.includes(label);
    suggestions.push(label);
  }
}

const decisions = {
  STATES: ["open", "accepted", "rejected"],
  storageKey: `metaclassify-${data.key}-${suggestions.length}`,
  steps: [],
  unsaved: false,

  set(labels, state) {
    if (!labels.length) return;
    this.steps.push(labels.map((label) => [label, label.state]));
    for (const label of labels) label.state = state;
    this.remember();
  },

  undo() {
    for (const [label, state] of this.steps.pop() ?? []) label.state = state;
    this.remember();
  },

  // Decisions outlive a reload where the browser lets a local page store them.
  remember() {
    const digits = suggestions.map((label) => this.STATES.indexOf(label.state)).join("");
    try {
      localStorage.setItem(this.storageKey, digits);
    } catch {
      this.unsaved = true;
    }
  },

  recall() {
    let digits = "";
    try {
      digits = localStorage.getItem(this.storageKey) ?? "";
    } catch {
      return;
    }
    suggestions.forEach((label, at) => (label.state = this.STATES[digits[at]] ?? "open"));
  },
};

// A runner-up is no suggestion until the user takes it.
function offered(photo) {
  return [...photo.suggested, ...photo.runnersUp.filter((label) => label.state === "accepted")];
}

function isKept(label, keepUnreviewed) {
  return label.state === "accepted" || (keepUnreviewed && label.state === "open" && !label.runnerUp);
}

function resultLine(photo, keepUnreviewed) {
  const kept = offered(photo).filter((label) => isKept(label, keepUnreviewed));
  const names = [...photo.labels.filter((label) => label.carried), ...kept].map(({ name }) => name);
  const placed = names.filter((name) => parents.has(name));
  return JSON.stringify({
    image: photo.image,
    id: photo.id,
    tags: photo.tags,
    labels: names,
    new: kept.map(({ name }) => name),
    scores: Object.fromEntries([...photo.labels, ...photo.runnersUp].map((x) => [x.name, x.score])),
    hierarchy: Object.fromEntries(placed.map((name) => [name, parents.get(name)])),
  });
}

function download(keepUnreviewed) {
  const lines = data.photos.map((photo) => `${resultLine(photo, keepUnreviewed)}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
  link.download = data.savedName;
  link.click();
  decisions.unsaved = false;
}
