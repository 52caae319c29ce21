// The review of one case after another.

import { post } from "./api.js";
import { byId, confirmed, element, toast, when } from "./dom.js";
import { Editor } from "./editor.js";
import { findKeyword } from "./finder.js";
import { Findings } from "./findings.js";
import { Insight } from "./insight.js";
import { Offer } from "./offer.js";
import { QUALIFIERS, Questions } from "./questions.js";
import { Session } from "./session.js";
import { refreshStatus } from "./status.js";
import { Viewer } from "./viewer.js";

const READING = 1500; // ms in which nobody reads a report: a signing that soon is the last one's key again
const NUDGE = 30; // pixels of drag that a key stands for

const viewer = new Viewer();
const editor = new Editor();
const findings = new Findings();
const insight = new Insight(viewer);
const offer = new Offer();
let session = null;
let questions = null;
let lastSigned = null;
let isLeaving = false;
let loading = null;
let handedAt = -Infinity; // when the case came by itself, after another was left

export async function enter(ref) {
  await session?.flush();
  if (session && !session.isSaved && !session.stale) return render(); // leaving now would lose the unsaved work
  await load(ref ? `/cases/${ref}/open` : "/next");
}

/** No case is live until the one that was asked for last has come, so no key can reach the wrong patient. */
async function load(path) {
  session = null;
  byId("sheet").hidden = true;
  const asked = (loading = post(path));
  const sheet = await asked;
  if (asked === loading) show(sheet);
}

function show(sheet) {
  byId("empty").hidden = Boolean(sheet);
  byId("sheet").hidden = !sheet;
  if (!byId("review").hidden) history.replaceState(null, "", sheet ? `#review/${sheet.ref}` : "#review");
  document.activeElement?.blur();
  const refused = ({ message }, isOfLine) => (isOfLine ? findings.refuse(message) : toast(message, true));
  session = sheet && new Session(sheet, render, refused);
  if (!sheet) return;
  questions = new Questions(session, (keyword, chosen) => {
    insight.show(sheet.ref, keyword);
    if (chosen) viewer.toggle("look", true);
  });
  viewer.open(sheet);
  editor.open(session);
  findings.open(session);
  render();
}

function render() {
  if (!session) return;
  const { id, patient, history } = session.sheet;
  byId("case-id").textContent = id;
  byId("case-note").textContent = patient === id ? "" : `Patient ${patient}`;
  byId("notices").replaceChildren(...notices().map((notice) => element("p", {}, notice)));
  byId("saved").textContent = session.isSaved ? "Saved" : session.stale ? "Not saved" : "Saving…";
  byId("sign-label").textContent = history.length ? "Sign amendment" : "Sign";
  byId("sign").disabled = session.isLocked || !session.text.trim();
  byId("undo").disabled = !session.canUndo;
  questions.render();
  findings.render();
  editor.render();
  offer.render(session);
}

function notices() {
  const { held_by: holder, history, suggestions } = session.sheet;
  const latest = history.at(-1);
  const reopen = element("button", { onclick: () => (session.discard(), enter(session.sheet.ref)) }, "Open it again");
  return [
    session.stale && [
      "This case was changed elsewhere, so your last change is not saved. Copy what you need. ",
      reopen,
    ],
    holder && `${holder} is reviewing this case. You can read it.`,
    latest &&
      `${latest.reviewer ? `Signed by ${latest.reviewer}` : "Imported"}, ${when(latest.signed)}. An amendment keeps that report in the history.`,
    session.sheet.indication && `Indication: ${session.sheet.indication}`,
    suggestions.problem,
    suggestions.unfamiliar &&
      "Unfamiliar image, unlike those the model learned from. Only your answers are drafted.",
    !suggestions.model && "There is no model yet. Answer and type; it starts to learn after a few signed reports.",
  ].filter(Boolean);
}

/** One at a time, so that a repeated key does not sign or skip the case that comes next. */
async function leave(action) {
  if (isLeaving) return;
  isLeaving = true;
  try {
    if (!(await action())) return;
    refreshStatus();
    await load("/next");
    handedAt = performance.now();
  } finally {
    isLeaving = false;
  }
}

async function sign() {
  const isUnread = performance.now() - handedAt < READING && !session.canUndo;
  if (isUnread) return toast("This is the next case. Read it, then sign.", true);
  const read = session.text;
  findings.commit();
  await session.flush();
  if (session.isLocked || !session.isSaved || findings.isPending) return false;
  if (session.text !== read) return toast("Your last answer changed the draft. Read it, then sign.", true);
  const { conflicts } = session.sheet.suggestions;
  if (conflicts.length && !(await confirmed("The text and your answers disagree", conflicts, "Sign anyway")))
    return false;
  await session.sign(conflicts.length > 0);
  lastSigned = session.sheet.ref;
  toast("Signed. Press z to amend it.");
  return true;
}

async function skip() {
  await session.flush();
  if (!session.isLocked) await post(`/cases/${session.sheet.ref}/skip`);
  return session.isSaved || session.stale;
}

async function find() {
  const chosen = await findKeyword(session.sheet.suggestions.keywords, "Enter answers yes, and Shift+Enter no.");
  if (!chosen) return;
  questions.show(chosen.name);
  questions.reply(chosen.shifted ? "no" : "yes");
}

const onCase = {
  y: () => questions.reply("yes"),
  n: () => questions.reply("no"),
  t: () => questions.reply("unsure"),
  Backspace: () => questions.reply(null),
  ArrowDown: () => questions.move(1),
  ArrowUp: () => questions.move(-1),
  ...Object.fromEntries(QUALIFIERS.flatMap(Object.keys).map((key) => [key, () => questions.qualify(key)])),
  a: () => questions.askMore(),
  "/": find,
  ...Object.fromEntries([1, 2, 3].map((key) => [key, () => session.pick(key - 1)])),
  4: () => offer.take(),
  f: () => findings.focus(),
  ".": () => session.toggleRestNormal(),
  e: () => editor.focus(),
  u: () => session.undo(),
  k: () => leave(skip),
  "Ctrl+Enter": () => leave(sign),
  ArrowRight: () => viewer.step(1),
  ArrowLeft: () => viewer.step(-1),
  "Shift+ArrowRight": () => viewer.drag(NUDGE, 0),
  "Shift+ArrowLeft": () => viewer.drag(-NUDGE, 0),
  "Shift+ArrowDown": () => viewer.drag(0, NUDGE),
  "Shift+ArrowUp": () => viewer.drag(0, -NUDGE),
  "+": () => viewer.zoomBy(1.25),
  "=": () => viewer.zoomBy(1.25),
  "-": () => viewer.zoomBy(0.8),
  0: () => viewer.reset(),
  w: () => viewer.toggle("window"),
  i: () => viewer.toggle("invert"),
  h: () => viewer.toggle("look"),
};

export function actionFor(key) {
  if (key === "z") return () => lastSigned && enter(lastSigned);
  return session && !isLeaving ? (onCase[key] ?? onCase[key.toLowerCase()]) : null; // Caps Lock may be on
}

const BUTTONS = { "rest-normal": ".", more: "a", find: "/", undo: "u", skip: "k", sign: "Ctrl+Enter" };
const TOOLS = { "tool-window": "w", "tool-invert": "i", "tool-look": "h", "tool-fit": "0" };
for (const [id, key] of Object.entries({ ...BUTTONS, ...TOOLS })) byId(id).onclick = () => actionFor(key)?.();
