// The worklist. It comes back as it was left: with its search, its filter and its row.

import { post } from "../api.js";
import { byId, counted, element, kept, meter, tableRow, thumbnail } from "../dom.js";
import { onUploaded } from "./upload.js";

const PAGE = 50;

const place = kept.get("worklist") ?? { text: "", filter: "", limit: PAGE, ref: null, row: 0 };
let latest = null;

export async function enter() {
  byId("search").value = place.text;
  byId("filter").value = place.filter;
  await list({});
  const all = links();
  const isTyping = byId("worklist").contains(document.activeElement);
  // A case that was signed meanwhile has left its row to the next.
  const own = all[place.row]?.dataset.ref === place.ref ? null : all.find((link) => link.dataset.ref === place.ref);
  if (place.ref && !isTyping) (own ?? all[place.row])?.focus();
}

function remember(changes) {
  kept.set("worklist", Object.assign(place, changes));
}

async function list(changes) {
  remember(changes);
  const asked = post("/search", { text: place.text, signed: JSON.parse(place.filter || "null"), limit: place.limit });
  latest = asked;
  const { total, cases } = await asked;
  if (asked !== latest) return;
  const most = Math.max(...cases.map((entry) => entry.informativeness ?? 0));
  byId("entries").replaceChildren(...cases.map((entry, at) => row(entry, at, most)));
  byId("found").textContent = counted(total, "case");
  byId("show-more").hidden = cases.length >= total;
}

function row({ ref, id, patient, status, caption, reviewer, informativeness, unfamiliar, ...others }, at, most) {
  const tag = (name) => element("span", { class: `tag ${name}` }, name);
  const note = (text) => text && element("span", { class: "dim" }, text);
  const person = others.held_by ?? others.begun_by;
  const open = () => {
    remember({ ref, row: at });
    location.assign(`#review/${ref}`);
  };
  const cells = [
    thumbnail(ref, 96),
    [element("a", { href: `#review/${ref}`, "data-ref": ref }, patient), patient !== id && note(id)],
    [tag(status), unfamiliar && tag("unfamiliar"), note(person ? `with ${person}` : reviewer)],
    meter(caption || informativeness === null ? null : informativeness / most),
    element("span", { class: "report" }, caption),
  ];
  return tableRow(cells, { onclick: open });
}

const links = () => [...byId("entries").querySelectorAll("a")];

function move(step) {
  const all = links();
  (all[all.indexOf(document.activeElement) + step] ?? (step < 0 ? byId("search") : null))?.focus();
}

export function actionFor(key) {
  return { "/": () => byId("search").focus(), ArrowDown: () => move(1), ArrowUp: () => move(-1) }[key];
}

const search = () => list({ text: byId("search").value, filter: byId("filter").value, limit: PAGE, ref: null });

byId("search").oninput = search;
byId("filter").onchange = search;
byId("show-more").onclick = () => list({ limit: place.limit + PAGE });
byId("search").addEventListener("keydown", async (event) => {
  if (!["ArrowDown", "Enter"].includes(event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  await latest;
  move(1);
});
onUploaded(() => list({}));
