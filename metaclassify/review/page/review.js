// Reviewing: the filtered or searched list of photos, their cards, and the keys that act on them.

import * as app from "page/app.js";
import { act, backend, NO_FILTER, on, overview, refresh, remember, view } from "page/app.js";
import { numberedLabels, showDetail, toggleLarge } from "page/detail.js";
import { $, counted, element, percent, pictureView, show, verdictButton } from "page/dom.js";
import { Grid } from "page/grid.js";
import { change, isUnanswered, shownLabels, stateOf, switched } from "page/labels.js";
import { teachFromSearch } from "page/teach.js";

const CONTROLS = ["text", "status", "order", "side", "score"];
const MAX_PILLS = 4;
const SCROLL_PAUSE_MS = 40;

/** The list is made at each visit. Answers change its cards, but never move them. */
let keys = [];
let listed = null;
/** While a search is shown: its title, its phrase or example, and the keys that it found. */
let search = null;
/** The photos in sight and the selected one, as they are shown. */
let photos = new Map();
let scrollTimer = null;

const grid = new Grid($("grid"), () => {
  scrollTimer ??= setTimeout(() => {
    scrollTimer = null;
    act(showPhotos, { isBackground: true });
  }, SCROLL_PAUSE_MS);
});

function filter() {
  if (search) return NO_FILTER;
  return Object.fromEntries(Object.keys(NO_FILTER).map((name) => [name, view[name]]));
}

const selected = () => photos.get(keys[view.place]);

export async function showReview() {
  if (search && search.label !== view.label) search = null;
  $("found").hidden = !search;
  $("filters").hidden = Boolean(search);
  $("score-text").value = `${view.score}%`;
  await updateList();
  await showPhotos();
}

async function updateList() {
  const wanted = {
    filter: JSON.stringify(search ?? filter()),
    visits: app.visits,
    ready: overview.ready,
  };
  const isSameList = listed === null || wanted.filter === listed.filter;
  if (!isSameList || wanted.visits !== listed?.visits) {
    keys = search?.keys ?? (await backend.list(filter()));
    grid.keys = keys;
    const place = keys.includes(view.photo) ? keys.indexOf(view.photo) : view.place;
    moveTo(isSameList ? place : 0);
  } else if (wanted.ready !== listed.ready && !search) {
    keys = [...new Set([...keys, ...(await backend.list(filter()))])];
    grid.keys = keys;
  }
  listed = wanted;
}

async function showPhotos() {
  if (view.tab !== "review") return;
  const wanted = new Set([...grid.cells.keys(), ...keys.slice(view.place, view.place + 1)]);
  const fetched = await backend.photos([...wanted], filter().label);
  photos = new Map(fetched.map((photo) => [photo.key, photo]));
  for (const [key, cell] of grid.cells) {
    if (photos.has(key)) showCard(cell, photos.get(key));
  }
  showDetail(selected(), filter());
  $("empty").hidden = keys.length > 0;
  $("place").textContent = keys.length
    ? `${(view.place + 1).toLocaleString()} of ${counted(keys.length, "photo")}`
    : "";
  $("undo").disabled = !app.canUndo();
  $("accept-all").disabled = $("reject-all").disabled = !keys.length;
}

function showCard(cell, photo) {
  if (!cell.firstChild) cell.append(frameView(photo), element("div.pills"));
  cell.ariaCurrent = photo === selected();
  const labels = shownLabels(photo, filter());
  cell.dataset.state = filter().label === null || !labels.length ? "" : stateOf(labels[0]);
  const fitting = labels.length > MAX_PILLS ? labels.slice(0, MAX_PILLS - 1) : labels;
  const more = labels.length - fitting.length;
  cell.classList.toggle("undecided", !more && labels.some(isUnanswered));
  show(cell.lastChild, labels, () => [
    ...fitting.map((label) => pillView(photo, label, labels.length === 1)),
    more > 0 && element("span.note", {}, `${more} more`),
  ]);
}

function frameView(photo) {
  const choose = () => select(keys.indexOf(photo.key));
  const button = (isYes, title) =>
    verdictButton(isYes, title, {
      tabIndex: -1,
      onclick: () => act(() => decide(photos.get(photo.key), isYes)),
    });
  return element(
    "div.frame",
    { title: photo.image, onclick: () => act(choose), ondblclick: () => toggleLarge() },
    pictureView(backend.pictures(photo.picture, "small"), {
      alt: photo.image,
      fetchPriority: "low",
    }),
    element("div.verdicts", {}, button(false, "Reject"), button(true, "Accept")),
  );
}

