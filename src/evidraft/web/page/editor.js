// The drafts and the report. The text area is transparent, over a copy that carries the marks and the completion.

import { post } from "./api.js";
import { byId, element, marked } from "./dom.js";

const COMPLETION_PAUSE = 120; // ms

export class Editor {
  #area = byId("text");
  #completion = "";
  #timer;

  constructor() {
    this.#area.addEventListener("input", () => this.#typed());
    this.#area.addEventListener("keydown", (event) => this.#key(event));
    this.#area.addEventListener("scroll", () => (byId("backdrop").scrollTop = this.#area.scrollTop));
    for (const name of ["blur", "pointerdown"]) this.#area.addEventListener(name, () => this.#offer(""));
  }

  open(session) {
    this.session = session;
    this.#completion = "";
  }

  focus() {
    this.#area.focus();
    this.#area.setSelectionRange(this.#area.value.length, this.#area.value.length);
    if (!this.#area.value) this.#complete();
  }

  render() {
    const { session } = this;
    const { drafts, report, conflicts } = session.sheet.suggestions;
    const buttons = drafts.map((draft, at) => {
      const attributes = { class: "draft", title: draft.text, onclick: () => session.pick(at) };
      const picked = session.work.text === null && draft === session.pickedDraft;
      const text = element("span", {}, marked(draft.text, [...draft.guessed, ...draft.unapproved]));
      const note = draft.unapproved.length > 0 && element("small", { class: "dim" }, "unapproved wording");
      return element("button", { ...attributes, "aria-pressed": picked }, element("kbd", {}, at + 1), text, note);
    });
    const none = element("p", { class: "dim" }, "Nothing is sure enough to write yet. Give findings, call the rest normal, or type.");
    byId("drafts").replaceChildren(...(buttons.length ? buttons : [none]));
    byId("conflicts").replaceChildren(...conflicts.map((conflict) => element("li", {}, conflict)));

    this.#show(session.text);
    this.#area.readOnly = session.isLocked;
    const picked = session.work.text === null && session.pickedDraft;
    const spans = picked ? [...picked.guessed, ...picked.unapproved] : moved(report, session.text);
    const completion = element("span", { id: "completion" }, this.#completion);
    byId("backdrop").replaceChildren(...marked(session.text, spans), completion, "\n");
    byId("backdrop").scrollTop = this.#area.scrollTop;
    byId("editor-hint").replaceChildren(...this.#hint(spans));
  }

  /** A new draft keeps a selection of everything, so that typing still replaces it. */
  #show(text) {
    const area = this.#area;
    if (area.value === text) return;
    const isAll = area.selectionStart === 0 && area.selectionEnd === area.value.length;
    area.value = text;
    if (isAll && document.activeElement === area) area.select();
  }

  #hint(spans) {
    if (this.#completion.trim())
      return [element("kbd", {}, "Tab"), " accepts the grey words, ", element("kbd", {}, "→"), " the next one"];
    if (this.session.work.text === null && this.session.pickedDraft?.unapproved.length)
      return [element("mark", {}, "Marked words"), " are the archive’s, and nobody has approved them for this finding."];
    if (spans.length) return [element("mark", {}, "Marked words"), " rest on a prediction. Signing acknowledges them."];
    return this.session.work.text === null ? [] : ["Your text. New answers leave it as it is."];
  }

  #typed() {
    this.#completion = "";
    this.session.type(this.#area.value);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#complete(), COMPLETION_PAUSE);
  }

  async #complete() {
    const { session } = this;
    const { work } = session;
    const isAtEnd = () => document.activeElement === this.#area && this.#area.selectionStart === session.text.length;
    if (!isAtEnd()) return;
    const body = { ...work, text: session.text };
    const { text } = await post(`/cases/${session.sheet.ref}/completion`, body).catch(() => ({ text: "" }));
    if (session === this.session && session.work === work && isAtEnd()) this.#offer(text);
  }

  #offer(completion) {
    if (completion === this.#completion) return;
    this.#completion = completion;
    this.render();
  }

  #key(event) {
    const isTab = event.key === "Tab" && !event.shiftKey;
    // Tab stays in the report even with nothing to accept: the next letters would answer questions. Escape leaves.
    if (isTab || (event.key === "ArrowRight" && !event.shiftKey && this.#completion)) {
      event.preventDefault();
      const taken = isTab ? this.#completion : this.#completion.match(/^[^\p{L}\p{N}]*[\p{L}\p{N}]*/u)[0];
      const rest = this.#completion.slice(taken.length);
      if (taken) document.execCommand("insertText", false, taken); // unlike setRangeText, Ctrl+Z takes it back
      this.#offer(rest);
    } else if (event.key !== "Shift") this.#offer("");
  }
}

/** The marks of the saved text, carried over to what has been typed since. */
function moved(saved, text) {
  const [before, after] = [[...saved.text], [...text]];
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const shift = after.length - before.length;
  return saved.guessed.flatMap((span) => {
    if (span.end <= same) return [span];
    const [start, end] = [span.start + shift, span.end + shift];
    return after.slice(start, end).join("") === before.slice(span.start, span.end).join("") ? [{ start, end }] : [];
  });
}
