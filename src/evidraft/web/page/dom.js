// Building the page. A string is always a text node, so nobody's words are ever read as markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
/** Never 0% or 100%, which no model knows. */
export function chance(probability) {
  if (probability == null) return "";
  return probability < 0.01 ? "<1%" : probability > 0.99 ? ">99%" : percent(probability);
}
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const day = (date) => new Date(date).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));

export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function meter(share) {
  const level = element("span");
  level.style.width = percent(share ?? 0);
  return element("div", { class: share == null ? null : "meter" }, level);
}

export function thumbnail(ref, size, view = 0) {
  const source = `/api/cases/${ref}/views/${view}?size=${size}`;
  return element("img", {
    loading: "lazy",
    src: source,
    alt: "",
    onerror: (event) => event.target.removeAttribute("src"),
  });
}

export function button(label, onclick, attributes = {}) {
  return element("button", { ...attributes, onclick }, label);
}

export function tableRow(cells, attributes = {}) {
  return element(
    "tr",
    attributes,
    cells.map((cell) => element("td", {}, cell)),
  );
}

/**
 * A text as nodes, with the spans of each kind marked; a later kind covers an earlier one.
 * Spans count code points, as the server does.
 */
export function marked(text, spansByKind) {
  const characters = [...text];
  const kinds = Array(characters.length);
  for (const [kind, spans] of Object.entries(spansByKind)) {
    for (const { start, end } of spans) kinds.fill(kind, Math.max(0, start), Math.max(0, end));
  }
  const nodes = [];
  for (let start = 0, end = 1; end <= characters.length; end++) {
    if (end < characters.length && kinds[end] === kinds[start]) continue;
    const words = characters.slice(start, end).join("");
    nodes.push(kinds[start] ? element("mark", { class: kinds[start] }, words) : words);
    start = end;
  }
  return nodes;
}

/** From the server's code points to JavaScript's UTF-16 units, and back. */
export const inUnits = (text, at) => [...text].slice(0, at).join("").length;
export const inPoints = (text, at) => [...text.slice(0, at)].length;

/** What outlasts a reload, and ends with the tab. */
export const kept = {
  get: (name) => JSON.parse(sessionStorage.getItem(name)),
  set: (name, value) => sessionStorage.setItem(name, JSON.stringify(value)),
  drop: (name) => sessionStorage.removeItem(name),
};

let toastTimer;
export function toast(message, bad = false) {
  Object.assign(byId("toast"), { textContent: message, className: bad ? "bad" : "", hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").toggleAttribute("hidden", true), bad ? 8000 : 3000);
}

/** Whether the reviewer agrees. The safe choice has the focus, so a repeated key does not agree. */
export function confirmed(title, reasons, action) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = title;
  byId("confirm-reasons").replaceChildren(...reasons.map((reason) => element("li", {}, reason)));
  byId("confirm-yes").textContent = action;
  byId("confirm-yes").onclick = () => dialog.close("yes");
  byId("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
