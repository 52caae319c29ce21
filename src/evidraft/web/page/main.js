// Which view is shown, and where keys go.

import { Refusal } from "./api.js";
import { byId, toast } from "./dom.js";
import { nameOf, showKeys } from "./keys.js";
import * as review from "./review/review.js";
import { refreshStatus } from "./status.js";
import * as curate from "./views/curate.js";
import * as progress from "./views/progress.js";
import * as wording from "./views/wording.js";
import * as worklist from "./views/worklist.js";

const VIEWS = { review, worklist, curate, wording, progress };
const GOING = { r: "review", w: "worklist", c: "curate", o: "wording", p: "progress" };
const STATUS_EVERY = 4000; // ms

let view = null;
let isGoing = false;

function route() {
  const [asked, ref] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "review";
  const left = view?.leave?.();
  for (const other of Object.keys(VIEWS)) byId(other).hidden = other !== name;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  view = VIEWS[name];
  view.enter(/^[0-9a-f]{16}$/.test(ref) ? ref : undefined, left);
}

/** At once: after a change of `location`, the next key could still reach the view that is being left. */
function go(name) {
  history.pushState(null, "", `#${name}`);
  route();
}

function actionFor(key, target) {
  if (target.matches("input, textarea, select")) {
    return key === "Escape" ? () => target.blur() : /^(Ctrl\+Enter|Alt\+)/.test(key) && view.actionFor?.(key);
  }
  if (key === "Enter" && target.matches("a, button, summary")) return null;
  if (key === "Shift" || key === "CapsLock") return null;
  const wasGoing = isGoing;
  isGoing = !wasGoing && key === "g";
  if (wasGoing) return () => GOING[key] && go(GOING[key]);
  return key === "?" ? showKeys : view.actionFor?.(key);
}

addEventListener("keydown", (event) => {
  if (!event.key || event.isComposing || document.querySelector("dialog[open]")) return;
  // The field of a dialog that has just closed keeps the focus until the next frame.
  const action = actionFor(nameOf(event), event.target.closest("dialog, [hidden]") ? document.body : event.target);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action(); // a key that is held down answers and signs once
});
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault(); // no fault of the page's
  toast(event.reason.message, true);
});
addEventListener("hashchange", route);

route();
refreshStatus();
setInterval(refreshStatus, STATUS_EVERY);
