// One agent, kept current for all the parts of a page that show it.

import { path } from "../core/address.js";
import { get } from "../core/api.js";
import { poll } from "../core/pace.js";

const EVERY_MS = 2000;

export async function watchAgent(id, signal) {
  const [address, listeners] = [path`agents/${id}`, []];
  let [asked, shown] = [0, 0];
  const watch = {
    id,
    path: address,
    signal,
    agent: await get(address),
    /** Calls `listener` with the agent, now and after each read. */
    listen(listener) {
      listeners.push(listener);
      listener(watch.agent);
    },
    async refresh() {
      const turn = ++asked;
      const agent = await get(address);
      if (turn < shown || signal.aborted) return; // a later read was answered first
      [shown, watch.agent] = [turn, agent];
      for (const listener of listeners) listener(agent);
    },
  };
  poll(signal, EVERY_MS, watch.refresh);
  return watch;
}
