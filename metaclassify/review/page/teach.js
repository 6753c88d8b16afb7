// Teaching one label: the question that the model most wants answered, and how well it is doing.

import * as app from "page/app.js";
import { act, backend, go, on, refresh, view } from "page/app.js";
import { $, counted, element, percent, pictureView, show } from "page/dom.js";
import { change, isUnanswered } from "page/labels.js";

const QUESTIONS_FROM_SEARCH = 8;

/** The photos to ask about. The second is chosen early, so that its picture is ready in time. */
let upcoming = [];
let skipped = [];
let taught = null;
let question = null;
let inSightSince = Infinity;

function begin(label, photos = []) {
  if (label !== taught) skipped = [];
  taught = label;
  upcoming = photos;
}

/** Ask about a search's best matches first, since the label's name may say little. */
export function teachFromSearch(label, found) {
  begin(label, found.slice(0, QUESTIONS_FROM_SEARCH));
}

const labelOf = (photo) => photo.labels.find(({ name }) => name === taught);

export async function showTeach() {
  if (view.label !== taught) begin(view.label);
  if (!app.overview.labels.find(({ name }) => name === taught).isLearned) {
    showQuestion(null);
    $("asked").textContent = `Looking for “${taught}” in all photos…`;
    await backend.learn(taught);
    return refresh();
  }
  const state = await backend.teach(taught, skipped);
  const candidates = await backend.photos([...new Set([...upcoming, ...state.questions])], taught);
  const open = candidates.filter(
    (photo) => isUnanswered(labelOf(photo)) && !skipped.includes(photo.key),
  );
  upcoming = open.map(({ key }) => key).filter((key, at) => at < 2 || upcoming.includes(key));
  showQuestion(open[0]);
  if (open[1]) new Image().src = backend.pictures(open[1].picture, "large")[0];
  show($("learning"), [taught, state], () => learningView(state));
  $("teach-undo").disabled = !app.canUndo();
}

function showQuestion(photo) {
  question = photo;
  $("asked").textContent = photo
    ? `Does “${taught}” fit this photo?`
    : `No question is left for “${taught}”`;
  $("asked-photo").textContent = photo ? [photo.image, ...photo.tags].join(" · ") : "";
  $("yes").disabled = $("no").disabled = $("skip").disabled = !photo;
  if (!photo) show($("stage"), null, () => null);
  else show($("stage"), photo.key, () => questionPicture(photo));
}

function questionPicture(photo) {
  inSightSince = Infinity;
  const picture = pictureView(backend.pictures(photo.picture, "large"), { alt: photo.image });
  picture.onload = () => {
    if (picture.isConnected) inSightSince = performance.now();
  };
  return picture;
}

function learningView({ counts, precision, recall, needsMore, samples, next }) {
  const { accepted, rejected, open: suggested } = counts;
  const teachNext = () => act(() => go({ label: next }));
  const review = () => {
    $("status").value = "open";
    act(() => go({ tab: "review", status: "open" }));
  };
  const sample = (key) => pictureView(backend.pictures(key, "small"), { fetchPriority: "low" });
  return [
    element("h2", {}, taught),
    element(
      "p.muted.answers",
      {},
      `${counted(accepted + rejected, "answer")}: ${accepted} yes, ${rejected} no`,
    ),
    meterView("precision", "of its suggestions are right", precision),
    meterView("recall", "of the fitting photos are found", recall),
    element(
      `div.advice.${needsMore ? "open" : "accepted"}`,
      {},
      element(
        "p",
        {},
        needsMore ? "More answers would help." : "Good enough: more answers would change little.",
      ),
      next !== null && element("button.link", { onclick: teachNext }, `Next to teach: ${next}`),
    ),
    element(
      "h3",
      {},
      suggested
        ? `${counted(suggested, "suggestion")}, from surest to least sure`
        : "No suggestions yet",
    ),
    element("div.mosaic", {}, samples.map(sample)),
    suggested > 0 && element("button.link", { onclick: review }, "Review them"),
  ];
}

function meterView(title, meaning, figure) {
  if (!figure) return element("p.muted", {}, `The ${title} is not known yet.`);
  const { value, low, high } = figure;
  const track = element("div.track", {}, element("i.range"), element("i.point"));
  for (const [name, share] of Object.entries(figure))
    track.style.setProperty(`--${name}`, `${share * 100}%`);
  return element(
    "div.meter",
    {},
    element("p", {}, element("strong", {}, percent(value)), ` expected ${title}`),
    track,
    element("p.muted", {}, `Probably ${percent(low)} to ${percent(high)} ${meaning}.`),
  );
}

/** Answer the photo that was in sight at the time of a key or click, and never the one after it. */
async function reply(isYes, event) {
  if (!question || event.timeStamp < inSightSince) return;
  await app.answer([change(question, labelOf(question), isYes)]);
  await refresh();
}

const yes = (event) => reply(true, event);
const no = (event) => reply(false, event);

async function skip() {
  if (question) skipped.push(question.key);
  await refresh();
}

async function undo() {
  const changes = await app.undo();
  if (changes.length !== 1) {
    if (changes.length) app.hint(`Took back ${counted(changes.length, "answer")}.`);
    return refresh();
  }
  const [{ photo, label }] = changes;
  begin(label, label === taught ? [photo, ...upcoming] : [photo]);
  return go({ label });
}

export const teachKeys = { y: yes, a: yes, n: no, r: no, s: skip, arrowright: skip, u: undo };

on("yes", yes);
on("no", no);
on("skip", skip);
on("teach-undo", undo);
