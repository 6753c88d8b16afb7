// What all parts of the page share: the backend, the user's place, and the queue of actions.

import { $ } from "page/dom.js";
import { servedBackend, UnreachableError } from "page/served.js";
import { StandaloneBackend } from "page/standalone.js";
import { lasting, perTab } from "page/storage.js";

const MAX_UNDO_STEPS = 200;

const data = JSON.parse($("data").textContent);
export const isServed = data === null;
export const backend = isServed ? servedBackend : new StandaloneBackend(data);

export const NO_FILTER = {
  label: null,
  status: "any",
  order: "file",
  side: "above",
  score: 0,
  text: "",
};

/** Where the user is and what they chose. It outlives the tab. */
export const view = {
  ...NO_FILTER,
  tab: isServed ? "teach" : "review",
  unreviewed: "keep",
  photo: null,
  place: 0,
  ...lasting.get(`view ${backend.viewKey}`),
};

export function remember(changes) {
  Object.assign(view, changes);
  const key = `view ${backend.viewKey}`;
  lasting.set(key, { ...lasting.get(key), ...changes });
}

/** The counts of photos and labels, as the backend last gave them. */
export const overview = { version: null, ready: 0, labels: [] };

const listeners = [];
export const onRefresh = (listener) => listeners.push(listener);

export async function refresh() {
  Object.assign(overview, await backend.overview());
  for (const listener of listeners) await listener();
}

/** How often the user has gone to another label, filter or tab. */
export let visits = 0;

export async function go(changes) {
  visits += 1;
  remember(changes);
  await refresh();
}

let queue = Promise.resolve();
let waiting = 0;
let failure = null;

/** Run actions one at a time, so that each key acts on what the one before it left. */
export function act(action, { isBackground = false } = {}) {
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue
    .then(action)
    .then(() => {
      if (!isBackground || failure instanceof UnreachableError) showFailure(null);
    }, showFailure)
    .finally(() => (document.body.ariaBusy = --waiting > 0));
  return queue;
}

export const isIdle = () => waiting === 0;

/** Run an action whenever an element is clicked, or a form is sent. */
export function on(id, action) {
  $(id).addEventListener($(id).matches("form") ? "submit" : "click", (event) => {
    event.preventDefault();
    // The keys that follow a form are commands again, even before its action has run.
    if (event.type === "submit") document.activeElement.blur();
    act(() => action(event));
  });
}

export function showFailure(error) {
  failure = error;
  $("failure").hidden = error === null;
  $("failure").textContent = error?.message ?? "";
}

let hintTimer;

export function hint(text) {
  $("hint").textContent = text;
  $("hint").hidden = false;
  clearTimeout(hintTimer);
  hintTimer = setTimeout(() => ($("hint").hidden = true), 4000);
}

const historyKey = `history ${backend.historyKey}`;
const history = perTab.get(historyKey) ?? [];
export const canUndo = () => history.length > 0;

function keepHistory() {
  history.splice(0, history.length - MAX_UNDO_STEPS);
  if (!perTab.set(historyKey, history)) perTab.set(historyKey, []);
}

async function send(changes) {
  const taken = await backend.answer(changes);
  if (taken.length < changes.length) hint("An answer that was given elsewhere meanwhile stays.");
  $("saved").hidden = true;
  return taken;
}

/** Give answers. When this returns they are stored; if they cannot be, it throws. */
export async function answer(changes) {
  const taken = await send(changes);
  if (taken.length) history.push(taken);
  keepHistory();
}

/** Take back this tab's last answers, and return them. */
export async function undo() {
  if (!canUndo()) return [];
  await send(history.at(-1).map((change) => ({ ...change, from: change.to, to: change.from })));
  const changes = history.pop();
  keepHistory();
  return changes;
}
