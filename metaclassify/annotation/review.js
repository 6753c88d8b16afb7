// Filters, paging and the keyboard. Only one page of cards exists at a time, whatever the total.

const PAGE_SIZE = 48;
const $ = (id) => document.getElementById(id);
const keepsUnreviewed = () => $("unreviewed").value === "keep";

let chosenLabel = null;
let rows = []; // The photos that pass the filters, each with its labels that do.
let selected = 0;
let page = 0;

function filter() {
  const words = $("search").value.trim().toLowerCase();
  const [status, below] = [$("status").value, $("side").value === "below"];
  const limit = Number($("score").value);
  const passes = (label) =>
    (chosenLabel === null || label.name === chosenLabel) &&
    (!status || label.state === status) &&
    Math.round(label.score * 100) < limit === below;
  const everyPhoto = chosenLabel === null && !status && !below && limit === 0;
  rows = data.photos
    .filter((photo) => photo.text.includes(words))
    .map((photo) => ({ photo, labels: offered(photo).filter(passes) }))
    .filter(({ labels }) => everyPhoto || labels.length);
  sortRows(Number($("order").value));
  $("score-text").value = `${limit}%`;
  $("shown").textContent = counted(rows.length, "photo");
  $("empty").hidden = rows.length > 0;
  page = null;
  select(0);
}

function sortRows(direction) {
  if (!direction) return;
  for (const row of rows) row.rank = Math.min(2, ...row.labels.map((x) => direction * x.score));
  rows.sort((a, b) => a.rank - b.rank);
}

function select(index) {
  selected = Math.max(0, Math.min(index, rows.length - 1));
  if (page !== Math.floor(selected / PAGE_SIZE)) showPage(Math.floor(selected / PAGE_SIZE));
  [...$("photos").children].forEach((card, at) => {
    card.classList.toggle("selected", at === selected % PAGE_SIZE);
  });
  $("photos").querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  $("detail").replaceChildren(...(rows.length ? detailView(rows[selected].photo, toggle) : []));
  $("detail").scrollTop = 0;
  showStates();
}

function showPage(number) {
  page = number;
  const [first, pages] = [page * PAGE_SIZE, Math.ceil(rows.length / PAGE_SIZE)];
  const cards = rows.slice(first, first + PAGE_SIZE).map((row, at) => {
    const card = cardView(row, toggle);
    card.onclick = () => select(first + at);
    return card;
  });
  $("photos").replaceChildren(...cards);
  $("page").textContent = `Page ${page + 1} of ${pages}`;
  $("pager").hidden = pages < 2;
  $("previous").disabled = page === 0;
  $("next").disabled = page === pages - 1;
}

function showStates() {
  for (const view of document.querySelectorAll(".label")) {
    view.dataset.state = view.label.state;
    for (const button of view.querySelectorAll("button")) {
      button.ariaPressed = button.className === view.label.state;
    }
  }
  const tally = { open: 0, accepted: 0, rejected: 0 };
  for (const label of suggestions) {
    if (!label.runnerUp || label.state === "accepted") tally[label.state] += 1;
  }
  const { accepted, rejected, open } = tally;
  const total = accepted + rejected + open || 1;
  $("progress").firstChild.style.width = `${(100 * accepted) / total}%`;
  $("progress").lastChild.style.width = `${(100 * rejected) / total}%`;
  $("tally").textContent =
    `${accepted.toLocaleString()} accepted · ${rejected.toLocaleString()} rejected · ` +
    `${open.toLocaleString()} unreviewed`;
  $("save").textContent = `Save ${counted(accepted + (keepsUnreviewed() ? open : 0), "keyword")}`;
  $("undo").disabled = !decisions.steps.length;
}

function showLabels() {
  const counts = new Map();
  for (const { name, runnerUp } of suggestions) {
    if (!runnerUp) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  const ranked = [[null, total], ...[...counts].sort((a, b) => b[1] - a[1])];
  const buttons = ranked.map(([name, count]) => {
    const onclick = () => {
      chosenLabel = name;
      buttons.forEach((button, at) => (button.ariaPressed = ranked[at][0] === name));
      filter();
    };
    return element(
      "button",
      { onclick, ariaPressed: name === null },
      element("span.clipped", {}, name ?? "All labels"),
      element("span.muted", {}, count.toLocaleString()),
    );
  });
  $("labels").replaceChildren(...buttons);
}

function decide(labels, state) {
  decisions.set(labels, state);
  $("saved").hidden = true;
  showStates();
}

function toggle(label, state) {
  decide([label], label.state === state ? "open" : state);
}

// Labels that were already switched one by one keep their state, unless all have one.
function decidePhoto(state) {
  const labels = rows[selected]?.labels ?? [];
  const open = labels.filter((label) => label.state === "open");
  decide(open.length ? open : labels, state);
  select(selected + 1);
}

function switchLabel(place) {
  const label = rows.length ? switchable(rows[selected].photo)[place] : null;
  if (label?.runnerUp) toggle(label, "accepted");
  else if (label) decide([label], label.state === "rejected" ? "accepted" : "rejected");
}

function undo() {
  decisions.undo();
  showStates();
}

function save() {
  download(keepsUnreviewed());
  $("saved").lastChild.textContent = `metaclassify apply ${data.savedName} YOUR_PHOTOS`;
  $("saved").hidden = false;
}

const columns = () => getComputedStyle($("photos")).gridTemplateColumns.split(" ").length;
const KEYS = new Map([
  ["arrowright", () => select(selected + 1)],
  ["arrowleft", () => select(selected - 1)],
  ["arrowdown", () => select(selected + columns())],
  ["arrowup", () => select(selected - columns())],
  ["a", () => decidePhoto("accepted")],
  ["r", () => decidePhoto("rejected")],
  ["u", undo],
  ["s", save],
  ...[..."123456789"].map((digit) => [digit, () => switchLabel(digit - 1)]),
]);

function onKey(event) {
  const key = event.key.toLowerCase();
  const steering = key.startsWith("arrow") && event.target.matches("input, select");
  const typing = event.target === $("search");
  if (!KEYS.has(key) || steering || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS.get(key)();
}

for (const id of ["search", "score"]) $(id).oninput = filter;
for (const id of ["side", "status", "order"]) $(id).onchange = filter;
$("unreviewed").onchange = showStates;
$("accept-all").onclick = () => decide(rows.flatMap(({ labels }) => labels), "accepted");
$("reject-all").onclick = () => decide(rows.flatMap(({ labels }) => labels), "rejected");
$("previous").onclick = () => select((page - 1) * PAGE_SIZE);
$("next").onclick = () => select((page + 1) * PAGE_SIZE);
$("undo").onclick = undo;
$("save").onclick = save;
document.onkeydown = onKey;
window.onbeforeunload = (event) => (decisions.unsaved ? event.preventDefault() : undefined);

decisions.recall();
showLabels();
filter();
