// Which view is shown, and where keys go.

import { Refusal } from "./api.js";
import * as curate from "./curate.js";
import { byId, element, toast } from "./dom.js";
import * as progress from "./progress.js";
import * as review from "./review.js";
import { refreshStatus } from "./status.js";
import * as worklist from "./worklist.js";

const VIEWS = { review, worklist, curate, progress };
const STATUS_EVERY = 4000; // ms
const KEYS = [
  ["f", "Give findings in your own words"],
  [".", "Rest normal"],
  ["y n t", "Yes, no, can’t tell"],
  ["l r b", "Left, right, bilateral"],
  ["m o v", "Mild, moderate, severe"],
  ["s x p", "Small, large, possible"],
  ["↑ ↓", "Choose a keyword"],
  ["Backspace", "Take its answer back"],
  ["/", "Find or add a keyword"],
  ["a", "Ask more questions"],
  ["1 2 3", "Pick a draft"],
  ["4", "Take the pretrained writer’s draft"],
  ["e Esc", "Enter and leave the report"],
  ["Tab →", "Accept a completion, or its next word"],
  ["Ctrl+Enter", "Sign"],
  ["u", "Undo"],
  ["k", "Skip the case"],
  ["z", "Amend the report just signed"],
  ["← →", "The case’s other views"],
  ["+ - 0", "Zoom in, zoom out, reset"],
  ["Shift+arrows", "Pan, as dragging does"],
  ["w", "Window/level instead of panning"],
  ["i", "Invert"],
  ["h", "Show where the model looked"],
  ["g", "Then r, w, c or p: go to that view"],
];

let view = review;
let isGoing = false;

function route() {
  const [asked, ref] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "review";
  for (const other of Object.keys(VIEWS)) byId(other).hidden = other !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  view = VIEWS[name];
  view.enter(/^[0-9a-f]{16}$/.test(ref) ? ref : undefined);
}

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  if (ctrlKey || metaKey) return `Ctrl+${key}`;
  return shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
}

function actionFor(key, target) {
  if (target.matches("input, textarea, select")) {
    return key === "Escape" ? () => target.blur() : key === "Ctrl+Enter" && view.actionFor(key);
  }
  if (isGoing) {
    isGoing = false;
    return () => (location.hash = Object.keys(VIEWS).find((name) => name[0] === key) ?? location.hash);
  }
  return { g: () => (isGoing = true), "?": () => byId("keys").showModal() }[key] ?? view.actionFor(key);
}

addEventListener("keydown", (event) => {
  if (event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const action = actionFor(nameOf(event), event.target);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action(); // a key that is held down answers and signs once
});
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault(); // no fault of the page's
  toast(event.reason.message, true);
});
addEventListener("hashchange", route);

byId("show-keys").onclick = () => byId("keys").showModal();
byId("keys").onclick = () => byId("keys").close();
for (const [keys, meaning] of KEYS) {
  const caps = keys.split(" ").map((key) => element("kbd", {}, key));
  byId("key-list").append(element("div", {}, element("dt", {}, caps), element("dd", {}, meaning)));
}
route();
refreshStatus();
setInterval(refreshStatus, STATUS_EVERY);
