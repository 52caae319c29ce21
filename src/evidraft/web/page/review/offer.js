// The draft of the workspace's pretrained writer. It comes late, so it stands apart and never moves the other drafts.

import { post } from "../api.js";
import { byId, element, marked, pause } from "../dom.js";
import { givenIn } from "./session.js";

const POLL = 400; // ms

export class Offer {
  #session = null;
  #asked = null; // the answers that `#offer` is for
  #offer; // null where the workspace has no such writer

  render(session) {
    const asked = givenIn(session.sheet.work);
    if (session !== this.#session) this.#offer = undefined;
    if (session !== this.#session || (asked !== this.#asked && this.#offer !== null)) {
      this.#session = session;
      this.#asked = asked;
      this.#offer &&= { writer: this.#offer.writer, writing: true };
      this.#ask(session, asked);
    }
    byId("offer").hidden = !this.#offer;
    byId("offer").replaceChildren(...(this.#offer ? [this.#line(this.#offer)] : []));
  }

  take() {
    if (this.#offer?.draft) this.#session.take(this.#offer.draft.text);
  }

  #line({ writer, writing, draft, problem }) {
    if (!draft) {
      const note = writing ? `${writer} is writing…` : (problem ?? `${writer} has no draft that passes the check.`);
      return element("p", { class: "dim" }, note);
    }
    const picked = this.#session.work.text === draft.text;
    return element(
      "button",
      { class: "draft", title: draft.text, "aria-pressed": picked, onclick: () => this.take() },
      element("kbd", {}, 4),
      element("span", {}, marked(draft.text, { guessed: draft.guessed })),
      element("small", { class: "dim" }, writer),
    );
  }

  async #ask(session, asked) {
    const isWanted = () => session === this.#session && asked === this.#asked;
    while (isWanted()) {
      const offer = await post(`${session.route}/pretrained`, JSON.parse(asked)).catch(
        (refusal) => this.#offer && { writer: this.#offer.writer, problem: refusal.message },
      );
      if (!isWanted()) return;
      const isNews = JSON.stringify(offer) !== JSON.stringify(this.#offer);
      this.#offer = offer;
      if (isNews) this.render(session);
      if (!offer?.writing) return;
      await pause(POLL);
    }
  }
}
