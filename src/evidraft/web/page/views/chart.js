// A small line chart, from zero.

import { element, shape } from "../dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [400, 210, 40, 14, 12, 36];

/** Each series is { name, headline, points: [[x, y], ...] }. Points without a y are left out. */
export function chart({ title, axis, format, top, empty }, ...series) {
  const drawn = series.map((own) => ({ ...own, points: own.points.filter(([, y]) => y != null) }));
  const all = drawn.flatMap(({ points }) => points);
  const heading = element("h2", {}, title);
  if (!all.length) return element("figure", {}, heading, element("p", { class: "blank" }, empty));

  const xs = [...new Set(all.map(([x]) => x))].sort((a, b) => a - b);
  const highest = top ?? 4 * Math.ceil(Math.max(1, ...all.map(([, y]) => y)) / 4);
  const across = (x) => LEFT + (WIDTH - LEFT - RIGHT) * (xs.length > 1 ? (x - xs[0]) / (xs.at(-1) - xs[0]) : 0.5);
  const up = (y) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * y) / highest;
  const rules = [0, 1, 2, 3, 4].flatMap((quarter) => {
    const value = (highest * quarter) / 4;
    const label = shape("text", { x: LEFT - 6, y: up(value) + 4, "text-anchor": "end" }, format(value));
    return [shape("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: up(value), y2: up(value) }), label];
  });
  const centred = (x, y, text) => shape("text", { x, y, "text-anchor": "middle" }, text);
  const ticks = xs
    .filter((_, at) => at % Math.ceil(xs.length / 8) === 0)
    .map((x) => centred(across(x), HEIGHT - 20, x));
  const lines = drawn.map(({ points }, at) =>
    shape(
      "g",
      { class: `series-${at}` },
      shape("polyline", { points: points.map(([x, y]) => `${across(x)},${up(y)}`).join(" ") }),
      points.map(([x, y]) => shape("circle", { cx: across(x), cy: up(y), r: 3 }, shape("title", {}, format(y)))),
    ),
  );
  const headlines = drawn.map(({ name, headline }, at) => {
    const figure = element("b", {}, headline == null ? "–" : format(headline));
    return element("span", { class: `series-${at}` }, figure, ` ${name}`);
  });
  const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title };
  return element(
    "figure",
    {},
    element("figcaption", {}, heading, element("p", {}, headlines)),
    shape("svg", attributes, rules, ticks, centred((LEFT + WIDTH) / 2, HEIGHT - 3, axis), lines),
  );
}
