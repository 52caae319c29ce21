// The user's say in how drafts are worded: the learned wordings, the usual reports and the keywords.

import { get, post, put } from "../api.js";
import { button, byId, confirmed, element, tableRow, toast } from "../dom.js";

const SHOWN = 200; // rows of a table; the filter reaches the others

let listed = { wordings: [], keywords: [] };

export async function enter() {
  await Promise.all([loadLists(), loadUsuals()]);
}

async function loadLists() {
  const [wordings, keywords] = await Promise.all(["/wordings", "/keywords"].map(get));
  listed = { wordings, keywords };
  render();
}

async function loadUsuals() {
  const usuals = await get("/usual-reports");
  const hasGeneral = usuals.some(({ kind }) => !kind.length);
  byId("usuals").replaceChildren(...[...usuals, ...(hasGeneral ? [] : [{ kind: [], text: "" }])].map(usualReport));
}

function render() {
  const wanted = byId("wording-filter").value.trim().toLowerCase();
  const matching = (rows, wordsOf) => rows.filter((row) => wordsOf(row).join(" ").toLowerCase().includes(wanted));
  const wordings = matching(listed.wordings, ({ keyword, phrase }) => [keyword, phrase]);
  const keywords = matching(listed.keywords, ({ name, synonyms }) => [name, ...synonyms]);
  byId("wordings").replaceChildren(...wordings.slice(0, SHOWN).map(wordingRow));
  byId("keywords").replaceChildren(...keywords.slice(0, SHOWN).map(keywordRow));
  byId("wording-more").hidden = Math.max(wordings.length, keywords.length) <= SHOWN;
}

const tag = (state) => state && element("span", { class: `tag ${state}` }, state);

async function decide(path, body, message) {
  await post(path, body);
  toast(message);
  await loadLists();
}

function wordingRow({ keyword, phrase, state, example }) {
  const action = (label, verb, done) => {
    return button(label, () => decide(`/wordings/${verb}`, { keyword, phrase }, `“${phrase}” is ${done}.`));
  };
  const actions = [
    state !== "approved" && action("Approve", "approve", "approved"),
    state !== "vetoed" && phrase !== keyword && action("Veto", "veto", "vetoed"),
  ];
  return tableRow([keyword, element("b", {}, phrase), element("span", { class: "dim" }, example), tag(state), actions]);
}

function keywordRow({ name, group, synonyms }) {
  const drop = (phrase) => decide("/keywords/drop-synonym", { keyword: name, phrase }, `“${phrase}” is dropped.`);
  const chips = synonyms.map((phrase) =>
    button(`${phrase} ×`, () => drop(phrase), { class: "quiet", title: "Drop it" }),
  );
  async function remove() {
    const reasons = ["It is no longer asked about, read, written or exported.", "Signed reports keep their text."];
    if (await confirmed(`Delete “${name}”?`, reasons, "Delete")) {
      await decide("/keywords/delete", { keyword: name }, `“${name}” is deleted.`);
    }
  }
  return tableRow([element("b", {}, name), group, chips, button("Delete", remove)]);
}

function usualReport({ kind, text, state }) {
  const title = kind.join(", ") || "Any study";
  const attributes = { maxlength: 20000, "aria-label": `Usual report: ${title}`, placeholder: "Your normal template" };
  const field = element("textarea", attributes, text);
  const action = (label, send, done) =>
    button(label, async () => {
      await send();
      toast(done);
      await Promise.all([loadUsuals(), loadLists()]);
    });
  const actions = [
    action(
      "Use this text",
      () => put("/usual-reports", { kind, text: field.value }),
      "Drafts now start from this text.",
    ),
    state &&
      state !== "vetoed" &&
      action("Veto", () => post("/usual-reports/veto", { kind }), "No routine line is written."),
    ["approved", "vetoed"].includes(state) &&
      action("Use the learned one", () => post("/usual-reports/reset", { kind }), "The learned report is used."),
  ];
  return element("section", {}, element("div", { class: "bar" }, element("b", {}, title), tag(state), actions), field);
}

export const actionFor = (key) => key === "/" && (() => byId("wording-filter").focus());

byId("wording-filter").oninput = render;
