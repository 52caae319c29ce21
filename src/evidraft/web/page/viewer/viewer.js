// The images: scrolling, zoom, pan, window/level, measuring, and where the model looked.

import { button, byId, element, thumbnail } from "../dom.js";
import { heatMap, windowed } from "./pixels.js";
import { Ruler } from "./ruler.js";
import { Slices } from "./slices.js";

const DRAG_PER_WIDTH = 300; // pixels of drag that move the level by one window width
const NUDGE = 30; // pixels of drag that a key stands for
const WHEEL_PER_SLICE = 40; // a trackpad sends many small steps
// Width and level, in Hounsfield units.
const PRESETS = [
  { name: "Brain", width: 80, center: 40 },
  { name: "Subdural", width: 200, center: 75 },
  { name: "Soft tissue", width: 400, center: 40 },
  { name: "Liver", width: 150, center: 60 },
  { name: "Lung", width: 1500, center: -600 },
  { name: "Bone", width: 2000, center: 500 },
];

const unchanged = () => ({ zoom: 1, x: 0, y: 0, window: null, isInverted: false });

export class Viewer {
  #canvas = byId("picture");
  #onMeasured;
  #slices = null;
  #stacks = []; // each remembers its slice, and how it is shown
  #stack = null;
  #pixels = null;
  #toned = null;
  #attention = new Map(); // by view
  #ruler = null;
  #tool = null; // what dragging does instead of panning: "window" or "ruler"
  #isLooking = false;
  #wheel = 0;
  #frame;

  constructor(onMeasured) {
    this.#onMeasured = onMeasured;
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    this.#canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#canvas.addEventListener("dblclick", () => this.#reset());
    this.#canvas.addEventListener("pointerdown", (event) => this.#press(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#move(event));
    this.#canvas.addEventListener("pointerup", () => this.#onMeasured());
    this.#canvas.addEventListener("wheel", (event) => this.#turn(event));
    byId("slice").oninput = ({ target }) => this.#show(this.#stack, this.#stack.start + target.valueAsNumber);
    byId("slice").onpointerup = ({ target }) => target.blur();
  }

  /** The ruler's length, as a report has it. */
  get size() {
    return this.#ruler?.size;
  }

