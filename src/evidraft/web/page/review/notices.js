// What the reviewer has to know of a case's state, in words.

import { button, byId, element } from "../dom.js";
import { signedBy } from "./context.js";

const STATES = {
  editing: "Saved",
  saving: "Saving…",
  signing: "Signing…",
  signed: "Signed",
  "read-only": "Read only",
  failed: "Not saved",
};

/** `actions` has `reopen` and `discard`. */
export function renderNotices(session, actions) {
  const { state, trouble, sheet, isAsSigned } = session;
  const word = isAsSigned && state === "editing" ? "Signed" : STATES[state];
  byId("saved").textContent = trouble ? "No answer yet" : word;
  const notices = [troubleOf(session, actions), othersWork(session), signedReport(session, actions), ...ofModel(sheet)];
  const rows = notices.filter(Boolean).map((notice) => element("p", {}, notice));
  // A button that is replaced between the press and the release of the mouse takes no click.
  if (rows.map((row) => row.textContent).join("") !== byId("notices").textContent)
    byId("notices").replaceChildren(...rows);
}

function troubleOf({ state, failure, trouble, isSaved }, { reopen }) {
  if (trouble && state === "signing") return `${trouble.message} The report may be signed already. Trying again…`;
  if (trouble) return `${trouble.message} Your work is kept in this tab. Trying again…`;
  if (!failure) return null;
  const cause = failure.status === 409 ? "This case was changed elsewhere." : `${failure.message}.`;
  return [
    cause,
    isSaved ? " " : " Your last change is not saved: copy what you need. ",
    button("Open it again", reopen),
  ];
}

function othersWork(session) {
  const { held_by: holder, begun_by: author, history } = session.sheet;
  if (session.state !== "read-only") return null;
  if (holder)
    return `${holder} is ${history.length ? "amending this report" : "reviewing this case"}. You can read it.`;
  const [what, action] = history.length
    ? ["began an amendment, which yours would replace. ", "Amend it myself"]
    : ["began this report, and has not signed it. ", "Take it over"];
  return [`${author} ${what}`, button(action, () => session.takeOver())];
}

function signedReport({ sheet, isAsSigned }, { discard }) {
  const latest = sheet.history.at(-1);
  if (!latest) return null;
  if (isAsSigned) return `${signedBy(latest)}. To amend it, edit it: this report stays in the history.`;
  return ["This amendment is not signed, and only you see it. ", button("Discard it", discard)];
}

function ofModel({ suggestions: { problem, unfamiliar, model } }) {
  return [
    problem,
    unfamiliar && !problem && "Unfamiliar image, unlike those the model learned from. Only your answers are drafted.",
    !model && "There is no model yet. Answer and type; it starts to learn after a few signed reports.",
  ];
}
