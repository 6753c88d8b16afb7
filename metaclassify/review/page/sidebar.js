// The list of labels, with how many suggestions each has.

import { act, backend, go, isServed, on, overview, view } from "page/app.js";
import { $, element, fold, show } from "page/dom.js";

const MAX_LISTED = 300;
const FEW_LABELS = 40;

let ranks = new Map();
let rankedAt = null;
let revealed = null;

/** The labels, most used first. They are ranked only as photos arrive, never by an answer. */
export function rankedLabels() {
  if (rankedAt !== overview.ready) {
    const ranked = overview.labels.toSorted((a, b) => b.open + b.accepted - a.open - a.accepted);
    ranks = new Map(ranked.map(({ name }, rank) => [name, rank]));
    rankedAt = overview.ready;
  }
  const rank = ({ name }) => ranks.get(name) ?? -1;
  return overview.labels.toSorted((a, b) => rank(a) - rank(b));
}

function listedLabels() {
  const typed = fold($("label-name").value);
  const isUsed = (label) => label.open + label.accepted + label.rejected > 0;
  const isListed = (label) =>
    typed
      ? fold(label.name).includes(typed)
      : overview.labels.length <= FEW_LABELS || isUsed(label) || label.name === view.label;
  const labels = rankedLabels().filter(isListed).slice(0, MAX_LISTED);
  const all = { name: null, open: total("open"), accepted: total("accepted") };
  return view.tab === "review" && !typed ? [all, ...labels] : labels;
}

export const total = (state) => overview.labels.reduce((sum, label) => sum + label[state], 0);

export function showSidebar() {
  const labels = listedLabels();
  const typed = $("label-name").value.trim();
  const isNew = isServed && typed && !labels.some(({ name }) => fold(name) === fold(typed));
  show($("labels"), [labels, view.label, typed], () => [
    ...labels.map(labelButton),
    isNew && element("button.new", { onclick: () => act(chooseTyped) }, `Add “${typed}”`),
  ]);
  if (revealed !== view.label) {
    $("labels").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  }
  revealed = view.label;
  const names = overview.labels.map(({ name }) => name);
  show($("known-labels"), names, () => names.map((value) => element("option", { value })));
  const words = { accepted: "accepted", rejected: "rejected", open: "unreviewed" };
  $("tally").textContent = Object.entries(words)
    .map(([state, word]) => `${total(state).toLocaleString()}\u00a0${word}`)
    .join(" · ");
}

function labelButton({ name, open, accepted }) {
  return element(
    "button",
    {
      title: `${accepted.toLocaleString()} accepted, ${open.toLocaleString()} unreviewed`,
      ariaPressed: name === view.label,
      onclick: () => act(() => choose(name)),
    },
    element("span.name.clipped", {}, name ?? "All labels"),
    element("span.muted", {}, (open + accepted).toLocaleString()),
  );
}

async function choose(label, tab = view.tab) {
  $("label-name").value = "";
  await go({ label, tab });
}

async function chooseTyped() {
  const typed = $("label-name").value.trim();
  if (!typed) return;
  const known = overview.labels.find(({ name }) => fold(name) === fold(typed));
  if (known) await choose(known.name);
  else if (isServed) await choose(await backend.addLabel(typed), "teach");
  else if (listedLabels().length) await choose(listedLabels()[0].name);
}

export async function stepLabel(step) {
  const labels = listedLabels();
  const label = labels[labels.findIndex(({ name }) => name === view.label) + step];
  if (label) await choose(label.name);
}

$("label-name").oninput = showSidebar;
on("label-form", chooseTyped);
