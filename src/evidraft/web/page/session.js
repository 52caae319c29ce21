// One open case: the reviewer's work, its undo history, and keeping the server up to date with it.

import { post, put } from "./api.js";

const TYPING_PAUSE = 350; // ms before typed text is saved
const RETRY = 3000; // ms
const IDLE = 60; // seconds; a longer gap between two actions is a break, and not time on the case
const UNSENT = "unsent"; // in sessionStorage, which outlasts a reload and ends with the tab

export class Session {
  #undone = [];
  #saving = null;
  #timer;
  #lastAction = performance.now();
  #typing = false;

  /** `onChange` is called whenever there is something new to show, and `onRefusal` with a Refusal and whether it is of the line. */
  constructor(sheet, onChange, onRefusal) {
    Object.assign(this, { sheet, work: sheet.work, onChange, onRefusal, stale: false });
    const unsent = JSON.parse(sessionStorage.getItem(UNSENT));
    // A save that was under way at the reload may or may not have arrived.
    const follows = unsent?.ref === sheet.ref && [unsent.revision, unsent.revision + 1].includes(sheet.revision);
    if (follows && !sheet.held_by && (unsent.revision === sheet.revision || sameWork(unsent.sending, sheet.work))) {
      this.work = unsent.work;
      this.#timer = setTimeout(() => this.flush());
    }
  }

  get isSaved() {
    return this.work === this.sheet.work;
  }

  get isLocked() {
    return this.stale || Boolean(this.sheet.held_by);
  }

  get canUndo() {
    return this.#undone.length > 0;
  }

  get pickedDraft() {
    const { drafts } = this.sheet.suggestions;
    return drafts[Math.min(this.work.pick, drafts.length - 1)];
  }

  /** The reviewer's text or, until they type, the picked draft. */
  get text() {
    return this.work.text ?? this.pickedDraft?.text ?? "";
  }

  answerTo(keyword) {
    return this.work.answers.find((answer) => answer.keyword === keyword);
  }

  lineOf(keyword) {
    return this.sheet.suggestions.keywords.find((line) => line.name === keyword);
  }

  /** A null reply takes the answer back. A yes replaces a yes to a keyword that it excludes. */
  answer(keyword, reply, qualifiers = []) {
    const rivals = reply === "yes" ? (this.lineOf(keyword)?.excludes ?? []) : [];
    const isReplaced = (other) =>
      other.keyword === keyword || (other.reply === "yes" && rivals.includes(other.keyword));
    // A keyword may be confirmed several times. Another yes changes the first of them, and leaves the rest.
    const first = this.answerTo(keyword);
    const stays = (other) => reply === "yes" && other.reply === "yes" && other.keyword === keyword && other !== first;
    const others = this.work.answers.filter((other) => stays(other) || !isReplaced(other));
    this.#change({ answers: reply ? [{ keyword, reply, qualifiers }, ...others].sort(this.#inOrder()) : others });
  }

  say(say) {
    this.#change({ say });
  }

  toggleRestNormal() {
    this.#change({ rest_normal: !this.work.rest_normal });
  }

  pick(index) {
    if (this.sheet.suggestions.drafts[index]) this.#change({ pick: index, text: null });
  }

  /** A pretrained writer's draft becomes the reviewer's text, so that no later one replaces it unread. */
  take(text) {
    this.#change({ text, draft: text, model: this.sheet.suggestions.model });
  }

  type(text) {
    this.#change({ ...this.#origin(), text }, true);
  }

  undo() {
    if (!this.canUndo || this.isLocked) return;
    this.#typing = false;
    this.#adopt({ ...this.#undone.pop(), seconds: this.work.seconds }, 0);
  }

  /** Resolves when the server has the work, or has refused it. Saves go one at a time, each on the last revision. */
  flush() {
    clearTimeout(this.#timer);
    this.#saving ??= this.#save().finally(() => (this.#saving = null));
    return this.#saving;
  }

  async sign(despiteConflicts) {
    const work = { ...this.work, ...this.#origin(), text: this.text, seconds: this.#seconds() };
    const body = { revision: this.sheet.revision, work, despite_conflicts: despiteConflicts };
    await post(`/cases/${this.sheet.ref}/sign`, body);
  }

  /** Lets go of work that the server has refused as stale. */
  discard() {
    sessionStorage.removeItem(UNSENT);
  }

  /** A new answer goes last, and a changed one keeps its place. */
  #inOrder() {
    const names = this.work.answers.map((answer) => answer.keyword);
    const place = ({ keyword }) => (names.includes(keyword) ? names.indexOf(keyword) : names.length);
    return (one, other) => place(one) - place(other);
  }

  #origin() {
    return this.work.text === null ? { draft: this.text, model: this.sheet.suggestions.model } : {};
  }

  #seconds() {
    const gap = (performance.now() - this.#lastAction) / 1000;
    this.#lastAction = performance.now();
    return this.work.seconds + Math.min(gap, IDLE);
  }

  #change(changes, typing = false) {
    if (this.isLocked) return;
    if (!(typing && this.#typing)) this.#undone.push(this.work);
    this.#typing = typing;
    this.#adopt({ ...this.work, ...changes, seconds: this.#seconds() }, typing ? TYPING_PAUSE : 0);
  }

  #adopt(work, delay) {
    this.work = work;
    this.#remember();
    clearTimeout(this.#timer);
    if (delay) this.#timer = setTimeout(() => this.flush(), delay);
    else this.flush();
    this.onChange();
  }

  #remember() {
    const { ref, revision } = this.sheet;
    if (this.isSaved) sessionStorage.removeItem(UNSENT);
    else sessionStorage.setItem(UNSENT, JSON.stringify({ ref, revision, work: this.work, sending: this.sending }));
  }

  async #save() {
    while (!this.isSaved && !this.stale) {
      const work = (this.sending = this.work);
      this.#remember();
      try {
        this.sheet = { ...(await put(`/cases/${this.sheet.ref}/work`, { revision: this.sheet.revision, work })), work };
      } catch (refusal) {
        const { answers, say } = this.sheet.work;
        this.onRefusal(refusal, refusal.status === 422 && work.say !== say);
        if (refusal.status === 422 && (work.answers !== answers || work.say !== say)) {
          this.work = { ...this.work, ...(work.say === say ? { answers } : { say }) };
          continue;
        }
        this.stale = refusal.status === 409;
        if (!this.stale) this.#timer = setTimeout(() => this.flush(), RETRY);
        return this.onChange();
      }
      this.#remember();
      this.onChange();
    }
  }
}

function sameWork(one, other) {
  return one?.text === other.text && one?.seconds === other.seconds;
}
