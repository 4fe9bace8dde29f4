// Requests to the public HTTP API.

import { withQuery } from "./address.js";
import { credentials } from "./session.js";

export class Problem extends Error {
  constructor(status, code, detail) {
    super(detail);
    this.status = status;
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Gives the response, or throws a `Problem`. A body that is not text is sent as JSON. */
export async function request(method, path, { query, body, signal, as } = {}) {
  // The browser would resolve these, and a link could then aim a request at another path.
  if (/(^|\/)\.\.?(\/|$)/.test(path))
    throw new Problem(404, "not_found", "A name cannot be . or ..");
  const response = await fetch(withQuery(`v1/${path}`, query), {
    method,
    signal,
    headers: credentials(as),
    body: typeof body === "object" ? JSON.stringify(body) : body,
    cache: "no-store",
  }).catch(() => {
    throw new Problem(0, "unreachable", "The service does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401 && !as) dispatchEvent(new Event("unauthorized"));
  // A proxy's error is not a problem document.
  const { code, detail } = await response.json().catch(() => ({}));
  throw new Problem(response.status, code, detail ?? `The service answered ${response.status}.`);
}

/** Keeps the digits of an integer that a double would round: one may be in a call to approve. */
export function parse(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, { source }) =>
    isRounded(value) ? JSON.rawJSON(source) : value,
  );
}

export const get = async (path, query) => parse(await getText(path, query));

export const getText = async (path, query) => (await request("GET", path, { query })).text();

export const getBlob = async (path, query) => (await request("GET", path, { query })).blob();

export const post = async (path, body) => (await request("POST", path, { body })).json();

/** Chosen here, so that a request whose answer was lost can be repeated. */
export function newId(prefix) {
  const bytes = [...crypto.getRandomValues(new Uint8Array(8))];
  return `${prefix}_${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}