  /** The last image goes at once: one patient's picture must never stand beside another's report. */
  open({ ref, stacks }) {
    this.#slices?.close();
    this.#slices = new Slices(ref);
    this.#stacks = stacks.map((stack) => ({ ...stack, view: stack.start + (stack.count >> 1), ...unchanged() }));
    this.#stack = this.#pixels = this.#ruler = null;
    this.#attention.clear();
    this.#isLooking = false; // each case is first seen with nothing over it
    const choices = this.#stacks.map((stack, at) => {
      const name = stack.name || `View ${at + 1}`;
      const count = stack.count > 1 && element("small", {}, stack.count);
      const attributes = { "aria-label": name, title: name, tabindex: -1 };
      return button([thumbnail(ref, 128, stack.view), count], () => this.#show(stack), attributes);
    });
    byId("views").replaceChildren(...(choices.length > 1 ? choices : []));
    this.#explain(stacks.length ? "" : "This case has no image.");
    this.#paint();
    if (stacks.length) this.#show(this.#stacks[0]);
  }

  /** A grid for each of the views that the model saw. */
  attend(grids, seen) {
    this.#attention = new Map(grids.map((grid, at) => [seen[at], heatMap(grid)]));
    this.#draw();
  }

  /** On a slice that the model did not see, it goes to the nearest that it did. */
  look(isOn = !this.#isLooking) {
    this.#isLooking = isOn;
    const { view, start, count } = this.#stack ?? {};
    const seen = [...this.#attention.keys()].filter((own) => own >= start && own < start + count);
    const [nearest] = seen.sort((a, b) => Math.abs(a - view) - Math.abs(b - view));
    if (isOn && nearest !== undefined) this.#show(this.#stack, nearest);
    this.#draw();
  }

  actionFor(key) {
    const action = {
      ArrowRight: () => this.#step(1),
      ArrowLeft: () => this.#step(-1),
      PageDown: () => this.#nextStack(1),
      PageUp: () => this.#nextStack(-1),
      "Shift+ArrowRight": () => this.#drag(NUDGE, 0),
      "Shift+ArrowLeft": () => this.#drag(-NUDGE, 0),
      "Shift+ArrowDown": () => this.#drag(0, NUDGE),
      "Shift+ArrowUp": () => this.#drag(0, -NUDGE),
      "+": () => this.#zoomBy(1.25),
      "=": () => this.#zoomBy(1.25),
      "-": () => this.#zoomBy(0.8),
      0: () => this.#reset(),
      w: () => this.#use("window"),
      q: () => this.#use("ruler"),
      j: () => this.#nextPreset(),
      i: () => this.#set({ isInverted: !this.#stack.isInverted }),
      h: () => this.look(),
    }[key];
    return action && (() => this.#stack && action());
  }

  /** A series stops at its ends. Single views follow one another. */
  #step(by) {
    const { view, start, count } = this.#stack;
    if (count === 1) return this.#nextStack(Math.sign(by));
    this.#show(this.#stack, Math.max(start, Math.min(start + count - 1, view + by)));
  }

  #nextStack(by) {
    this.#show(this.#stacks.at((this.#stacks.indexOf(this.#stack) + by) % this.#stacks.length));
  }

  async #show(stack, view = stack.view) {
    const slices = this.#slices;
    const direction = Math.sign(view - stack.view) || 1;
    if (stack !== this.#stack) this.#pixels = null;
    this.#stack = Object.assign(stack, { view });
    const found = await slices.get(view);
    if (stack !== this.#stack || view !== stack.view) return;
    this.#explain(found instanceof Error ? found.message : "");
    this.#pixels = found instanceof Error ? null : { ...found, view };
    this.#toned = null;
    this.#draw();
    slices.fetchAround(view, direction, stack);
  }

  #explain(message) {
    Object.assign(byId("no-picture"), { textContent: message, hidden: !message });
  }

  #set(changes) {
    Object.assign(this.#stack, changes);
    if ("window" in changes || "isInverted" in changes) this.#toned = null;
    this.#draw();
  }

  #reset() {
    this.#ruler = null;
    this.#set(unchanged());
    this.#onMeasured();
  }

  #use(tool) {
    this.#tool = this.#tool === tool ? null : tool;
    this.#draw();
  }

  #nextPreset() {
    if (this.#pixels?.modality === "CT")
      this.#set({ window: PRESETS[PRESETS.indexOf(this.#stack.window) + 1] ?? null });
  }

  /** About a point, measured from the centre. */
  #zoomBy(factor, atX = 0, atY = 0) {
    const { zoom, x, y } = this.#stack;
    const change = Math.max(0.25, Math.min(40, zoom * factor)) / zoom;
    this.#set({ zoom: zoom * change, x: atX + (x - atX) * change, y: atY + (y - atY) * change });
  }

  #drag(x, y, isWindowing = this.#tool === "window") {
    if (!this.#pixels) return;
    if (!isWindowing) return this.#set({ x: this.#stack.x + x, y: this.#stack.y + y });
    const { center, width } = this.#window;
    this.#set({
      window: { center: center + (y * width) / DRAG_PER_WIDTH, width: width * Math.exp(x / DRAG_PER_WIDTH) },
    });
  }

  #press(event) {
    this.#canvas.setPointerCapture(event.pointerId);
    if (this.#tool !== "ruler" || event.buttons !== 1 || !this.#pixels) return;
    this.#ruler = new Ruler(this.#pixels.view, this.#inView(event), this.#pixels);
  }

  #move(event) {
    const { buttons, movementX, movementY } = event;
    if (!buttons || !this.#pixels) return;
    if (this.#tool !== "ruler" || buttons !== 1) return this.#drag(movementX, movementY, buttons === 2 || undefined);
    if (this.#ruler) this.#ruler.to = this.#inView(event);
    this.#draw();
  }

  /** It scrolls a series, and zooms a single view. With Ctrl it always zooms. */
  #turn(event) {
    event.preventDefault();
    if (!this.#stack) return;
    const { offsetX, offsetY, deltaY, ctrlKey } = event;
    const { clientWidth, clientHeight } = this.#canvas;
    if (ctrlKey || this.#stack.count === 1) {
      return this.#zoomBy(1.15 ** -Math.sign(deltaY), offsetX - clientWidth / 2, offsetY - clientHeight / 2);
    }
    this.#wheel += deltaY;
    if (Math.abs(this.#wheel) < WHEEL_PER_SLICE) return;
    this.#step(Math.sign(this.#wheel));
    this.#wheel = 0;
  }

  get #window() {
    return this.#stack.window ?? this.#pixels.window;
  }

  /** Where the view lies on the canvas, in its true proportions. */
  get #place() {
    const { clientWidth, clientHeight } = this.#canvas;
    const { columns, rows, spacing } = this.#pixels;
    const { zoom, x, y } = this.#stack;
    const [across, down] = spacing ?? [1, 1];
    const scale = zoom * Math.min(clientWidth / (columns * across), clientHeight / (rows * down));
    const [width, height] = [columns * across * scale, rows * down * scale];
    return [(clientWidth - width) / 2 + x, (clientHeight - height) / 2 + y, width, height];
  }

  #inView({ offsetX, offsetY }) {
    const [left, top, width, height] = this.#place;
    return { x: ((offsetX - left) * this.#pixels.columns) / width, y: ((offsetY - top) * this.#pixels.rows) / height };
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    const { clientWidth, clientHeight } = this.#canvas;
    Object.assign(this.#canvas, { width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio });
    this.#label();
    if (!this.#pixels) return;
    const { view, columns, rows } = this.#pixels;
    const [left, top, width, height] = this.#place;
    const context = this.#canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingQuality = width < columns ? "high" : "low";
    this.#toned ??= windowed(this.#pixels, this.#window, this.#stack.isInverted);
    const layers = [this.#toned, this.#isLooking && this.#attention.get(view)];
    for (const layer of layers.filter(Boolean)) context.drawImage(layer, left, top, width, height);
    const onScreen = ({ x, y }) => ({ x: left + (x * width) / columns, y: top + (y * height) / rows });
    if (this.#ruler?.view === view) this.#ruler.draw(context, onScreen);
  }

  #label() {
    const [stack, pixels] = [this.#stack, this.#pixels];
    const pressed = { invert: stack?.isInverted, look: this.#isLooking, window: false, ruler: false };
    for (const [name, isOn] of Object.entries(pressed)) byId(`tool-${name}`).ariaPressed = isOn || name === this.#tool;
    for (const [at, choice] of [...byId("views").children].entries()) choice.ariaPressed = this.#stacks[at] === stack;
    for (const [at, mark] of [...byId("marks").children].entries()) mark.textContent = pixels?.marks[at] ?? "";
    this.#canvas.classList.toggle("aiming", Boolean(this.#tool));
    byId("tool-preset").hidden = pixels?.modality !== "CT";
    const count = stack?.count ?? 0;
    Object.assign(byId("slice"), { hidden: count < 2, max: count - 1, value: stack ? stack.view - stack.start : 0 });
    byId("readout").textContent = pixels ? this.#readout() : "";
  }

  #readout() {
    const { name, start, count, zoom } = this.#stack;
    const { center, width, name: preset } = this.#window;
    const figure = (value) => (width < 20 ? value.toPrecision(3) : Math.round(value));
    const isUnseen = this.#isLooking && this.#attention.size > 0 && !this.#attention.has(this.#pixels.view);
    const parts = [
      name,
      count > 1 && `${this.#pixels.view - start + 1} / ${count}`,
      `${preset ?? ""} W ${figure(width)} L ${figure(center)}`.trim(),
      `${Math.round(100 * zoom)}%`,
      isUnseen && `the model saw ${this.#attention.size} other views`,
    ];
    return parts.filter(Boolean).join(" · ");
  }
}
