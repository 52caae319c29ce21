// One keyword across a grid of likely cases; renaming and merging.

import { get, post } from "../api.js";
import { button, byId, chance, confirmed, element, kept, thumbnail, toast } from "../dom.js";
import { findKeyword } from "../finder.js";

const COLUMNS = 6;
const LABELS = { yes: "Yes", no: "No", unsure: "Can’t tell" };
const ON_CLICK = { undefined: "yes", yes: "no", no: "unsure" };

let { keyword, cases, replies } = kept.get("curate") ?? { keyword: null, cases: [], replies: {} };
let saving = null;
let rankedBy = null; // the model version, and the number of cases that it had yet to look at

const hasMarks = () => Object.keys(replies).length > 0;

/** A grid with unsaved marks stays as it is. */
export async function enter(_, left) {
  await left;
  if (hasMarks()) render();
  else await load();
}

async function load() {
  keyword = keyword && (await post("/keywords/named", { keyword }))?.name;
  const likely = keyword ? await post("/keywords/likely", { keyword, count: 4 * COLUMNS }) : [];
  const { model, unscored } = await get("/status");
  if (hasMarks()) return;
  cases = likely;
  rankedBy = { model, unscored };
  render();
}

function render() {
  const at = Math.max(0, focused());
  byId("curated").textContent = keyword ?? "Choose a keyword";
  byId("rename").disabled = byId("new-name").disabled = !keyword;
  byId("unscored").textContent = keyword && rankedBy?.unscored ? `${rankedBy.unscored} cases are not ranked yet.` : "";
  const tiles = cases.map(({ ref, id, probability }, at) => {
    const label = element("span", {}, element("b"), chance(probability));
    return button([thumbnail(ref, 384), label], () => mark(at, ON_CLICK[replies[ref]]), { class: "tile", title: id });
  });
  const none = keyword
    ? "No unsigned case has this keyword open."
    : "Confirm or reject one keyword on many cases at once.";
  byId("grid").replaceChildren(...(tiles.length ? tiles : [element("p", { class: "blank" }, none)]));
  showMarks();
  if (document.activeElement !== byId("new-name")) tiles[at]?.focus();
}

function mark(at, reply) {
  if (saving) return;
  if (reply) replies[cases[at].ref] = reply;
  else delete replies[cases[at].ref];
  showMarks();
}

function showMarks() {
  for (const [at, { ref }] of cases.entries()) {
    const tile = byId("grid").children[at];
    tile.className = `tile ${replies[ref] ?? ""}`;
    tile.querySelector("b").textContent = LABELS[replies[ref]] ?? "";
  }
  byId("save-grid").disabled = !hasMarks();
  kept.set("curate", { keyword, cases, replies });
}

const focused = () => [...byId("grid").children].indexOf(document.activeElement);
const move = (step) => byId("grid").children[Math.max(0, focused() + step)]?.focus();

function reply(given) {
  if (focused() < 0) return;
  mark(focused(), given);
  move(given ? 1 : 0);
}

function rejectTheRest() {
  for (const [at, { ref }] of cases.entries()) mark(at, replies[ref] ?? "no");
}

function save() {
  saving ??= send().finally(() => {
    saving = null;
  });
  return saving;
}

async function send() {
  const count = Object.keys(replies).length;
  if (!count) return;
  const { left } = await post("/keywords/answers", { keyword, replies });
  toast(`${count - left.length} saved${left.length ? `; ${left.length} were taken or answered otherwise` : ""}`);
  replies = {};
  document.activeElement?.blur();
  await load();
}

async function choose() {
  const chosen = await findKeyword(await get("/keywords"), "Answers that you have marked are saved first.");
  if (!chosen) return;
  await save();
  keyword = chosen.name;
  await load();
}

async function rename() {
  const name = byId("new-name").value.trim();
  if (!name) return;
  const other = (await post("/keywords/named", { keyword: name }))?.name ?? keyword;
  const merging = ["This cannot be undone.", `Every answer to “${keyword}” will count as one to “${other}”.`];
  const agrees =
    other === keyword
      ? confirmed(`Rename “${keyword}” to “${name}”?`, [`“${keyword}” stays as a synonym.`], "Rename")
      : confirmed(`Merge “${keyword}” into “${other}”?`, merging, "Merge for good");
  if (!(await agrees)) return;
  await save();
  keyword = (await post("/keywords/rename", { old: keyword, new: name })).name;
  byId("new-name").value = "";
  await load();
}

const ACTIONS = {
  "/": choose,
  y: () => reply("yes"),
  n: () => reply("no"),
  t: () => reply("unsure"),
  N: rejectTheRest,
  Backspace: () => reply(null),
  ArrowRight: () => move(1),
  ArrowLeft: () => move(-1),
  ArrowDown: () => move(COLUMNS),
  ArrowUp: () => move(-COLUMNS),
  "Ctrl+Enter": save,
};
export const actionFor = (key) => ACTIONS[key];

byId("choose-keyword").onclick = choose;
byId("save-grid").onclick = save;
byId("rename").onclick = rename;
addEventListener("status", ({ detail: { model, unscored } }) => {
  const isOutdated = rankedBy && (model !== rankedBy.model || (rankedBy.unscored && !unscored));
  if (isOutdated && !byId("curate").hidden && !hasMarks()) load();
});
byId("new-name").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  rename();
});
