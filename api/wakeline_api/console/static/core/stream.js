// An agent's server-sent events. `EventSource` cannot send a key in a header, so this uses fetch.

import { path } from "./address.js";
import { parse, request } from "./api.js";

// The server sends a comment every 15 seconds, so a longer silence is a dead connection.
const SILENCE_MS = 40_000;

/**
 * The frames of one connection, after a `Connected` of its own. It ends when the tab is hidden:
 * a browser gives an origin six connections, and tabs in the background would take them all.
 */
export async function* frames(agent, after, signal) {
  const connection = new AbortController();
  const end = () => connection.abort();
  const whileOpen = { signal: connection.signal };
  signal.addEventListener("abort", end, whileOpen);
  addEventListener("visibilitychange", end, whileOpen);
  let silence = setTimeout(end, SILENCE_MS);
  try {
    if (signal.aborted) return;
    const options = { query: { after }, ...whileOpen };
    const response = await request("GET", path`agents/${agent}/stream`, options);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    yield { type: "Connected" };
    for (let rest = ""; ;) {
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) return;
      clearTimeout(silence);
      silence = setTimeout(end, SILENCE_MS);
      const lines = (rest + value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) yield parse(line.slice(5));
    }
  } finally {
    clearTimeout(silence);
    end();
  }
}
