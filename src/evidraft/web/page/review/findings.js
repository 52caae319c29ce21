// The list of findings, each with its details, and what can be said of the chosen one with a single key.

import { post } from "../api.js";
import { button, byId, element } from "../dom.js";
import { has, QUALIFIERS, sized, split, toggled, withAnswer } from "./answers.js";

export const USUAL_KEYS = ["5", "6", "7", "8", "9"];

export class Findings {
  #session;
  #usual = new Map(); // by keyword
  #chosen = -1; // its place among the answers

  constructor() {
    byId("remarks").onchange = ({ target }) => this.#commit(target, { say: target.value.trim() });
    byId("findings").onchange = ({ target }) => {
      const at = Number(target.closest("li").dataset.at);
      this.#commit(target, { answers: this.#with(at, split(target.value)) });
    };
    for (const id of ["remarks", "findings"]) byId(id).addEventListener("keydown", (event) => this.#key(event));
  }

  open(session) {
    this.#session = session;
    this.#chosen = session.work.answers.length - 1;
    this.#usual.clear();
    byId("findings").replaceChildren();
  }

  get current() {
    return this.#session.work.answers[this.#place];
  }

  /** A confirmed finding becomes the chosen one. */
  give(given, more = {}) {
    const session = this.#session;
    const added = (answers, answer) => withAnswer(answers, answer, session.lineOf(answer.keyword)?.excludes);
    const answers = given.reduce(added, session.work.answers);
    const chosen = given.findLast((answer) => this.isFinding(answer)) ?? this.current;
    this.#chosen = answers.indexOf(chosen);
    session.change({ answers, ...more });
  }

  chooseOf(keyword) {
    const { answers } = this.#session.work;
    this.#chosen = this.#places.findLast((at) => answers[at].keyword === keyword) ?? this.#chosen;
    this.#session.onChange();
  }

  isFinding({ keyword, reply }) {
    const role = this.#session.lineOf(keyword)?.role ?? "finding"; // a keyword that was added a moment ago
    return reply === "yes" && ["finding", "anatomy"].includes(role);
  }

  toggle(word) {
    if (word) this.#qualify((qualifiers) => toggled(qualifiers, word));
  }

  toggleUsual(key) {
    this.toggle(this.#offered()[USUAL_KEYS.indexOf(key)]);
  }

  setSize(size) {
    this.#qualify((qualifiers) => sized(qualifiers, size));
  }

  remove(at = this.#place) {
    if (at >= 0) this.#session.change({ answers: this.#session.work.answers.toSpliced(at, 1) });
  }

  edit() {
    const field = byId("findings").querySelector("[aria-current] textarea");
    if (!field) return;
    field.focus();
    if (field.value) field.value += ", ";
  }

  render() {
    const { work, isOpen } = this.#session;
    const list = byId("findings");
    const places = this.#places;
    while (list.children.length > places.length) list.lastChild.remove();
    while (list.children.length < places.length) list.append(this.#row());
    for (const [row, at] of places.entries()) this.#fill(list.children[row], at);
    byId("no-findings").hidden = places.length > 0;
    byId("remarks-row").hidden = !work.say && document.activeElement !== byId("remarks");
    show(byId("remarks"), work.say, isOpen);
    byId("rest-normal").ariaPressed = work.rest_normal;
    byId("qualifiers").replaceChildren(...this.#keys());
    byId("usual").replaceChildren(...this.#offered().map((word, at) => this.#chip(word, USUAL_KEYS[at])));
  }

  get #places() {
    return this.#session.work.answers.flatMap((answer, at) => (this.isFinding(answer) ? [at] : []));
  }

  get #place() {
    const places = this.#places;
    return places.includes(this.#chosen) ? this.#chosen : (places.at(-1) ?? -1);
  }

  #with(at, qualifiers) {
    const { answers } = this.#session.work;
    return answers.with(at, { ...answers[at], qualifiers });
  }

  #qualify(change) {
    if (this.current) this.#session.change({ answers: this.#with(this.#place, change(this.current.qualifiers)) });
  }

  /** Words that the server refuses come back into their field, to be put right. */
  async #commit(field, changes) {
    const session = this.#session;
    const { value } = field;
    session.change(changes);
    if (!(await session.refusal()) || session !== this.#session) return;
    field.focus();
    document.execCommand("selectAll");
    document.execCommand("insertText", false, value);
  }

  #key(event) {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const fields = [...byId("findings").querySelectorAll("textarea")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (target.tagName !== "TEXTAREA" || ctrlKey || metaKey || altKey) return;
    if (key === "Enter") target.blur();
    else if (step) fields[fields.indexOf(target) + step]?.focus();
    else if (key === "Tab") this.#complete(target);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** Finishes the last detail as the archive has it. */
  #complete(field) {
    const begun = field.value
      .match(/[^,]*$/)[0]
      .trimStart()
      .toLowerCase();
    const word = begun && this.#usualOf(this.current?.keyword).find((usual) => usual.startsWith(begun));
    if (word) document.execCommand("insertText", false, `${word.slice(begun.length)}, `);
  }

  #row() {
    const choose = () => {
      this.#chosen = Number(row.dataset.at);
      this.#session.onChange();
    };
    const field = element("textarea", { rows: 1, maxlength: 800, spellcheck: false, onfocus: choose });
    const removing = { class: "quiet", tabindex: -1, "aria-label": "Remove" };
    const remove = button("×", () => this.remove(Number(row.dataset.at)), removing);
    const row = element("li", {}, element("b", { onclick: choose }), remove, field, element("small"));
    return row;
  }

  #fill(row, at) {
    const { work, sheet, isOpen } = this.#session;
    const { keyword, qualifiers } = work.answers[at];
    const [name, , field, note] = row.children;
    const isOwn = (own) => own.keyword === keyword && qualifiers.some((word) => own.remark?.includes(word));
    const remark = sheet.suggestions.findings.find(isOwn)?.remark;
    Object.assign(row, { ariaCurrent: at === this.#place ? "true" : null }).dataset.at = at;
    name.textContent = keyword;
    field.placeholder = at === this.#place ? "side, site, size…" : "";
    field.ariaLabel = `Details of ${keyword}`;
    show(field, qualifiers.join(", "), isOpen);
    note.textContent = remark ? `“${remark}” stays in your words.` : "";
  }

  #keys() {
    if (!this.current) return [];
    return QUALIFIERS.flatMap(Object.entries).map(([key, word]) => {
      const [before, after] = word.includes(key) ? word.split(new RegExp(`${key}(.*)`)) : [`${word} `, ""];
      return this.#chip(word, null, [before, element("u", {}, key), after]);
    });
  }

  #chip(word, key, label = [key && element("kbd", {}, key), word]) {
    const attributes = { "aria-pressed": has(this.current.qualifiers, word), tabindex: -1 };
    return button(label, () => this.toggle(word), attributes);
  }

  #offered() {
    const keyed = QUALIFIERS.flatMap(Object.values);
    return this.#usualOf(this.current?.keyword).filter((word) => !keyed.includes(word));
  }

  #usualOf(keyword) {
    if (keyword && !this.#usual.has(keyword)) {
      this.#usual.set(keyword, []);
      this.#fetchUsual(keyword);
    }
    return this.#usual.get(keyword) ?? [];
  }

  async #fetchUsual(keyword) {
    const session = this.#session;
    await session.flush(); // the draft comes first
    this.#usual.set(keyword, await post("/keywords/usual", { keyword }).catch(() => []));
    session.onChange();
  }
}

function show(field, value, isOpen) {
  if (document.activeElement !== field) field.value = value;
  field.readOnly = !isOpen;
}
