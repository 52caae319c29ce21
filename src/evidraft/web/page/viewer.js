// The image: zoom, pan, window/level, invert, and where the model looked.

import { byId, element, thumbnail } from "./dom.js";
import { heatMap, loadPixels, windowed } from "./pixels.js";

const DRAG_PER_WIDTH = 300; // pixels of drag that move the level by one window width

export class Viewer {
  #canvas = byId("picture");
  #pixels = null;
  #toned = null;
  #attention = [];
  #loading = null;
  #frame;
  modes = { window: false, invert: false, look: false };

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    this.#canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#canvas.addEventListener("dblclick", () => this.reset());
    this.#canvas.addEventListener("pointerdown", (event) => this.#canvas.setPointerCapture(event.pointerId));
    this.#canvas.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (buttons) this.drag(movementX, movementY, buttons === 2 || this.modes.window);
    });
    this.#canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { clientWidth, clientHeight } = this.#canvas;
      this.zoomBy(1.15 ** -Math.sign(event.deltaY), event.offsetX - clientWidth / 2, event.offsetY - clientHeight / 2);
    });
  }

  open({ ref, views }) {
    Object.assign(this, { ref, views, view: 0 });
    this.#attention = [];
    this.toggle("look", false); // each case is first seen with nothing over it
    const choices = Array.from({ length: views > 1 ? views : 0 }, (_, view) => {
      const attributes = { "aria-label": `View ${view + 1}`, onclick: () => this.#show(view) };
      return element("button", attributes, thumbnail(ref, 128, view));
    });
    byId("views").replaceChildren(...choices);
    return this.#show(0);
  }

  step(by) {
    if (this.views > 1) this.#show((this.view + by + this.views) % this.views);
  }

  toggle(mode, on = !this.modes[mode]) {
    this.modes[mode] = on;
    byId(`tool-${mode}`).setAttribute("aria-pressed", on);
    this.#canvas.classList.toggle("windowing", this.modes.window);
    if (mode === "invert") this.#toned = null;
    this.#draw();
  }

  attend(grids) {
    this.#attention = grids.map(heatMap);
    this.#draw();
  }

  reset() {
    Object.assign(this, { zoom: 1, x: 0, y: 0, window: this.#pixels?.window });
    this.toggle("invert", false);
  }

  /** About a point, measured from the centre. */
  zoomBy(factor, x = 0, y = 0) {
    const change = Math.max(0.25, Math.min(40, this.zoom * factor)) / this.zoom;
    Object.assign(this, { zoom: this.zoom * change, x: x + (this.x - x) * change, y: y + (this.y - y) * change });
    this.#draw();
  }

  drag(x, y, windowing = this.modes.window) {
    if (!this.#pixels) return;
    if (windowing) {
      const { center, width } = this.window;
      this.window = { center: center + (y * width) / DRAG_PER_WIDTH, width: width * Math.exp(x / DRAG_PER_WIDTH) };
      this.#toned = null;
    } else Object.assign(this, { x: this.x + x, y: this.y + y });
    this.#draw();
  }

  /** The last image goes at once: one patient's picture must never stand beside another's report. */
  async #show(view) {
    this.view = view;
    [...byId("views").children].forEach((button, at) => button.setAttribute("aria-pressed", at === view));
    this.#pixels = null;
    this.#paint();
    byId("no-picture").hidden = true;
    const loading = (this.#loading = this.views
      ? loadPixels(this.ref, view)
      : Promise.reject(new Error("This case has no image.")));
    const found = await loading.catch((error) => error);
    if (loading !== this.#loading) return;
    if (found instanceof Error) Object.assign(byId("no-picture"), { textContent: found.message, hidden: false });
    else this.#pixels = found;
    this.reset();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    const { clientWidth, clientHeight } = this.#canvas;
    Object.assign(this.#canvas, { width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio });
    byId("readout").textContent = "";
    if (!this.#pixels) return;
    const { columns, rows } = this.#pixels;
    const scale = this.zoom * Math.min(clientWidth / columns, clientHeight / rows);
    const [width, height] = [columns * scale, rows * scale];
    const place = [(clientWidth - width) / 2 + this.x, (clientHeight - height) / 2 + this.y, width, height];
    const context = this.#canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingQuality = "high";
    context.drawImage((this.#toned ??= windowed(this.#pixels, this.window, this.modes.invert)), ...place);
    if (this.modes.look && this.#attention[this.view]) context.drawImage(this.#attention[this.view], ...place);
    const figure = (value) => (this.window.width < 20 ? value.toPrecision(3) : Math.round(value));
    const window = `W ${figure(this.window.width)}  L ${figure(this.window.center)}`;
    byId("readout").textContent = `${window} · ${Math.round(100 * this.zoom)}%`;
  }
}
