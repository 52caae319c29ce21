// Building the page. A string is always a text node, so nobody's words are ever read as markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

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
  node.append(...children.flat().filter((child) => child != null && child !== false));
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

/** A text as nodes, with the spans marked. The server counts code points, where JavaScript counts UTF-16 units. */
export function marked(text, spans) {
  const characters = [...text];
  const nodes = [];
  let at = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (end <= at) continue;
    const from = Math.max(start, at);
    nodes.push(characters.slice(at, from).join(""), element("mark", {}, characters.slice(from, end).join("")));
    at = end;
  }
  return [...nodes, characters.slice(at).join("")];
}

let toastTimer;
export function toast(message, bad = false) {
  Object.assign(byId("toast"), { textContent: message, className: bad ? "bad" : "", hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), bad ? 8000 : 3000);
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
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
