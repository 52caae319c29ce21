// For the chosen keyword: where the model looked, and the most similar signed cases.

import { post } from "../api.js";

const PAUSE = 250; // ms, so that running down the questions asks for nothing
const NOTHING = { attention: [], similar: [], seen: [] };

export class Insight {
  #asked = null;
  #timer;

  constructor(viewer, context) {
    Object.assign(this, { viewer, context });
  }

  show(session, keyword) {
    if (this.#asked?.session === session && this.#asked.keyword === keyword) return;
    const asked = { session, keyword };
    this.#asked = asked;
    this.viewer.attend([]);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      const { attention, similar, seen } = await post(`${session.route}/insight`, { keyword }).catch(() => NOTHING);
      if (asked !== this.#asked) return;
      this.viewer.attend(attention, seen);
      this.context.showSimilar(similar, keyword);
    }, PAUSE);
  }
}
