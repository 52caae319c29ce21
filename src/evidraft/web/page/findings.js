// The line of findings in the reviewer's own words, what was understood, and "rest normal".

import { byId, element } from "./dom.js";

export class Findings {
  #line = byId("say");
  #session;

  constructor() {
    this.#line.addEventListener("change", () => this.commit());
    this.#line.addEventListener("input", () => (byId("say-problem").textContent = ""));
    this.#line.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) this.#line.blur();
    });
  }

  open(session) {
    this.#session = session;
    this.#line.value = session.work.say;
    this.shown = session.work.say;
    byId("say-problem").textContent = "";
  }

  focus() {
    this.#line.focus();
  }

  /** Whether the line holds words that the server has not taken. */
  get isPending() {
    return this.#line.value.trim() !== this.#session.sheet.work.say;
  }

  commit() {
    const say = this.#line.value.trim();
    if (say === this.#session.work.say) return;
    this.shown = say;
    this.#session.say(say);
  }

  /** The line keeps the words that were refused, so that they can be put right. */
  refuse(message) {
    this.shown = this.#session.sheet.work.say;
    byId("say-problem").textContent = message;
    this.focus();
  }

  render() {
    const { work, sheet, isLocked } = this.#session;
    if (work.say !== this.shown) this.#line.value = this.shown = work.say; // after an undo
    this.#line.readOnly = isLocked;
    byId("rest-normal").ariaPressed = work.rest_normal;
    byId("findings").replaceChildren(...sheet.suggestions.findings.map(row));
  }
}

function row({ keyword, status, side, site, size, grade, descriptors, change, remark }) {
  const attributes = [status !== "present" && status, side, site, size, grade, ...descriptors, change].filter(Boolean);
  return element("li", { class: status }, element("b", {}, keyword), attributes.join(", "), remark && element("q", {}, remark));
}
