// The drafts to pick from. All but the one in the report show only the sentences in which they differ from it.

import { button, byId, element, marked } from "../dom.js";
import { sentencesOf } from "./sentences.js";

export function renderDrafts(session) {
  const buttons = session.sheet.suggestions.drafts.map((draft, at) => {
    const own = sentencesOf(draft.text).filter(({ text }) => !session.text.includes(text));
    const differs = own.length > 0 && own.length < sentencesOf(draft.text).length;
    const words = differs
      ? `… ${own.map(({ text }) => text).join(" ")}`
      : marked(draft.text, { guessed: [...draft.guessed, ...draft.unapproved] });
    const note = draft.unapproved.length > 0 && element("small", { class: "dim" }, "unapproved wording");
    const picked = session.work.text === null && draft === session.pickedDraft;
    const attributes = { class: "draft", title: draft.text, "aria-pressed": picked, tabindex: -1 };
    return button([element("kbd", {}, at + 1), element("span", {}, words), note], () => session.pick(at), attributes);
  });
  const none = "Nothing is sure enough to write yet. Give findings, call the rest normal, or type.";
  byId("drafts").replaceChildren(...(buttons.length ? buttons : [element("p", { class: "dim" }, none)]));
}
