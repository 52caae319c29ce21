// A case's views, fetched ahead of the scrolling, and dropped again so that a long series takes flat memory.

import { loadPixels } from "./pixels.js";

const AHEAD = 6;
const MOST_VALUES = 64 * 512 * 512;

export class Slices {
  #ref;
  #loads = new Map(); // by view, the least recently wanted first
  #wanted = [];
  #isFetching = false;

  constructor(ref) {
    this.#ref = ref;
  }

  /** Resolves to the view's pixels, or to an Error. */
  get(view) {
    const load = this.#loads.get(view) ?? this.#load(view);
    this.#loads.delete(view);
    this.#loads.set(view, load);
    return load;
  }

  /** Fetches the neighbours of a view, one at a time, so that they never hold up an answer. */
  async fetchAround(view, direction, { start, count }) {
    const steps = [...Array.from({ length: AHEAD }, (_, at) => at + 1), -1, -2];
    this.#wanted = steps.map((step) => view + step * direction).filter((own) => own >= start && own < start + count);
    if (this.#isFetching) return;
    this.#isFetching = true;
    while (this.#wanted.length) await this.get(this.#wanted.shift());
    this.#isFetching = false;
  }

  close() {
    this.#wanted = [];
  }

  async #load(view) {
    const found = await loadPixels(this.#ref, view).catch((error) => error);
    if (found instanceof Error) this.#loads.delete(view);
    else {
      const most = Math.max(AHEAD + 4, MOST_VALUES / found.values.length);
      for (const old of [...this.#loads.keys()].slice(0, -Math.floor(most))) this.#loads.delete(old);
    }
    return found;
  }
}
