// The review of one case after another. At most one case is live, and none while another is being fetched.

import { post } from "../api.js";
import { byId, confirmed, toast } from "../dom.js";
import { findKeyword } from "../finder.js";
import { refreshStatus } from "../status.js";
import { Viewer } from "../viewer/viewer.js";
import { QUALIFIERS } from "./answers.js";
import { Context } from "./context.js";
import { renderDrafts } from "./drafts.js";
import { Editor } from "./editor.js";
import { Findings, USUAL_KEYS } from "./findings.js";
import { Insight } from "./insight.js";
import { Line } from "./line.js";
import { renderNotices } from "./notices.js";
import { Offer } from "./offer.js";
import { Questions } from "./questions.js";
import { Session } from "./session.js";

const READING = 1500; // ms in which nobody reads a report: a signing that soon is the last one's key again

const viewer = new Viewer(render);
const context = new Context();
const editor = new Editor();
const findings = new Findings();
const line = new Line(findings);
const insight = new Insight(viewer, context);
const offer = new Offer();
let session = null;
let questions = null;
let loading = null;
let retry = null;
let lastSigned = null;
let isBusy = false;
let shownAt = -Infinity;

/** `left` is what `leave` gave, if a case was live until now. */
export function enter(ref, left) {
  return load(ref ? `/cases/${ref}/open` : "/next", left);
}

/** Resolves when the live case's work has been sent. */
export async function leave() {
  const left = session;
  session = loading = retry = null;
  showState("loading");
  await left?.close();
  if (left?.trouble && !left.isSaved) toast("Your last change is not saved yet. It is kept in this tab.", true);
}

async function load(path, left = leave(), done = "") {
  showState("loading");
  const asked = Promise.resolve(left).then(() => post(path));
  loading = asked;
  const found = await asked.catch((refusal) => refusal);
  if (asked !== loading) return;
  if (!(found instanceof Error)) return show(found);
  retry = () => load(path, undefined, done);
  showState("failed");
  byId("failure-cause").textContent = `${done} ${found.message}`.trim();
  byId("retry").focus();
}

function showState(state) {
  byId("review").dataset.state = state;
  byId("sheet").hidden = !session;
  byId("failure").hidden = Boolean(session) || state !== "failed";
  byId("empty").hidden = state !== "empty";
}

function show(sheet) {
  history.replaceState(null, "", sheet ? `#review/${sheet.ref}` : "#review");
  document.activeElement?.blur();
  if (!sheet) return showState("empty");
  shownAt = performance.now();
  byId("sheet").dataset.ref = sheet.ref;
  viewer.open(sheet);
  adopt(sheet);
}

function adopt(sheet) {
  const own = new Session(
    sheet,
    () => own === session && render(),
    ({ message }) => toast(message, true),
  );
  session = own;
  byId("notices").replaceChildren();
  for (const part of [findings, line, editor]) part.open(session);
  context.open(sheet);
  questions = new Questions(session, findings, (keyword, isClicked) => {
    insight.show(own, keyword);
    if (isClicked) viewer.look(true);
  });
  render();
}

function render() {
  if (!session) return;
  showState(session.state);
  renderNotices(session, { reopen, discard });
  byId("sign-label").textContent = session.sheet.history.length ? "Sign amendment" : "Sign";
  byId("sign").disabled = !session.isOpen || session.isAsSigned || !session.text.trim();
  byId("undo").disabled = !session.canUndo;
  const size = findings.current && session.isOpen && viewer.size;
  byId("take-size").hidden = !size;
  byId("take-size").firstChild.textContent = size ? `${size} for ${findings.current.keyword} ` : "";
  for (const part of [findings, line, questions, editor]) part.render();
  renderDrafts(session);
  offer.render(session);
}

/** A case that is only being read keeps up with what others do to it. */
async function refresh() {
  const own = session;
  const isRead = () => own === session && (own.state === "read-only" || (own.state === "editing" && own.isAsSigned));
  if (!own || !isRead()) return;
  const sheet = await post(`${own.route}/open`).catch(() => own.sheet);
  const standing = ({ revision, held_by, begun_by }) => [revision, held_by, begun_by].join();
  if (isRead() && standing(sheet) !== standing(own.sheet)) adopt(sheet);
}