function pillView(photo, label, hasScore) {
  return element(
    `button.pill.${stateOf(label)}`,
    {
      tabIndex: -1,
      title: `${switched(label) ? "Accept" : "Reject"} ${label.name}`,
      onclick: () => act(() => switchLabel(photo, label)),
    },
    element("span.name.clipped", {}, label.name),
    hasScore && isUnanswered(label) && element("span.score", {}, percent(label.score)),
  );
}

function moveTo(wanted) {
  const place = Math.max(0, Math.min(wanted, keys.length - 1));
  remember({ place, photo: keys[place] ?? null });
  grid.reveal(place);
}

async function select(place) {
  moveTo(place);
  await showPhotos();
}

/** Answer the labels that a photo shows. One that has an answer keeps it. */
async function decide(photo, isYes, { movesOn = false } = {}) {
  if (!photo) return;
  const labels = shownLabels(photo, filter());
  const changes = labels.filter(isUnanswered).map((label) => change(photo, label, isYes));
  if (changes.length) await app.answer(changes);
  else if (labels.some((label) => label.answer === !isYes)) {
    app.hint("Your earlier answer stays. A label's number changes it.");
  }
  if (movesOn) moveTo(view.place + 1);
  await refresh();
}

async function decideAll(isYes) {
  const changes = await backend.unanswered(filter(), keys);
  await app.answer(changes.map((unanswered) => ({ ...unanswered, to: isYes })));
  app.hint(
    `${isYes ? "Accepted" : "Rejected"} ${counted(changes.length, "suggestion")}. U undoes it.`,
  );
  await refresh();
}

async function switchLabel(photo, label) {
  if (!label) return;
  await app.answer([change(photo, label, switched(label))]);
  await refresh();
}

async function undo() {
  const changes = await app.undo();
  const isOnePhoto = changes.length > 0 && changes.every(({ photo }) => photo === changes[0].photo);
  if (isOnePhoto && keys.includes(changes[0].photo)) moveTo(keys.indexOf(changes[0].photo));
  else if (changes.length) app.hint(`Took back ${counted(changes.length, "answer")}.`);
  await refresh();
}

async function find(title, query) {
  search = { title, ...query, label: null, keys: await backend.search(query) };
  $("query").textContent = title;
  $("found-label").value = query.phrase ?? "";
  toggleLarge(false);
  await app.go({ tab: "review", label: null });
}

async function findPhrase() {
  const phrase = $("phrase").value.trim();
  await (phrase ? find(`Best matches for “${phrase}”`, { phrase }) : endSearch());
}

async function findLike() {
  const photo = selected();
  if (photo && app.isServed) await find(`Photos like ${photo.image}`, { like: photo.key });
}

async function endSearch() {
  search = null;
  $("phrase").value = "";
  await refresh();
}

async function teachFound() {
  const label = await backend.addLabel($("found-label").value);
  $("phrase").value = "";
  teachFromSearch(label, "like" in search ? [search.like, ...search.keys] : search.keys);
  await app.go({ tab: "teach", label });
}

const step = (distance) => () => select(view.place + distance());
const accept = () => decide(selected(), true, { movesOn: true });
const reject = () => decide(selected(), false, { movesOn: true });

export const reviewKeys = {
  arrowright: step(() => 1),
  arrowleft: step(() => -1),
  arrowdown: step(() => grid.columns),
  arrowup: step(() => -grid.columns),
  home: () => select(0),
  end: () => select(keys.length),
  a: accept,
  y: accept,
  r: reject,
  n: reject,
  u: undo,
  l: findLike,
  f: () => toggleLarge(),
  escape: () => ($("review").matches(".large") ? toggleLarge(false) : endSearch()),
};
for (let number = 1; number <= 9; number++) {
  reviewKeys[number] = () => switchLabel(selected(), numberedLabels()[number - 1]);
}

for (const name of CONTROLS) {
  const control = $(name);
  const value = () => (name === "score" ? control.valueAsNumber : control.value);
  control.value = view[name];
  control.addEventListener(control.matches("select") ? "change" : "input", () =>
    act(() => value() === view[name] || app.go({ [name]: value() })),
  );
}
on("accept-all", () => decideAll(true));
on("reject-all", () => decideAll(false));
on("undo", undo);
on("search", findPhrase);
on("like", findLike);
on("found", teachFound);
on("end-search", endSearch);
