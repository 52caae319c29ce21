// The line of findings in the reviewer's own words. It shows what it understands, and Enter puts that in the list.

import { post } from "../api.js";
import { byId, element, kept } from "../dom.js";

const PAUSE = 150; // ms

export class Line {
  #field = byId("say");
  #findings;
  #session;
  #timer;
  #entering = null;

  constructor(findings) {
    this.#findings = findings;
    this.#field.addEventListener("input", () => {
      this.#set(this.#field.value);
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#preview(), PAUSE);
    });
    this.#field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.stopPropagation();
      this.#field.blur();
      this.enter();
    });
  }

  open(session) {
    this.#session = session;
    this.#field.value = kept.get(`${session.route}/line`) ?? "";
    byId("understood").replaceChildren();
  }

  focus() {
    this.#field.focus();
  }

  render() {
    this.#field.readOnly = !this.#session.isOpen;
  }

  /** Resolves to whether the line is empty. Words that are refused stay in it, to be put right. */
  enter() {
    this.#entering ??= this.#enter().finally(() => {
      this.#entering = null;
    });
    return this.#entering;
  }

  async #enter() {
    const session = this.#session;
    const line = this.#field.value.trim();
    if (!line) return true;
    clearTimeout(this.#timer);
    this.#field.value = "";
    const entered = await post("/line", { say: line }).catch((refusal) => refusal);
    if (session !== this.#session) return false;
    this.#set(this.#field.value);
    byId("understood").replaceChildren();
    if (entered instanceof Error) return this.#giveBack(line, entered.message);
    const say = [session.work.say, entered.say].filter(Boolean).join("; ");
    this.#findings.give(entered.answers, { say, rest_normal: session.work.rest_normal || entered.rest_normal });
    const refusal = await session.refusal();
    return refusal && session === this.#session ? this.#giveBack(line, refusal.message) : true;
  }

  /** Words that are not entered yet wait in the tab for their case. */
  #set(line) {
    if (this.#field.value !== line) this.#field.value = line;
    if (line) kept.set(`${this.#session.route}/line`, line);
    else kept.drop(`${this.#session.route}/line`);
  }

  #giveBack(line, message) {
    this.#set([line, this.#field.value].filter(Boolean).join("; "));
    byId("understood").replaceChildren(element("li", { class: "problem" }, message));
    this.focus();
    return false;
  }

  async #preview() {
    const say = this.#field.value;
    const entered = await post("/line", { say }).catch((refusal) => refusal);
    if (say !== this.#field.value) return;
    if (entered instanceof Error)
      return byId("understood").replaceChildren(element("li", { class: "dim" }, entered.message));
    const rest = [!entered.findings.length && entered.say, entered.rest_normal && "rest normal"].filter(Boolean);
    byId("understood").replaceChildren(...entered.findings.map(row), ...rest.map((text) => element("li", {}, text)));
  }
}

function row({ keyword, status, side, site, size, grade, descriptors, change, remark }) {
  const attributes = [status !== "present" && status, side, site, size, grade, ...descriptors, change].filter(Boolean);
  const own = remark && element("q", {}, remark);
  return element("li", { class: status }, element("b", {}, keyword), attributes.join(", "), own);
}
