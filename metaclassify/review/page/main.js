// Puts the page together: which view is shown, the keyboard, and news from other tabs.

import * as app from "page/app.js";
import { act, backend, go, isServed, on, overview, refresh, view } from "page/app.js";
import { $, counted, element, show } from "page/dom.js";
import { openWriting, saveResults, showSaveButton } from "page/output.js";
import { reviewKeys, showReview } from "page/review.js";
import { rankedLabels, showSidebar, stepLabel } from "page/sidebar.js";
import { showTeach, teachKeys } from "page/teach.js";

const POLL_MS = 1000;

async function showPage() {
  showProgress();
  if (isServed && !overview.ready) return;
  if (!overview.labels.some(({ name }) => name === view.label)) {
    app.remember({ label: view.tab === "teach" ? rankedLabels()[0].name : null });
  }
  for (const tab of ["teach", "review"]) {
    $(tab).hidden = view.tab !== tab;
    $(`to-${tab}`).ariaPressed = view.tab === tab;
  }
  showSidebar();
  showSaveButton();
  await (view.tab === "teach" ? showTeach() : showReview());
}

function showProgress() {
  const { isLoaded, done, total, problems = [], problemCount = 0, unsaved } = overview;
  const [bar, text] = $("loading").children;
  $("loading").hidden = isLoaded && !unsaved;
  Object.assign(bar, { max: total || 1, value: done, hidden: Boolean(unsaved) });
  text.textContent = unsaved
    ? "This browser cannot keep your answers. Save before you close the page."
    : `Looked at ${done.toLocaleString()} of ${counted(total, "photo")}. ` +
      (overview.ready ? "You can work with those already." : "The first will be here in a moment.");
  $("open-problems").hidden = !problemCount;
  $("open-problems").textContent = `${counted(problemCount, "file")} passed over`;
  show($("problems").querySelector("ul"), problems, () =>
    problems.map((x) => element("li", {}, x)),
  );
}

const commonKeys = {
  "[": () => stepLabel(-1),
  "]": () => stepLabel(1),
  "?": () => $("help").showModal(),
  ...(isServed
    ? { t: () => go({ tab: "teach" }), v: () => go({ tab: "review" }), w: openWriting }
    : { s: saveResults }),
};
/** These take the focus at once, since the next keys are meant for the field. */
const FIELD_KEYS = { "/": isServed ? "phrase" : "text", k: "keyword" };

function onKey(event) {
  const key = event.key.toLowerCase();
  const isShortcut =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=range])")) {
    if (key === "escape" || (key === "enter" && !event.target.form)) event.target.blur();
    return;
  }
  const action = commonKeys[key] ?? (view.tab === "teach" ? teachKeys : reviewKeys)[key];
  if (!action && !FIELD_KEYS[key]) return;
  event.preventDefault();
  // Firefox would move a menu's choice in spite of preventDefault.
  if (event.target.matches("select")) event.target.blur();
  // A key that is held down may move, but never answers.
  if (event.repeat && !(key.startsWith("arrow") && app.isIdle())) return;
  if (action) act(() => action(event));
  else $(FIELD_KEYS[key]).focus();
}

async function lookForNews() {
  if ((await backend.version()) !== overview.version) await refresh();
}

app.onRefresh(showPage);
document.addEventListener("keydown", onKey);
on("to-teach", () => go({ tab: "teach" }));
on("to-review", () => go({ tab: "review" }));
on("open-help", () => $("help").showModal());
on("open-problems", () => $("problems").showModal());
act(refresh);
setInterval(() => app.isIdle() && act(lookForNews, { isBackground: true }), POLL_MS);
