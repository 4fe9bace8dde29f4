// A conversation that follows its agent: the transcript, then the stream folded into more of the
// same items. It has no DOM. An item that changes is replaced, so a view can compare by identity.

import { path } from "../core/address.js";
import { get } from "../core/api.js";
import { seek } from "../core/history.js";
import { pause, visible } from "../core/pace.js";
import { frames } from "../core/stream.js";

export const PAGE = 30;
const MOST_REPLAYED = 2000; // further behind, the transcript is the shorter way
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [250, 8000];

export class Conversation {
  items = [];
  earlier = null; // the cursor of the page before `items`
  partials = new Map();
  trouble = null; // why the stream is down
  retrying = null; // the `ModelCallFailed` that no iteration has followed yet
  outgrown = false; // set it, and the items are read afresh after the next event
  #seq = 0;
  #iteration = null;

  constructor(agent) {
    this.agent = agent;
  }

  #page(cursor) {
    return get(path`agents/${this.agent}/transcript`, { cursor, limit: PAGE });
  }

  async load() {
    ({ items: this.items, next: this.earlier, seq: this.#seq } = await this.#page());
    this.#iteration = this.retrying = null;
    this.outgrown = false;
  }

  async loadEarlier() {
    const cursor = this.earlier;
    const page = await this.#page(cursor);
    if (cursor === this.earlier)
      [this.items, this.earlier] = [[...page.items, ...this.items], page.next];
  }

  /** Calls `changed` with each frame, and with none when the connection is lost. */
  async follow(signal, changed) {
    for (let retryMs = FIRST_RETRY_MS, first = true; !signal.aborted; first = false) {
      await visible();
      try {
        if (!first && (await this.#isStale())) await this.load();
        for await (const frame of frames(this.agent, this.#seq, signal)) {
          [this.trouble, retryMs] = [null, FIRST_RETRY_MS];
          await this.#take(frame);
          changed(frame);
          if (this.outgrown) break;
        }
      } catch (error) {
        this.trouble = error;
      }
      this.partials.clear(); // those that are still open are sent again from their start
      changed({});
      if (this.trouble && !this.trouble.passing) return;
      if (!this.outgrown || this.trouble) await pause(retryMs);
      retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
    }
  }

  async #isStale() {
    return this.outgrown || (await get(path`agents/${this.agent}`)).seq > this.#seq + MOST_REPLAYED;
  }

  async #take(frame) {
    const { type, id } = frame;
    if (type === "PartialOpened") this.partials.set(id, frame.event);
    else if (type === "PartialDiscarded") this.partials.delete(id);
    else if (type === "PartialDelta") {
      const partial = this.partials.get(id);
      if (partial)
        this.partials.set(id, { ...partial, [frame.field]: partial[frame.field] + frame.append });
    } else if (frame.seq) {
      await this.#fold(frame);
      this.partials.delete(id);
      this.#seq = frame.seq;
    }
  }

  async #fold(event) {
    switch (event.type) {
      case "UserMessage":
        return this.items.push({ ...event, role: "user" });
      case "ExternalAgentNotification":
        return this.items.push({ ...event, role: "notification" });
      case "IterationStart":
        return ([this.#iteration, this.retrying] = [event, null]);
      case "Thinking":
        return this.#reply(event, (reply) => ({ thinking: reply.thinking + event.text }));
      case "Content":
        return this.#reply(event, (reply) => ({ content: reply.content + event.text }));
      case "ToolCall":
        return this.#reply(event, (reply) => ({ calls: [...reply.calls, event] }));
      case "ToolExecutionEnd": {
        const { outcome, content, blob } = event;
        const ended = (call) =>
          call.call === event.call ? { ...call, outcome, content, blob } : call;
        return this.#reply(event, (reply) => ({ calls: reply.calls.map(ended) }));
      }
      case "ModelCallFailed":
        return (this.retrying = event.retry_in === null ? null : event);
      case "AgentDone":
        this.retrying = null;
        return event.status === "failed" && this.items.push({ ...event, role: "failure" });
      case "Revert":
        return (this.outgrown = true);
    }
  }

  async #reply(event, change) {
    // The transcript may have been read in the middle of this iteration.
    this.#iteration ??= await seek(this.agent, ["IterationStart"], { before: event.seq });
    const { seq, at } = this.#iteration ?? event;
    let index = this.items.findLastIndex((item) => item.seq === seq);
    if (index < 0)
      index =
        this.items.push({ role: "assistant", seq, at, thinking: "", content: "", calls: [] }) - 1;
    this.items[index] = { ...this.items[index], ...change(this.items[index]) };
  }
}
