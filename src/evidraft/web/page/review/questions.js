// The list of questions and their answers.

import { button, byId, chance, element } from "../dom.js";

const ROUND = 8;
const REPLIES = { yes: ["", "Y", "es"], no: ["", "N", "o"], unsure: ["Can’t ", "t", "ell"] };

export class Questions {
  #session;
  #findings;
  #onFocus;
  #rows = [];
  #cursor = 0; // past the last row once all are answered, so that one key too many changes nothing
  #wanted = 0; // rows, once the reviewer has asked for more than are worth a key

  /** `onFocus` is called with the keyword under the cursor, and whether it was clicked. */
  constructor(session, findings, onFocus) {
    this.#session = session;
    this.#findings = findings;
    this.#onFocus = onFocus;
    this.#rows = this.#answeredElsewhere();
    this.#cursor = this.#rows.length;
  }

  get current() {
    return this.#rows[this.#cursor];
  }

  move(step) {
    this.#cursor = Math.max(0, Math.min(this.#rows.length - 1, this.#cursor + step));
    this.#findings.chooseOf(this.current);
  }

  askMore() {
    if (!this.current || this.#session.answerTo(this.current)) this.#cursor = this.#rows.length;
    this.#wanted = this.#rows.length + ROUND;
    this.render();
  }

  /** The cursor goes on to the next open question. A null reply takes the answer back. */
  reply(reply, keyword = reply ? this.current : (this.current ?? this.#rows.at(-1))) {
    if (!keyword || !this.#session.isOpen) return;
    const at = this.#rows.indexOf(keyword);
    const next = [...this.#rows.slice(at), ...this.#rows].find(
      (row) => row !== keyword && !this.#session.answerTo(row),
    );
    if (at >= 0) this.#cursor = !reply ? at : next ? this.#rows.indexOf(next) : this.#rows.length;
    if (at >= 0 && reply === this.#session.answerTo(keyword)?.reply) return this.render();
    this.#findings.give([{ keyword, reply, qualifiers: [] }]);
  }

  render() {
    this.#refill();
    const { keywords } = this.#session.sheet.suggestions;
    byId("more").disabled = !keywords.some(({ name }) => this.#isOpen(name) && !this.#rows.includes(name));
    byId("questions").replaceChildren(...this.#rows.map((keyword, at) => this.#row(keyword, at)));
    byId("questions").children[this.#cursor]?.scrollIntoView({ block: "nearest" });
    byId("why").textContent = this.#hint();
    byId("assumed").replaceChildren(...this.#assumed());
    this.#onFocus(this.current ?? this.#findings.current?.keyword);
  }

  #hint() {
    const line = this.#session.lineOf(this.current);
    if (!this.#session.sheet.suggestions.keywords.length) return "There is no keyword yet. Press / to add one.";
    if (!this.current) return "No question is left that is worth a key.";
    if (!line || this.#session.answerTo(this.current)) return "";
    if (["confirmed", "rejected"].includes(line.state)) return "Settled by the header or by another answer.";
    const isOverlooked = this.#session.sheet.suggestions.overlooked.includes(this.current);
    return `Asked because: ${isOverlooked ? "likely, and not in the draft" : line.doubt}.`;
  }

  /** The answers that the list of findings does not show. */
  #answeredElsewhere() {
    const others = this.#session.work.answers.filter((answer) => !this.#findings.isFinding(answer));
    return [...new Set(others.map((answer) => answer.keyword))];
  }

  #isOpen(keyword, line = this.#session.lineOf(keyword)) {
    const isRuledOut = line?.excludes.some((rival) => this.#session.answerTo(rival)?.reply === "yes");
    return Boolean(line) && !isRuledOut && !this.#session.answerTo(keyword);
  }

  #askable() {
    const { questions, worth_asking: worth, keywords } = this.#session.sheet.suggestions;
    if (!this.#wanted) return questions.slice(0, worth).filter((name) => this.#isOpen(name));
    const others = keywords.filter(
      (line) => ["predicted", "absent"].includes(line.state) && this.#isOpen(line.name, line),
    );
    const likeliest = others.sort((a, b) => (b.probability ?? 1) - (a.probability ?? 1)).map((line) => line.name);
    return [...new Set([...questions.filter((name) => this.#isOpen(name)), ...likeliest])];
  }

  /** Answers keep their places, and so does the question being read: a quick key must not answer another. */
  #refill() {
    const { current } = this;
    const isRead = (row) => row === current && this.#isOpen(row) && (this.#wanted || !this.#session.work.rest_normal);
    const kept = this.#rows.map((row) => (this.#session.answerTo(row) || isRead(row) ? row : null));
    const given = this.#answeredElsewhere().filter((name) => !kept.includes(name));
    const room = (this.#wanted || ROUND) - kept.filter(Boolean).length - given.length;
    const asked = this.#askable().filter((name) => !kept.includes(name));
    const overlooked = this.#session.sheet.suggestions.overlooked.filter((name) => this.#isOpen(name));
    const fresh = [...new Set([...asked.slice(0, Math.max(0, room)), ...overlooked])].filter(
      (name) => !kept.includes(name),
    );
    this.#rows = [...kept.map((row) => row ?? fresh.shift()), ...fresh, ...given].filter(Boolean);
    const open = this.#rows.find((row) => !this.#session.answerTo(row));
    const at = this.#rows.indexOf(kept.includes(current) ? current : open);
    this.#cursor = at < 0 ? this.#rows.length : at;
  }

  #row(keyword, at) {
    const answer = this.#session.answerTo(keyword);
    const buttons = Object.entries(REPLIES).map(([reply, [before, key, after]]) => {
      const onclick = (event) => {
        event.stopPropagation();
        this.reply(answer?.reply === reply ? null : reply, keyword);
      };
      const attributes = { "aria-pressed": answer?.reply === reply, tabindex: -1 };
      return button([before, element("u", {}, key), after], onclick, attributes);
    });
    const current = at === this.#cursor ? "true" : null;
    return element(
      "li",
      { class: `question ${answer?.reply ?? ""}`, "aria-current": current, onclick: () => this.#choose(keyword) },
      element("span", { class: "name" }, keyword),
      element("span", { class: "chance" }, !answer && chance(this.#session.lineOf(keyword)?.probability)),
      element("span", { class: "replies" }, buttons),
    );
  }

  #choose(keyword) {
    if (!this.#rows.includes(keyword)) this.#rows.push(keyword);
    this.#cursor = this.#rows.indexOf(keyword);
    this.#findings.chooseOf(keyword);
    this.#onFocus(keyword, true);
  }

  /** What the drafts state without an answer: the model's sure guesses, and what the image's header says. */
  #assumed() {
    const isAsked = (name) => this.#rows.includes(name) || this.#session.answerTo(name);
    const chips = this.#session.sheet.suggestions.written
      .filter((name) => !isAsked(name))
      .map((name) => {
        const { state, probability } = this.#session.lineOf(name);
        const label = `${name} ${state === "predicted" ? chance(probability) : "✓"}`;
        return button(label, () => this.#choose(name), { class: state, tabindex: -1 });
      });
    return chips.length ? ["Written unasked:", ...chips] : [];
  }
}
