// The list of keys, and how a key press is named.

import { byId, element } from "./dom.js";

const KEYS = {
  Findings: [
    ["f", "Give findings in your own words"],
    [".", "Rest normal"],
    ["y n t", "Yes, no, can’t tell"],
    ["↑ ↓", "Choose a question"],
    ["Backspace", "Take its answer back"],
    ["a", "Ask more questions"],
    ["/", "Find or add a keyword"],
    ["l r b", "Left, right, bilateral"],
    ["m o v", "Mild, moderate, severe"],
    ["s x p", "Small, large, possible"],
    ["5 6 7 8 9", "What the archive usually says of it"],
    ["d", "Edit the finding’s details"],
    ["Delete", "Remove the finding"],
  ],
  Report: [
    ["1 2 3", "Pick a draft"],
    ["4", "Take the pretrained writer’s draft"],
    ["e Esc", "Enter and leave the report"],
    ["Tab →", "Accept a completion, or its next word"],
    ["Alt+↑ Alt+↓", "Select a sentence"],
    ["Alt+Enter", "Reword or drop it"],
    ["u", "Undo"],
    ["Ctrl+Enter", "Sign"],
    ["k", "Skip the case"],
    ["z", "Amend the report just signed"],
  ],
  Image: [
    ["← →", "Previous and next slice or view"],
    ["PageUp PageDown", "Previous and next series"],
    ["+ - 0", "Zoom in, zoom out, reset"],
    ["Shift+arrows", "Pan, as dragging does"],
    ["w", "Window/level instead of panning"],
    ["j", "Next CT preset"],
    ["i", "Invert"],
    ["q", "Ruler"],
    ["Enter", "Take its length as the finding’s size"],
    ["h", "Show where the model looked"],
    ["c", "Earlier studies, history, similar cases"],
  ],
  Views: [["g", "Then r, w, c, o or p: go to that view"]],
};

/** A letter's case follows Shift alone, whatever Caps Lock says. */
export function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const own = key.length > 1 ? key : shiftKey ? key.toUpperCase() : key.toLowerCase();
  if (ctrlKey || metaKey) return `Ctrl+${own}`;
  if (altKey) return `Alt+${own}`;
  return shiftKey && key.startsWith("Arrow") ? `Shift+${own}` : own;
}

export const showKeys = () => byId("keys").showModal();

byId("show-keys").onclick = showKeys;
byId("keys").onclick = () => byId("keys").close();
for (const [title, rows] of Object.entries(KEYS)) {
  const lines = rows.map(([keys, meaning]) => {
    const caps = keys.split(" ").map((key) => element("kbd", {}, key));
    return element("div", {}, element("dt", {}, caps), element("dd", {}, meaning));
  });
  byId("key-list").append(element("section", {}, element("h2", {}, title), element("dl", {}, lines)));
}
