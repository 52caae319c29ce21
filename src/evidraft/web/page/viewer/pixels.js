// One view's values, and how they look in a window.

import { get, request } from "../api.js";

const HEAD = 6;

/** With the view's geometry: `spacing`, `marks`, `modality` and `at_detector`. */
export async function loadPixels(ref, view) {
  const path = `/cases/${ref}/views/${view}`;
  const [values, geometry] = await Promise.all([loadValues(path), get(`${path}/geometry`)]);
  return { ...values, ...geometry };
}

async function loadValues(path) {
  const response = await request(`${path}/values`);
  if (response.status === 200) {
    const numbers = new Float32Array(await response.arrayBuffer());
    const [columns, rows, center, width, sigmoid, inverted] = numbers;
    return { columns, rows, values: numbers.subarray(HEAD), window: { center, width }, sigmoid, inverted, grey: true };
  }
  const bitmap = await createImageBitmap(await (await request(path)).blob());
  const { width: columns, height: rows } = bitmap;
  const context = new OffscreenCanvas(columns, rows).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  return {
    columns,
    rows,
    values: context.getImageData(0, 0, columns, rows).data,
    window: { center: 127.5, width: 255 },
  };
}

export function windowed(pixels, { center, width }, invert) {
  const { columns, rows, values, sigmoid, grey } = pixels;
  const flip = invert !== Boolean(pixels.inverted);
  const tone = (value) => {
    const offset = (value - center) / width;
    const level = sigmoid ? (1 + Math.tanh(2 * offset)) / 2 : offset + 0.5;
    return 255 * (flip ? 1 - level : level);
  };
  const image = new ImageData(columns, rows);
  const { data } = image;
  for (let at = 0; at < data.length; at += 4) {
    if (grey) data[at] = data[at + 1] = data[at + 2] = tone(values[at / 4]);
    else for (let channel = at; channel < at + 3; channel++) data[channel] = tone(values[channel]);
    data[at + 3] = 255;
  }
  return canvasOf(image);
}

/** A grid of numbers from 0 to 1 as a translucent picture. */
export function heatMap(grid) {
  const colours = grid.flat().flatMap((heat) => [255, 150, 40, 125 * heat ** 2]);
  return canvasOf(new ImageData(Uint8ClampedArray.from(colours), grid[0].length));
}

function canvasOf(image) {
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
