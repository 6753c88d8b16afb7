// What leaves the page: keywords and a model through the server, or else a results file.

import { act, backend, isServed, on, overview, refresh, remember, view } from "page/app.js";
import { $, counted, element, fill } from "page/dom.js";
import { total } from "page/sidebar.js";

export function showSaveButton() {
  const count = total("accepted") + (view.unreviewed === "keep" ? total("open") : 0);
  $("save").textContent = `Save ${counted(count, "keyword")}`;
}

export async function saveResults() {
  const name = backend.save(view.unreviewed === "keep");
  $("saved").querySelector("code").textContent = `metaclassify apply ${name} YOUR_PHOTOS`;
  $("saved").hidden = false;
  await refresh();
}

/** The plan whose preview is shown; the server writes exactly that. */
let plan = null;
let previews = 0;

export function openWriting() {
  const known = overview.applications.map((name) => element("option", { value: name }, name));
  fill($("write-for"), $("write-for").firstElementChild, known);
  $("write-what").value = view.unreviewed;
  $("write-for").value = view.application ?? "";
  $("write-where").value = view.where ?? "sidecar";
  $("write").showModal();
  preview();
}

async function preview() {
  const what = $("write-what").value;
  const [application, where] = [$("write-for").value || null, $("write-where").value];
  const adds = what === "keep" || what === "drop";
  remember({ application, where, unreviewed: adds ? what : view.unreviewed });
  $("write-for").disabled = $("write-where").disabled = !adds;
  $("confirm-write").textContent = adds ? "Write" : "Go ahead";
  const number = ++previews;
  showStatus("Working out what would change…");
  try {
    const outcome = await backend.preview({ what, application, embed: where === "photo" });
    if (number !== previews) return;
    plan = outcome.plan;
    fill($("preview"), outcomeView(outcome, "will be"));
    $("confirm-write").disabled = !outcome.files;
  } catch (error) {
    if (number === previews) showStatus(error.message, "p.error");
  }
}

async function write() {
  const number = ++previews;
  showStatus("Writing…");
  try {
    const outcome = await backend.write(plan);
    const undo = element("button.link", { onclick: previewUndo }, "Undo…");
    if (number === previews)
      fill($("preview"), outcomeView(outcome, "were"), outcome.canUndo && undo);
  } catch (error) {
    showStatus(error.message, "p.error");
  }
  await act(refresh);
}

function previewUndo() {
  $("write-what").value = "undo";
  preview();
}

function showStatus(text, selector = "p.muted") {
  $("confirm-write").disabled = true;
  fill($("preview"), element(selector, {}, text));
}

function outcomeView({ added, removed, files, keywords, examples, warnings }, tense) {
  const summary = files
    ? `Keywords ${tense} changed in ${counted(files, "file")}: ` +
      `${added.toLocaleString()} added, ${removed.toLocaleString()} removed.`
    : "No file changes.";
  const tag = ([name, count]) =>
    element(
      `span.tag.${count > 0 ? "accepted" : "rejected"}`,
      {},
      `${name} ${count > 0 ? "+" : "−"}${Math.abs(count)}`,
    );
  const line = ({ file, added, removed }) =>
    element(
      "li",
      {},
      element("span.muted", {}, `${file}  `),
      added.length > 0 && `+ ${added.join(", ")}  `,
      removed.length > 0 && `− ${removed.join(", ")}`,
    );
  return element(
    "div",
    {},
    element("p.summary", {}, summary),
    element("div.tags", {}, keywords.map(tag)),
    element(
      "ul",
      {},
      warnings.map((warning) => element("li.error", {}, warning)),
      examples.map(line),
      files > examples.length &&
        element("li.muted", {}, `and ${counted(files - examples.length, "more file")}`),
    ),
  );
}

async function saveModel(event) {
  event.preventDefault();
  const say = (textContent, className) =>
    Object.assign($("model-status"), { textContent, className });
  $("confirm-model").disabled = true;
  say("Training and saving…", "muted");
  try {
    say(`Saved ${await backend.saveModel($("model-path").value)}`, "");
  } catch (error) {
    say(error.message, "error");
  }
  $("confirm-model").disabled = false;
}

if (isServed) {
  on("open-write", openWriting);
  on("open-model", () => $("model").showModal());
  $("write").onchange = preview;
  $("confirm-write").onclick = write;
  $("model-form").onsubmit = saveModel;
} else {
  on("save", saveResults);
  $("unreviewed").value = view.unreviewed;
  $("unreviewed").onchange = () => {
    remember({ unreviewed: $("unreviewed").value });
    $("saved").hidden = true;
    showSaveButton();
  };
  addEventListener("beforeunload", (event) => {
    if (overview.unsaved) event.preventDefault();
  });
}
