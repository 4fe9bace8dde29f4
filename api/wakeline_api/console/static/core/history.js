// Finding events near a position, at a cost that does not grow with the history.

import { path } from "./address.js";
import { get } from "./api.js";

// The last page is longer than any iteration.
const PAGE_SIZES = [20, 200, 2000];

export const BOUNDARIES = ["IterationEnd", "AgentDone"];

/** The nearest event of one of `types`, `before` or `after` a seq. Null if none is near. */
export async function seek(agent, types, from) {
  let cursor;
  for (const limit of PAGE_SIZES) {
    const page = await get(path`agents/${agent}/events`, { ...from, cursor, limit });
    const found = page.items.filter((event) => types.includes(event.type));
    if (found.length) return found.at("before" in from ? -1 : 0);
    if (!(cursor = page.next)) break;
  }
  return null;
}
