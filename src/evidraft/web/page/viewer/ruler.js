// A measured length on one view. Its ends are in the view's own pixels.

export class Ruler {
  constructor(view, from, { spacing, at_detector: atDetector }) {
    Object.assign(this, { view, from, to: from, spacing, atDetector });
  }

  get #length() {
    const [across, down] = this.spacing ?? [1, 1];
    return Math.hypot((this.to.x - this.from.x) * across, (this.to.y - this.from.y) * down);
  }

  /** As a report has it; null where the view has no scale. */
  get size() {
    const millimetres = Math.round(this.#length);
    if (!this.spacing || !millimetres) return null;
    return millimetres < 10 ? `${millimetres} mm` : `${(millimetres / 10).toFixed(1)} cm`;
  }

  get label() {
    if (!this.spacing) return `${Math.round(this.#length)} px: the image has no scale`;
    return `${this.size ?? "0 mm"}${this.atDetector ? " at the detector" : ""}`;
  }

  /** `onScreen` takes a point of the view to the canvas. */
  draw(context, onScreen) {
    const [from, to] = [this.from, this.to].map(onScreen);
    Object.assign(context, { strokeStyle: "#e9b95c", fillStyle: "#e9b95c", lineWidth: 1.5, font: "14px system-ui" });
    Object.assign(context, { shadowColor: "black", shadowBlur: 4 });
    context.stroke(new Path2D(`M${from.x} ${from.y}L${to.x} ${to.y}`));
    for (const { x, y } of [from, to]) context.fillRect(x - 2, y - 2, 4, 4);
    context.fillText(this.label, to.x + 8, to.y - 8);
  }
}