function reopen() {
  if (session.failure.status === 409) session.forgetUnsent();
  return load(`${session.route}/open`);
}

async function discard() {
  const own = session;
  if (!(await confirmed("Discard your amendment?", ["The signed report stays as it is."], "Discard"))) return;
  await own.flush();
  const sheet = await post(`${own.route}/discard`, { revision: own.sheet.revision });
  own.forgetUnsent();
  if (own === session) adopt(sheet);
}

/** One at a time, so that a repeated key does not sign or skip the case that comes next. */
async function finish(action, done) {
  if (isBusy) return;
  const own = session;
  isBusy = true;
  const isDone = await action(own).finally(() => {
    isBusy = false;
  });
  if (!isDone) return;
  refreshStatus();
  if (own === session) await load("/next", undefined, done);
}

async function sign(own) {
  const refuse = (message) => toast(message, true);
  if (performance.now() - shownAt < READING && !own.canUndo)
    return refuse("This is the next case. Read it, then sign.");
  const read = own.text;
  if (document.activeElement.closest("#findings, #remarks")) document.activeElement.blur();
  if (!(await line.enter())) return false;
  await own.flush();
  if (own.state !== "editing") return false;
  if (own.isAsSigned) return refuse("Nothing has changed, so there is nothing to sign.");
  if (own.text !== read) return refuse("Your last answer changed the report. Read it, then sign.");
  const { conflicts } = own.sheet.suggestions;
  if (conflicts.length && !(await confirmed("The report has conflicts", conflicts, "Sign anyway"))) return false;
  if (!(await own.sign(conflicts.length > 0))) return false;
  lastSigned = own.sheet.ref;
  toast("Signed. Press z to amend it.");
  return true;
}

async function skip(own) {
  await own.flush();
  if (!own.sheet.held_by && !own.failure) await post(`${own.route}/skip`);
  return true;
}

async function find() {
  const own = session;
  const chosen = await findKeyword(own.sheet.suggestions.keywords, "Enter answers yes, and Shift+Enter no.");
  if (chosen && own === session)
    findings.give([{ keyword: chosen.name, reply: chosen.shifted ? "no" : "yes", qualifiers: [] }]);
}

const ACTIONS = {
  y: () => questions.reply("yes"),
  n: () => questions.reply("no"),
  t: () => questions.reply("unsure"),
  Backspace: () => questions.reply(null),
  ArrowDown: () => questions.move(1),
  ArrowUp: () => questions.move(-1),
  a: () => questions.askMore(),
  "/": find,
  f: () => line.focus(),
  ".": () => session.change({ rest_normal: !session.work.rest_normal }),
  ...Object.fromEntries(QUALIFIERS.flatMap(Object.entries).map(([key, word]) => [key, () => findings.toggle(word)])),
  ...Object.fromEntries(USUAL_KEYS.map((key) => [key, () => findings.toggleUsual(key)])),
  d: () => findings.edit(),
  Delete: () => findings.remove(),
  Enter: () => viewer.size && findings.setSize(viewer.size),
  ...Object.fromEntries([1, 2, 3].map((key) => [key, () => session.pick(key - 1)])),
  4: () => offer.take(),
  e: () => editor.focus(),
  "Alt+ArrowDown": () => editor.selectSentence(1),
  "Alt+ArrowUp": () => editor.selectSentence(-1),
  "Alt+Enter": () => editor.reword(),
  u: () => session.undo(),
  k: () => finish(skip, "The case is skipped."),
  "Ctrl+Enter": () => finish(sign, "The report is signed."),
  c: () => context.nextTab(),
};

export function actionFor(key) {
  if (key === "z") return () => lastSigned && location.assign(`#review/${lastSigned}`);
  return session && (viewer.actionFor(key) ?? (isBusy ? null : ACTIONS[key]));
}

for (const control of byId("sheet").querySelectorAll("[data-key]"))
  control.onclick = () => actionFor(control.dataset.key)?.();
// A button that kept the focus would take the next space or Enter.
byId("sheet").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
byId("retry").onclick = () => retry?.();
addEventListener("status", refresh);
addEventListener("no-status", ({ detail }) => detail.status === 401 && session?.fail(detail));
