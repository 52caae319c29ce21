// Whose study it is, and what helps to judge it: earlier studies, the report's history, and similar cases.

import { button, byId, day, element, thumbnail, when } from "../dom.js";

const TITLES = { priors: "Earlier studies", history: "History", similar: "Similar cases" };

export class Context {
  #rows = {};
  #tab = null;

  open({ id, patient, date, description, indication, comparison, priors, history }) {
    byId("patient").textContent = patient;
    byId("study").textContent = [date && day(date), description].filter(Boolean).join(" · ");
    Object.assign(byId("case-id"), { textContent: id, title: id, hidden: id === patient });
    const asked = Object.entries({ Indication: indication, Comparison: comparison }).filter(([, text]) => text);
    byId("indication").replaceChildren(
      ...asked.map(([name, text]) => element("span", {}, element("i", {}, name), text)),
    );
    this.#rows = { priors: priors.map(priorRow), history: history.map(historyRow).reverse(), similar: [] };
    this.#tab = this.#tabs[0] ?? "similar";
    this.#render();
  }

  showSimilar(similar, keyword) {
    this.#rows.similar = similar.map(({ ref, caption, has_keyword: has }) => {
      const attributes = { href: `#review/${ref}`, class: has ? "has" : null, title: caption, tabindex: -1 };
      return element(
        "a",
        attributes,
        thumbnail(ref, 128),
        element("span", {}, has && element("b", {}, keyword), caption),
      );
    });
    this.#render();
  }

  nextTab() {
    const tabs = this.#tabs;
    this.#choose(tabs[(tabs.indexOf(this.#tab) + 1) % tabs.length] ?? this.#tab);
  }

  get #tabs() {
    return Object.keys(TITLES).filter((name) => this.#rows[name].length);
  }

  #choose(tab) {
    this.#tab = tab;
    this.#render();
  }

  #render() {
    const tabs = this.#tabs.map((name) => {
      const attributes = { class: "quiet", "aria-pressed": name === this.#tab, tabindex: -1 };
      return button(`${TITLES[name]} ${this.#rows[name].length}`, () => this.#choose(name), attributes);
    });
    byId("context-tabs").replaceChildren(...tabs, ...(tabs.length > 1 ? [element("kbd", {}, "c")] : []));
    const [list, rows] = [byId("context-rows"), this.#rows[this.#tab]];
    if (list.firstChild !== rows[0]) list.replaceChildren(...rows);
    list.className = this.#tab;
  }
}

export const signedBy = ({ reviewer, signed }) => `${reviewer ? `Signed by ${reviewer}` : "Imported"}, ${when(signed)}`;

function priorRow({ ref, date, description, report }) {
  const title = [date ? day(date) : "No date", description].filter(Boolean).join(" · ");
  return element("p", {}, element("a", { href: `#review/${ref}` }, title), report ?? "Not reported yet.");
}

function historyRow(signature) {
  return element("p", {}, element("b", {}, signedBy(signature)), signature.text);
}
