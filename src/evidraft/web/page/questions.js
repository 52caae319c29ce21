// The list of questions and answers.

import { byId, element, meter, percent } from "./dom.js";

const ROUND = 8;
const REPLIES = { yes: ["", "Y", "es"], no: ["", "N", "o"], unsure: ["Can’t ", "t", "ell"] };
// One qualifier of each kind holds at a time.
export const QUALIFIERS = [
  { l: "left", r: "right", b: "bilateral" },
  { m: "mild", o: "moderate", v: "severe", s: "small", x: "large" },
  { p: "possible" },
];

export class Questions {
  #rows;
  #cursor = 0;
  #lastYes = null;

  /** `onFocus` is called with the keyword under the cursor. */
  constructor(session, onFocus) {
    Object.assign(this, { session, onFocus });
    this.#rows = [...new Set(session.work.answers.map((answer) => answer.keyword))];
    this.wanted = Math.max(ROUND, this.#rows.length);
    this.#cursor = this.#rows.length;
  }

  get current() {
    return this.#rows[this.#cursor];
  }

  move(step) {
    this.#cursor = Math.max(0, Math.min(this.#rows.length - 1, this.#cursor + step));
    this.#lastYes = null;
    this.render();
  }

  askMore() {
    this.#cursor = this.#rows.length;
    this.wanted += ROUND;
    this.render();
  }

  /** Puts any keyword under the cursor. */
  show(keyword) {
    if (!this.#rows.includes(keyword)) this.wanted = Math.max(this.wanted, this.#rows.push(keyword));
    this.#cursor = this.#rows.indexOf(keyword);
    this.#lastYes = null;
    this.render();
  }

  /** The cursor goes on to the next open question. A qualifier's key still applies to the yes before it. */
  reply(reply, keyword = this.current) {
    if (!keyword || this.session.isLocked) return;
    const isOpen = (row) => row !== keyword && !this.session.answerTo(row);
    const at = this.#rows.indexOf(keyword);
    const next = [...this.#rows.slice(at), ...this.#rows].find(isOpen);
    this.#cursor = reply && next ? this.#rows.indexOf(next) : at;
    this.#lastYes = reply === "yes" ? keyword : null;
    this.session.answer(keyword, reply, reply === "yes" ? this.session.answerTo(keyword)?.qualifiers : []);
  }

  qualify(key) {
    const answer = this.#qualifiable();
    if (!answer) return;
    const kind = QUALIFIERS.find((own) => key in own);
    const others = answer.qualifiers.filter((word) => !Object.values(kind).includes(word));
    this.session.answer(answer.keyword, "yes", answer.qualifiers.includes(kind[key]) ? others : [...others, kind[key]]);
  }

  render() {
    this.#refill();
    const answered = this.#rows.filter((row) => this.session.answerTo(row)).length;
    byId("asked").textContent = this.#rows.length ? `${answered} of ${this.#rows.length} answered` : "";
    byId("more").disabled = this.session.sheet.suggestions.questions.every((name) => this.#rows.includes(name));
    byId("questions").replaceChildren(...this.#rows.map((keyword, at) => this.#row(keyword, at)));
    byId("questions").children[this.#cursor]?.scrollIntoView({ block: "nearest" });
    byId("qualifiers").replaceChildren(...this.#qualifierBar());
    byId("assumed").replaceChildren(...this.#assumed());
    this.onFocus(this.current);
  }

  /** Answers keep their places, and so does the question being read: a quick key must not answer another. */
  #refill() {
    const { session } = this;
    const isRuledOut = (keyword) =>
      session.lineOf(keyword)?.excludes.some((rival) => session.answerTo(rival)?.reply === "yes");
    const isSaid = (row) => session.sheet.suggestions.findings.some((finding) => finding.keyword === row);
    const stays = (row, at) => session.answerTo(row) || (at === this.#cursor && !isRuledOut(row) && !isSaid(row));
    const kept = this.#rows.map((row, at) => (stays(row, at) ? row : null));
    const answered = new Set(session.work.answers.map((answer) => answer.keyword));
    const missing = [...answered].filter((name) => !kept.includes(name));
    const asked = session.sheet.suggestions.questions.filter((name) => !session.answerTo(name) && !isRuledOut(name));
    const fresh = [...missing, ...asked.filter((name) => !kept.includes(name))];
    const current = kept[this.#cursor];
    const length = Math.max(this.wanted, kept.filter(Boolean).length + missing.length);
    this.#rows = Array.from({ length }, (_, at) => kept[at] ?? fresh.shift()).filter(Boolean);
    this.#cursor = current ? this.#rows.indexOf(current) : Math.max(0, Math.min(this.#cursor, this.#rows.length - 1));
  }

  #qualifiable() {
    const answer = this.session.answerTo(this.#lastYes ?? this.current);
    const role = this.session.lineOf(answer?.keyword)?.role ?? "finding"; // a keyword that was added a moment ago
    return answer?.reply === "yes" && ["finding", "anatomy"].includes(role) ? answer : null;
  }

  #row(keyword, at) {
    const answer = this.session.answerTo(keyword);
    const line = answer ? null : this.session.lineOf(keyword);
    const buttons = Object.entries(REPLIES).map(([reply, [before, key, after]]) => {
      const onclick = (event) => {
        event.stopPropagation();
        this.reply(answer?.reply === reply ? null : reply, keyword);
      };
      const attributes = { "aria-pressed": answer?.reply === reply, tabindex: -1, onclick };
      return element("button", attributes, before, element("u", {}, key), after);
    });
    const current = at === this.#cursor ? "true" : null;
    return element(
      "li",
      { class: `question ${answer?.reply ?? ""}`, "aria-current": current, onclick: () => this.#choose(keyword) },
      element("span", { class: "name", title: keyword }, keyword, element("i", {}, answer?.qualifiers.join(", "))),
      element("span", { class: "why" }, line?.doubt),
      meter(line?.probability),
      element("span", { class: "chance" }, percent(line?.probability)),
      element("span", { class: "replies" }, buttons),
    );
  }

  #choose(keyword) {
    this.show(keyword);
    this.onFocus(keyword, true);
  }

  #qualifierBar() {
    const answer = this.#qualifiable();
    if (!this.#rows.length) return ["There is no keyword to ask about. Press / to add one, or just type the report."];
    if (!answer) return ["Answer with y, n or t. After a yes, one more key gives a side, a grade or “possible”."];
    const buttons = QUALIFIERS.flatMap(Object.entries).map(([key, word]) => {
      const attributes = { "aria-pressed": answer.qualifiers.includes(word), onclick: () => this.qualify(key) };
      const [before, after] = word.includes(key) ? word.split(new RegExp(`${key}(.*)`)) : [`${word} `, ""];
      return element("button", { ...attributes, tabindex: -1 }, before, element("u", {}, key), after);
    });
    return [element("span", {}, answer.keyword), ...buttons];
  }

  /** What holds without being asked: the model's guesses, and what the image's header says. */
  #assumed() {
    const holds = (line) => ["predicted", "confirmed"].includes(line.state) && !this.#rows.includes(line.name);
    const chips = this.session.sheet.suggestions.keywords.filter(holds).map(({ name, state, probability }) => {
      const label = `${name} ${state === "predicted" ? percent(probability) : "✓"}`;
      return element("button", { class: state, tabindex: -1, onclick: () => this.#choose(name) }, label);
    });
    return chips.length ? ["Not asked:", ...chips] : [];
  }
}
