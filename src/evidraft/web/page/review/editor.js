// The report. The text area is transparent, over a copy that carries the marks and the completion.

import { post } from "../api.js";
import { choose } from "../chooser.js";
import { button, byId, element, inPoints, inUnits, marked } from "../dom.js";
import { common, headingsOf, moved, sentencesOf } from "./sentences.js";

const COMPLETION_PAUSE = 80; // ms

export class Editor {
  #area = byId("text");
  #session;
  #completion = "";
  #timer;

  constructor() {
    this.#area.addEventListener("input", () => this.#typed());
    this.#area.addEventListener("keydown", (event) => this.#key(event));
    this.#area.addEventListener("scroll", () => byId("backdrop").scroll(0, this.#area.scrollTop));
    for (const name of ["blur", "pointerdown"]) this.#area.addEventListener(name, () => this.#offer(""));
  }

  open(session) {
    this.#session = session;
    this.#completion = "";
    this.#area.value = session.text;
    this.#area.scroll(0, 0);
  }

  focus() {
    this.#select(this.#area.value.length, this.#area.value.length);
    if (!this.#area.value) this.#complete();
  }

  /** From outside the report, down selects its first sentence and up its last. */
  selectSentence(step) {
    const { value, selectionStart, selectionEnd } = this.#area;
    const [from, to] = document.activeElement === this.#area ? [selectionStart, selectionEnd] : [value.length, 0];
    const all = sentencesOf(value);
    const found = step > 0 ? all.find(({ end }) => end > to) : all.findLast(({ start }) => start < from);
    if (found) this.#select(found.start, found.end);
  }

  /** Offers other wordings of the sentence at the caret. */
  async reword() {
    const session = this.#session;
    const at = inPoints(session.text, this.#area.selectionStart);
    await session.flush();
    const { text, work } = session;
    const found = await post(`${session.route}/rewording`, { work: { ...work, text }, at });
    const isCurrent = () => session === this.#session && session.isOpen && session.text === text;
    if (!found || !isCurrent()) return;
    const [start, end] = [found.start, found.end].map((point) => inUnits(text, point));
    this.#select(start, end);
    const options = [
      ...found.wordings.map((label) => ({ label, words: label })),
      { label: "Drop the sentence", words: "" },
    ];
    const optionsFor = (typed) => options.filter(({ label }) => label.toLowerCase().includes(typed.toLowerCase()));
    const chosen = await choose({ prompt: "Choose another wording", hint: text.slice(start, end), optionsFor });
    if (!chosen || !isCurrent()) return;
    const rest = chosen.words ? text.slice(end) : text.slice(end).replace(/^ +/, "");
    const before = chosen.words || /^\S/.test(rest) ? text.slice(0, start) : text.slice(0, start).trimEnd();
    session.write(before + chosen.words + rest, false);
    this.#select(before.length, before.length + chosen.words.length);
  }

  render() {
    const { text, sheet, isOpen } = this.#session;
    const { report, conflicts, conflict_places: places } = sheet.suggestions;
    const shown = this.#session.work.text === null ? (this.#session.pickedDraft ?? report) : report;
    const spansOf = (own) =>
      moved(
        own.map(([start, end]) => ({ start, end })),
        report.text,
        text,
      );
    const spans = {
      section: headingsOf(text).map(({ start, end }) => ({ start: inPoints(text, start), end: inPoints(text, end) })),
      guessed: moved([...shown.guessed, ...shown.unapproved], shown.text, text),
      conflict: spansOf(places.flat()),
    };
    this.#show(text);
    this.#area.readOnly = !isOpen;
    this.#paint(text, spans);
    byId("editor-hint").replaceChildren(...this.#hint(spans.guessed, shown));
    const rows = conflicts.map((message, at) => this.#conflict(message, spansOf(places[at])));
    byId("conflicts").replaceChildren(...rows);
  }

  #paint(text, spans) {
    const caret = this.#completion ? this.#area.selectionStart : text.length;
    const shift = inPoints(text, caret);
    const later = Object.entries(spans).map(([kind, own]) => {
      return [kind, own.map(({ start, end }) => ({ start: start - shift, end: end - shift }))];
    });
    byId("backdrop").replaceChildren(
      ...marked(text.slice(0, caret), spans),
      element("span", { id: "completion" }, this.#completion),
      ...marked(text.slice(caret), Object.fromEntries(later)),
      "\n",
    );
    byId("backdrop").scroll(0, this.#area.scrollTop);
  }

  #conflict(message, [first]) {
    const point = () => this.#select(...[first.start, first.end].map((at) => inUnits(this.#area.value, at)));
    return element("li", {}, first ? button(message, point, { class: "plain" }) : message);
  }

  #select(start, end) {
    this.#area.focus();
    this.#area.setSelectionRange(start, end);
    this.#offer("");
  }

  /** A new text keeps the caret beside its words, and a selection of everything, so that typing still replaces it. */
  #show(text) {
    const { value, selectionStart, selectionEnd } = this.#area;
    if (value === text) return;
    const { start } = common(value, text);
    const isAll = selectionStart === 0 && selectionEnd === value.length && value;
    const isBefore = selectionEnd <= start && selectionEnd < value.length;
    const shifted = (at) => (isBefore ? at : Math.max(start, at + text.length - value.length));
    this.#area.value = text;
    this.#area.setSelectionRange(isAll ? 0 : shifted(selectionStart), shifted(selectionEnd));
    this.#completion = "";
  }

  #hint(guessed, shown) {
    const key = (name) => element("kbd", {}, name);
    const words = element("mark", { class: "guessed" }, "Marked words");
    if (this.#completion.trim()) {
      return [key("Tab"), " accepts the grey words", ...(this.#isAtEnd ? [", ", key("→"), " the next one"] : [])];
    }
    if (shown.unapproved.length) return [words, " are a wording that nobody has approved."];
    if (guessed.length) return [words, " rest on a prediction. Signing acknowledges them."];
    return this.#session.work.text === null || this.#session.isAsSigned
      ? []
      : ["Your edits stay when findings change."];
  }

  get #isAtEnd() {
    return this.#area.selectionStart === this.#area.value.length;
  }

  #typed() {
    this.#completion = "";
    this.#session.write(this.#area.value, true);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#complete(), COMPLETION_PAUSE);
  }

  async #complete() {
    const session = this.#session;
    const { value, selectionStart: caret } = this.#area;
    const isStill = () =>
      this.#area.matches(":focus") && this.#area.value === value && this.#area.selectionEnd === caret;
    if (!isStill() || !session.isOpen || /^[^\s.]/.test(value.slice(caret))) return;
    const body = { ...session.work, text: value.slice(0, caret) };
    const { text } = await post(`${session.route}/completion`, body).catch(() => ({ text: "" }));
    if (session === this.#session && isStill()) this.#offer(fitting(text, value.slice(caret)));
  }

  #offer(completion) {
    if (completion === this.#completion) return;
    this.#completion = completion;
    this.render();
  }

  #key(event) {
    // Tab stays in the report even with nothing to accept: the next letters would answer questions. Escape leaves.
    const isTab = event.key === "Tab";
    if (isTab || (event.key === "ArrowRight" && !event.shiftKey && this.#completion && this.#isAtEnd)) {
      event.preventDefault();
      const taken = isTab ? this.#completion : this.#completion.match(/^[^\p{L}\p{N}]*[\p{L}\p{N}]*/u)[0];
      const rest = this.#completion.slice(taken.length);
      if (taken) document.execCommand("insertText", false, taken); // unlike setRangeText, Ctrl+Z takes it back
      this.#offer(rest);
    } else if (event.key !== "Shift") this.#offer("");
  }
}

/** In the middle of a report a completion ends with its sentence, and repeats nothing that follows. */
function fitting(completion, rest) {
  if (!rest) return completion;
  const own = completion.match(/^(?:[^.\n]|\.(?=\d))*\.?/)[0];
  const words = own.replace(/\.$/, "");
  const isMidSentence = /^ [a-z\d]/.test(rest);
  if (isMidSentence) return own.match(/^\p{L}*/u)[0];
  return words.trim() && rest.includes(words.trim()) ? "" : rest.startsWith(".") ? words : own;
}
