// For the chosen keyword: where the model looked, and the most similar signed cases.

import { post } from "./api.js";
import { byId, element, thumbnail } from "./dom.js";

const PAUSE = 250; // ms, so that running down the questions asks for nothing

export class Insight {
  #asked = null;
  #timer;

  constructor(viewer) {
    this.viewer = viewer;
  }

  show(ref, keyword) {
    if (this.#asked?.ref === ref && this.#asked.keyword === keyword) return;
    if (this.#asked?.ref !== ref) byId("similar-cases").replaceChildren();
    const asked = (this.#asked = { ref, keyword });
    this.viewer.attend([]);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      const found = await post(`/cases/${ref}/insight`, { keyword }).catch(() => ({ attention: [], similar: [] }));
      if (asked === this.#asked) this.#render(keyword, found);
    }, PAUSE);
  }

  #render(keyword, { attention, similar }) {
    this.viewer.attend(attention);
    const any = similar.some((other) => other.has_keyword);
    byId("similar").hidden = !similar.length;
    byId("similar-title").textContent = `Similar signed cases${any ? ` · green: with ${keyword}` : ""}`;
    const links = similar.map(({ ref, caption, has_keyword }) => {
      const attributes = { href: `/api/cases/${ref}/views/0`, target: "_blank", title: caption, tabindex: -1 };
      return element(
        "a",
        { ...attributes, class: has_keyword ? "has" : null },
        thumbnail(ref, 128),
        element("span", {}, caption),
      );
    });
    byId("similar-cases").replaceChildren(...links);
  }
}
