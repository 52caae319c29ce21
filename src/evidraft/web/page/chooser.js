// A dialog that lists options, to choose one by keyboard or mouse.

import { byId, element } from "./dom.js";

/**
 * `optionsFor` gives the options for what is typed, each { label, note, isDoubtful }. The cursor never starts on a
 * doubtful one, so Enter alone does not take it. Resolves to the option with `shifted`, or to null.
 */
export function choose({ prompt, hint, optionsFor }) {
  const [dialog, input, list] = ["chooser", "chooser-text", "chooser-list"].map(byId);
  const { promise, resolve } = Promise.withResolvers();
  let options = [];
  let cursor = 0;

  function take(option, shifted) {
    resolve({ ...option, shifted });
    dialog.close();
  }

  function render() {
    const rows = options.map((option, at) => {
      const onclick = (event) => take(option, event.shiftKey);
      const attributes = { role: "option", "aria-selected": at === cursor, onclick };
      return element("li", attributes, option.label, element("span", { class: "dim" }, option.note));
    });
    list.replaceChildren(...rows);
    byId("chooser-hint").textContent = cursor < 0 ? "Nothing matches. Mend it, or choose with ↓." : hint;
  }

  input.oninput = () => {
    options = optionsFor(input.value.trim());
    cursor = options[0]?.isDoubtful ? -1 : 0;
    render();
  };
  input.onkeydown = (event) => {
    if (event.key === "ArrowDown") cursor = (cursor + 1) % options.length;
    else if (event.key === "ArrowUp") cursor = (cursor > 0 ? cursor : options.length) - 1;
    else if (event.key !== "Enter") return;
    else if (options[cursor]) take(options[cursor], event.shiftKey);
    event.preventDefault();
    event.stopPropagation();
    render();
  };
  dialog.onclose = () => dialog.open || resolve(null);
  Object.assign(input, { value: "", placeholder: prompt, ariaLabel: prompt });
  input.oninput();
  dialog.showModal();
  return promise;
}
