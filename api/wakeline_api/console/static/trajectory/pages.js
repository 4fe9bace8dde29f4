// The events of one head that have been looked at lately, by seq.

import { get } from "../core/api.js";

const PAGE = 200;
const MOST_KEPT = 2000;

export class EventPages {
  #events = new Map();

  /** `learn` is told of every event that is read. */
  constructor(watch, head, learn) {
    Object.assign(this, { address: `${watch.path}/events`, head, learn });
  }

  at(seq) {
    return this.#events.get(seq);
  }

  /** Reads what it lacks from `first` to `last`, and some way around. */
  async cover(first, last) {
    for (let seq = first; seq <= last; seq++) {
      if (this.#events.has(seq)) continue;
      const after = this.#events.has(seq - 1) ? seq - 1 : Math.max(0, seq - 1 - PAGE / 2);
      await this.read(after, PAGE);
      // A page of large events ends early.
      if (!this.#events.has(seq)) await this.read(seq - 1, PAGE);
      if (!this.#events.has(seq)) return;
    }
  }

  async read(after, limit) {
    const { items } = await get(this.address, { head: this.head, after, limit });
    for (const event of items) {
      this.#events.delete(event.seq);
      this.#events.set(event.seq, event);
      this.learn(event);
    }
    for (const seq of this.#events.keys()) {
      if (this.#events.size <= MOST_KEPT) break;
      this.#events.delete(seq);
    }
  }
}
