// One keyword across a grid of likely cases; renaming and merging.

import { get, post } from "./api.js";
import { byId, confirmed, element, percent, thumbnail, toast } from "./dom.js";
import { findKeyword } from "./finder.js";

const COLUMNS = 6;
const LABELS = { yes: "Yes", no: "No", unsure: "Can’t tell" };
const ON_CLICK = { undefined: "yes", yes: "no", no: "unsure" };

let keyword = null;
let cases = [];
let replies = {};

export async function enter() {
  if (!Object.keys(replies).length) await load();
}

async function load() {
  cases = keyword ? await post("/keywords/likely", { keyword, count: 4 * COLUMNS }) : [];
  replies = {};
  byId("curated").textContent = keyword ?? "Choose a keyword";
  byId("rename").disabled = byId("new-name").disabled = !keyword;
  const tiles = cases.map(({ ref, id, probability }, at) => {
    const label = element("span", {}, element("b"), percent(probability));
    return element(
      "button",
      { class: "tile", title: id, onclick: () => mark(at, ON_CLICK[replies[ref]]) },
      thumbnail(ref, 384),
      label,
    );
  });
  const none = keyword
    ? "No unsigned case has this keyword open."
    : "Confirm or reject one keyword on many cases at once.";
  byId("grid").replaceChildren(...(tiles.length ? tiles : [element("p", { class: "blank" }, none)]));
  byId("save-grid").disabled = true;
  tiles[0]?.focus();
}

function mark(at, reply) {
  const tile = byId("grid").children[at];
  if (reply) replies[cases[at].ref] = reply;
  else delete replies[cases[at].ref];
  tile.className = `tile ${reply ?? ""}`;
  tile.querySelector("b").textContent = LABELS[reply] ?? "";
  byId("save-grid").disabled = !Object.keys(replies).length;
}

const focused = () => [...byId("grid").children].indexOf(document.activeElement);
const move = (step) => byId("grid").children[Math.max(0, focused() + step)]?.focus();

function reply(given) {
  if (focused() < 0) return;
  mark(focused(), given);
  move(given ? 1 : 0);
}

async function save() {
  const given = replies;
  const count = Object.keys(given).length;
  if (!count) return;
  const { left } = await post("/keywords/answers", { keyword, replies: given });
  toast(`${count - left.length} saved${left.length ? `; ${left.length} were taken or answered otherwise` : ""}`);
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
  const reasons = ["If that is a keyword already, the two are merged for good.", `“${keyword}” stays as a synonym.`];
  if (!name || !(await confirmed(`Rename “${keyword}” to “${name}”?`, reasons, "Rename"))) return;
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
  N: () => cases.forEach(({ ref }, at) => replies[ref] ?? mark(at, "no")),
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
