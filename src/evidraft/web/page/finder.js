// Finding a keyword by typing, or adding one.

import { post } from "./api.js";
import { byId, element, percent } from "./dom.js";

const SHOWN = 8;
const GROUPS = ["finding", "anatomy", "region", "modality", "plane", "technique"];

/** Resolves to { name, shifted }, or to null if the reviewer leaves. */
export function findKeyword(keywords, hint) {
  const [dialog, input, list] = ["finder", "finder-text", "finder-list"].map(byId);
  const { promise, resolve } = Promise.withResolvers();
  let options = [];
  let cursor = 0;

  function choose({ name, newGroup }, shifted) {
    const named = newGroup ? post("/keywords", { name, group: newGroup }) : Promise.resolve({ name });
    resolve(named.then((keyword) => ({ name: keyword.name, shifted })));
    dialog.close();
  }

  function render() {
    const rows = options.map((option, at) => {
      const label = option.newGroup ? `Add “${option.name}”` : option.name;
      const note = option.newGroup ?? `${option.role ?? option.group} ${percent(option.probability)}`;
      const attributes = {
        role: "option",
        "aria-selected": at === cursor,
        onclick: (event) => choose(option, event.shiftKey),
      };
      return element("li", attributes, label, element("span", { class: "dim" }, note));
    });
    list.replaceChildren(...rows);
  }

  input.oninput = () => {
    options = matching(keywords, input.value.trim());
    cursor = 0;
    render();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) cursor = (cursor + step + options.length) % options.length;
    else if (event.key === "Enter" && options[cursor]) choose(options[cursor], event.shiftKey);
    else return;
    event.preventDefault();
    event.stopPropagation();
    render();
  };
  dialog.onclose = () => dialog.open || resolve(null);
  byId("finder-hint").textContent = hint;
  input.value = "";
  input.oninput();
  dialog.showModal();
  return promise;
}

/** Whole names first, then beginnings, then any part. Synonyms count too. */
function matching(keywords, typed) {
  const plain = (text) => text.toLowerCase().replaceAll("-", " ");
  const wanted = plain(typed);
  const closeness = ({ name, synonyms }) =>
    Math.max(...[name, ...synonyms].map(plain).map((t) => (t === wanted) + t.startsWith(wanted) + t.includes(wanted)));
  const found = keywords
    .filter(closeness)
    .toSorted((a, b) => closeness(b) - closeness(a) || (b.probability ?? 0) - (a.probability ?? 0))
    .slice(0, SHOWN);
  const isNew = typed && !found.some((keyword) => closeness(keyword) === 3);
  const groups = found.length ? GROUPS.slice(0, 2) : GROUPS;
  return [...found, ...(isNew ? groups.map((newGroup) => ({ name: typed, newGroup })) : [])];
}
