// One open case: its state, the reviewer's work with its undo history, and keeping the server up to date with it.

import { post, put } from "../api.js";
import { kept, pause } from "../dom.js";

const TYPING_PAUSE = 350; // ms before typed text is saved
const RETRY = 1500; // ms
const IDLE = 60; // seconds; a longer gap between two actions is a break, and not time on the case

/** What the drafts depend on. */
export const givenIn = ({ answers, say, rest_normal }) => JSON.stringify({ answers, say, rest_normal });

export class Session {
  failure = null; // the Refusal that ended the editing
  trouble = null; // the Refusal of a request that is being tried again
  #refusal = null; // of a change that was taken back
  #undone = [];
  #unanswered = null; // a save that may or may not have arrived: it is repeated before any other
  #saving = null;
  #timer;
  #lastAction = performance.now();
  #isTyping = false;
  #isClosed = false;
  #isTakenOver = false;
  #signing = null; // "signing", then "signed"
  #writtenFor; // what the drafted sentences of the reviewer's text were written for

  /** `onChange` is called whenever there is something new to show, and `onRefusal` with a change's Refusal. */
  constructor(sheet, onChange, onRefusal) {
    Object.assign(this, { sheet, work: sheet.work, onChange, onRefusal, route: `/cases/${sheet.ref}` });
    this.#writtenFor = givenIn(sheet.work);
    const unsent = kept.get(this.route);
    const hasArrived = unsent?.revision + 1 === sheet.revision && unsent.sending === sheet.work.seconds;
    if ((hasArrived || unsent?.revision === sheet.revision) && this.isOpen) {
      this.work = unsent.work;
      this.#writtenFor = unsent.writtenFor;
      this.#timer = setTimeout(() => this.flush());
    }
  }

