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
  }

  render() {
    const { session } = this;
    const { drafts, report, conflicts } = session.sheet.suggestions;
    const buttons = drafts.map((draft, at) => {
      const attributes = { class: "draft", title: draft.text, onclick: () => session.pick(at) };
      const picked = session.work.text === null && draft === session.pickedDraft;
      const text = element("span", {}, marked(draft.text, draft.guessed));
      return element("button", { ...attributes, "aria-pressed": picked }, element("kbd", {}, at + 1), text);
    });
    const none = element("p", { class: "dim" }, "Nothing is sure enough to write yet. Answer a question, or type.");
    byId("drafts").replaceChildren(...(buttons.length ? buttons : [none]));
    byId("conflicts").replaceChildren(...conflicts.map((conflict) => element("li", {}, conflict)));

    if (this.#area.value !== session.text) this.#area.value = session.text;
    this.#area.readOnly = session.isLocked;
    const spans = session.work.text === null ? (session.pickedDraft?.guessed ?? []) : moved(report, session.text);
    const completion = element("span", { id: "completion" }, this.#completion);
    byId("backdrop").replaceChildren(...marked(session.text, spans), completion, "\n");
    byId("backdrop").scrollTop = this.#area.scrollTop;
    byId("editor-hint").replaceChildren(...this.#hint(spans));
  }

  #hint(spans) {
    if (this.#completion) return [element("kbd", {}, "Tab"), " accepts the grey words"];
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
    const isAtEnd = () => document.activeElement === this.#area && this.#area.selectionStart === work.text?.length;
    if (!isAtEnd()) return;
    const { text } = await post(`/cases/${session.sheet.ref}/completion`, work).catch(() => ({ text: "" }));
    if (session === this.session && session.work === work && isAtEnd()) this.#offer(text);
  }

  #offer(completion) {
    if (completion === this.#completion) return;
    this.#completion = completion;
    this.render();
  }

  #key(event) {
    if (event.key === "Tab" && !event.shiftKey && this.#completion) {
      event.preventDefault();
      document.execCommand("insertText", false, this.#completion); // unlike setRangeText, Ctrl+Z takes it back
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
