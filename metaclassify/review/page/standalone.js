// The backend of a page without a server: the suggestions are in the file, the answers in the browser.

import { fold } from "page/dom.js";
import { change, isUnanswered, passes, stateOf } from "page/labels.js";
import { lasting } from "page/storage.js";

/** Answers by a photo's identity and a label's name, so they hold when the page is made again. */
class Answers {
  #byPhoto = new Map();
  /** The photos whose answers the browser refused to keep, and that no saved file has yet. */
  unsaved = new Set();
  version = 0;

  constructor() {
    addEventListener("storage", ({ key }) => {
      if (!key?.includes(" answers ")) return;
      this.#byPhoto.delete(key.split(" ").pop());
      this.version += 1;
    });
  }

  of(id) {
    if (!this.#byPhoto.has(id)) this.#byPhoto.set(id, new Map(lasting.get(`answers ${id}`)));
    return this.#byPhoto.get(id);
  }

  set(id, label, isYes) {
    const answers = this.of(id);
    answers.delete(fold(label));
    if (isYes !== null) answers.set(fold(label), { label, isYes });
    if (!lasting.set(`answers ${id}`, [...answers])) this.unsaved.add(id);
    this.version += 1;
  }
}

export class StandaloneBackend {
  viewKey = location.pathname;
  historyKey = location.pathname;
  #data;
  #photos;
  #spellings = new Map();
  #answers = new Answers();

  constructor(data) {
    this.#data = data;
    this.#photos = new Map(data.photos.map((photo) => [`${photo.id} ${photo.image}`, photo]));
    for (const photo of data.photos) {
      photo.text = fold([photo.image, ...photo.tags].join("\n"));
      for (const { name } of photo.labels) this.addLabel(name);
    }
  }

  version() {
    return this.#answers.version;
  }

  overview() {
    const counts = new Map();
    for (const label of this.#all().flatMap((photo) => photo.labels)) {
      const { name } = label;
      if (!counts.has(name)) counts.set(name, { name, open: 0, accepted: 0, rejected: 0 });
      if (stateOf(label) in counts.get(name)) counts.get(name)[stateOf(label)] += 1;
    }
    const count = this.#photos.size;
    const { version, unsaved } = this.#answers;
    const progress = { isLoaded: true, ready: count, done: count, total: count };
    return { version, ...progress, labels: [...counts.values()], unsaved: unsaved.size };
  }

  list(filter) {
    const { label, status, side, score, order, text } = filter;
    const showsAll = label === null && status === "any" && side === "above" && score === 0;
    const direction = { file: 0, rising: 1, falling: -1 }[order];
    const words = fold(text);
    return this.#all()
      .filter((photo) => photo.text.includes(words))
      .map(({ key, labels }) => ({ key, labels: labels.filter((x) => passes(x, filter)) }))
      .filter(({ labels }) => showsAll || labels.length)
      .map(({ key, labels }) => ({
        key,
        rank: Math.min(2, ...labels.map((x) => direction * x.score)),
      }))
      .sort((a, b) => direction && a.rank - b.rank)
      .map(({ key }) => key);
  }

  unanswered(filter, keys) {
    return this.photos(keys).flatMap((photo) =>
      photo.labels
        .filter((label) => isUnanswered(label) && passes(label, filter))
        .map((label) => change(photo, label, null)),
    );
  }

  photos(keys) {
    return keys.map((key) => this.#withAnswers(key));
  }

  explain(key) {
    return this.#photos.get(key).explanation;
  }

  answer(changes) {
    const idOf = (key) => key.split(" ")[0];
    const current = ({ photo, label }) => this.#answers.of(idOf(photo)).get(fold(label))?.isYes;
    const taken = changes.filter((change) => (current(change) ?? null) === change.from);
    for (const { photo, label, to } of taken) this.#answers.set(idOf(photo), label, to);
    return taken;
  }

  addLabel(name) {
    if (!this.#spellings.has(fold(name))) this.#spellings.set(fold(name), name.trim());
    return this.#spellings.get(fold(name));
  }

  pictures(number, size) {
    const [thumbnail, file] = this.#data.pictures[number] ?? [];
    return { small: [thumbnail, file], large: [file, thumbnail], full: [file] }[size].filter(
      Boolean,
    );
  }

  /** Download a results file, and return its name. */
  save(keepsUnreviewed) {
    const parents = new Map(this.#data.parents);
    const lines = this.#all().map((photo) => resultLine(photo, parents, keepsUnreviewed));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(lines, { type: "application/x-ndjson" }));
    link.download = savedName(this.#data.name);
    link.click();
    this.#answers.unsaved.clear();
    return link.download;
  }

  #all() {
    return this.photos([...this.#photos.keys()]);
  }

  #withAnswers(key) {
    const { explanation, ...photo } = this.#photos.get(key);
    const others = new Map(this.#answers.of(photo.id));
    const labels = photo.labels.map((label) => {
      const answer = others.size ? others.get(fold(label.name))?.isYes : null;
      if (answer != null) others.delete(fold(label.name));
      return { ...label, answer: answer ?? null };
    });
    for (const { label, isYes } of others.values()) {
      labels.push({ name: this.addLabel(label), score: Number(isYes), answer: isYes });
    }
    return { ...photo, key, labels };
  }
}

function resultLine(photo, parents, keepsUnreviewed) {
  const kept = photo.labels.filter(
    (label) => label.answer ?? (label.isCarried || (label.isSuggested && keepsUnreviewed)),
  );
  const byName = (labels, value) => Object.fromEntries(labels.map((x) => [x.name, value(x)]));
  const line = {
    image: photo.image,
    id: photo.id,
    tags: photo.tags,
    labels: kept.map(({ name }) => name),
    new: kept.filter((label) => !label.isCarried).map(({ name }) => name),
    scores: byName(photo.labels, (label) => label.score),
    hierarchy: byName(kept, (label) => parents.get(label.name)),
    answers: byName(photo.labels, (label) => label.answer ?? undefined),
  };
  return `${JSON.stringify(line)}\n`;
}

/** A name that no earlier download has, so the browser keeps it, and that needs no quotes. */
function savedName(page) {
  const moment = Math.max(Date.now(), lasting.get("last save") + 1000);
  lasting.set("last save", moment);
  const local = new Date(moment - new Date().getTimezoneOffset() * 60_000);
  const time = local.toISOString().slice(0, 19).replace("T", "-").replaceAll(":", "");
  const stem = page
    .normalize()
    .replace(/[^\p{L}\p{N}_]+/gu, "-")
    .replace(/^-|-$/g, "");
  return `${stem || "review"}-accepted-${time}.jsonl`;
}