  /** One of editing, saving, signing, signed, read-only and failed. */
  get state() {
    if (this.failure) return "failed";
    if (this.#signing) return this.#signing;
    if (this.sheet.held_by || (this.sheet.begun_by && !this.#isTakenOver)) return "read-only";
    return this.isSaved ? "editing" : "saving";
  }

  get isOpen() {
    return ["editing", "saving"].includes(this.state);
  }

  get isSaved() {
    return this.work === this.sheet.work;
  }

  /** Whether it shows a signed report as that stands. */
  get isAsSigned() {
    return this.sheet.history.length > 0 && this.isSaved && !this.sheet.is_amended;
  }

  get canUndo() {
    return this.isOpen && this.#undone.length > 0;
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

  change(changes, isTyping = false) {
    if (!this.isOpen) return;
    if (!(isTyping && this.#isTyping)) this.#undone.push(this.work);
    this.#isTyping = isTyping;
    this.#adopt({ ...this.work, ...changes, seconds: this.#seconds() }, isTyping ? TYPING_PAUSE : 0);
  }

  pick(index) {
    if (this.sheet.suggestions.drafts[index]) this.change({ pick: index, text: null });
  }

  /** A pretrained writer's draft becomes the reviewer's text, so that no later one replaces it unread. */
  take(text) {
    this.#writtenFor = givenIn(this.sheet.work);
    this.change({ text, draft: text, model: this.sheet.suggestions.model });
  }

  write(text, isTyping) {
    if (this.work.text === null) this.#writtenFor = givenIn(this.sheet.work);
    this.change({ ...this.#origin(), text }, isTyping);
  }

  undo() {
    if (!this.canUndo) return;
    this.#isTyping = false;
    const work = { ...this.#undone.pop(), seconds: this.#seconds() };
    this.#writtenFor = givenIn(work);
    this.#adopt(work, 0);
  }

  /** Goes on with a case that another reviewer began and left. */
  takeOver() {
    this.#isTakenOver = true;
    this.onChange();
  }

  /** Resolves when the server has the work, has refused it, or has failed to answer. */
  flush() {
    clearTimeout(this.#timer);
    this.#saving ??= this.#save().finally(() => {
      this.#saving = null;
    });
    return this.#saving;
  }

  /** Resolves to the Refusal of the changes that are being saved, or to null. */
  async refusal() {
    this.#refusal = null;
    await this.flush();
    return this.#refusal;
  }

  /** Resolves to whether it is signed. Without an answer it asks again, which signs once at most. */
  async sign(despiteConflicts) {
    const work = { ...this.work, ...this.#origin(), text: this.text, seconds: this.#seconds() };
    const body = { revision: this.sheet.revision, work, despite_conflicts: despiteConflicts };
    this.#signing = "signing";
    while (this.#signing === "signing" && !this.#isClosed) {
      this.onChange();
      const refusal = await post(`${this.route}/sign`, body).then(
        () => null,
        (refusal) => refusal,
      );
      this.trouble = refusal?.isUnknown ? refusal : null;
      if (this.trouble) {
        this.onChange();
        await pause(RETRY);
      } else this.#signing = refusal ? null : "signed";
      if (refusal && !this.trouble) this.#refused(refusal);
    }
    this.onChange();
    return this.#signing === "signed";
  }

  fail(refusal) {
    this.failure = refusal;
    this.onChange();
  }

  /** Work that could not be sent stays in the tab, and is sent when the case is opened again. */
  async close() {
    this.#isClosed = true;
    await this.flush();
  }

  forgetUnsent() {
    kept.drop(this.route);
  }

  #origin() {
    return this.work.text === null ? { draft: this.text, model: this.sheet.suggestions.model } : {};
  }

  #seconds() {
    const gap = (performance.now() - this.#lastAction) / 1000;
    this.#lastAction = performance.now();
    return this.work.seconds + Math.min(gap, IDLE);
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
    const { work, sheet } = this;
    const sending = this.#unanswered?.work.seconds; // no two changes have the same
    if (this.isSaved) this.forgetUnsent();
    else kept.set(this.route, { revision: sheet.revision, work, sending, writtenFor: this.#writtenFor });
  }

  async #save() {
    while (this.state === "saving") {
      const follow = this.work.text !== null && givenIn(this.work) !== this.#writtenFor;
      this.#unanswered ??= { revision: this.sheet.revision, work: this.work, follow };
      const { work: sent } = this.#unanswered;
      this.#remember();
      const reply = await put(`${this.route}/work`, this.#unanswered).catch((refusal) => refusal);
      this.trouble = reply.isUnknown ? reply : null;
      if (this.trouble) {
        if (!this.#isClosed) this.#timer = setTimeout(() => this.flush(), RETRY);
        return this.onChange();
      }
      this.#unanswered = null;
      if (reply instanceof Error) this.#refused(reply, sent);
      else this.#saved(reply, sent);
      this.#remember();
      this.onChange();
    }
  }

  /** The server's version of what was sent stands, except where the reviewer has changed that since. */
  #saved(sheet, sent) {
    const { work } = this;
    const { answers, say, text, draft, model } = sheet.work;
    const given = givenIn(work) === givenIn(sent) ? { answers, say } : {};
    const written = work.text === sent.text ? { text, draft, model } : {};
    if (work.text === sent.text) this.#writtenFor = givenIn(sheet.work);
    this.sheet = sheet;
    this.work = work === sent ? sheet.work : { ...work, ...given, ...written };
  }

  /** Answers that cannot stand are taken back. Any other refusal ends the editing. */
  #refused(refusal, sent) {
    const { answers, say } = this.sheet.work;
    const isOfAnswers = sent && givenIn({ ...sent, answers, say }) !== givenIn(sent);
    if (refusal.status !== 422 || (sent && !isOfAnswers)) return this.fail(refusal);
    if (sent) this.work = { ...this.work, answers, say };
    this.#refusal = refusal;
    this.onRefusal(refusal);
  }
}
