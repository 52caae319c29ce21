// The worklist: search, and adding images.

import { post } from "./api.js";
import { byId, element, meter, thumbnail, toast } from "./dom.js";
import { refreshStatus } from "./status.js";

const PAGE = 50;
const MOST_BYTES = 511 * 2 ** 20; // the server's limit, less the form's own bytes

let latest = null;

export const enter = () => list(PAGE);

async function list(limit) {
  const signed = JSON.parse(byId("filter").value || "null");
  const asked = (latest = post("/search", { text: byId("search").value, signed, limit }));
  const { total, cases } = await asked;
  if (asked !== latest) return;
  const most = Math.max(...cases.map((entry) => entry.informativeness ?? 0));
  byId("entries").replaceChildren(...cases.map((entry) => row(entry, most)));
  byId("found").textContent = `${total} ${total === 1 ? "case" : "cases"}`;
  Object.assign(byId("show-more"), { hidden: cases.length >= total, onclick: () => list(limit + PAGE) });
}

function row({ ref, id, patient, status, caption, reviewer, held_by: holder, informativeness, unfamiliar }, most) {
  const tag = (name) => element("span", { class: `tag ${name}` }, name);
  const note = (text) => text && element("span", { class: "dim" }, text);
  const cells = [
    thumbnail(ref, 96),
    [element("a", { href: `#review/${ref}` }, id), patient !== id && note(patient)],
    [tag(status), unfamiliar && tag("unfamiliar"), note(holder ? `with ${holder}` : reviewer)],
    meter(caption || informativeness === null ? null : informativeness / most),
    element("span", { class: "report" }, caption),
  ];
  return element(
    "tr",
    { onclick: () => (location.hash = `review/${ref}`) },
    cells.map((cell) => element("td", {}, cell)),
  );
}

async function upload(files) {
  if (!files.length) return;
  if (files.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) return toast("Add at most 512 MiB at once.", true);
  const form = new FormData();
  for (const file of files) form.append("files", file);
  byId("files").value = "";
  const { added, updated, unchanged, problems } = await post("/uploads", form);
  toast(`${added} added, ${updated + unchanged} known already, ${problems.length} left out`, problems.length > 0);
  byId("upload-problems").replaceChildren(...problems.map(({ id, error }) => element("li", {}, `${id}: ${error}`)));
  refreshStatus();
  await enter();
}

function move(step) {
  const links = [...byId("entries").querySelectorAll("a")];
  (links[links.indexOf(document.activeElement) + step] ?? (step < 0 ? byId("search") : null))?.focus();
}

export function actionFor(key) {
  return { "/": () => byId("search").focus(), ArrowDown: () => move(1), ArrowUp: () => move(-1) }[key];
}

byId("search").oninput = byId("filter").onchange = enter;
byId("search").onkeydown = (event) => {
  if (!["ArrowDown", "Enter"].includes(event.key)) return;
  event.preventDefault();
  move(1);
};
byId("choose-files").onclick = () => byId("files").click();
byId("files").onchange = (event) => upload([...event.target.files]);
byId("worklist").ondragover = (event) => event.preventDefault();
byId("worklist").ondrop = (event) => (event.preventDefault(), upload([...event.dataTransfer.files]));
