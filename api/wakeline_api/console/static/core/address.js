// Addresses, of the API and of the console. The console's are in the fragment, so that one page
// serves them all, under any path that a proxy gives it.

/** A template tag that escapes what it is given: path`agents/${id}/events`. */
export const path = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

export function withQuery(base, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${base}?${new URLSearchParams(given)}` : base;
}

export const href = (base, query) => withQuery(`#/${base}`, query);

export const agentHref = (id, tab = "chat", query = {}) => href(path`agents/${id}/${tab}`, query);

export function here() {
  const [base, ...search] = location.hash.replace(/^#\/?/, "").split("?");
  return { base, query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

/** This address, with some of its query changed. */
export const changed = (query) => href(here().base, { ...here().query, ...query });

/** Going to the address that is shown draws it again. */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

/** Keeps the address linkable, and neither draws again nor adds a step to go back through. */
export const remember = (query) => history.replaceState(null, "", changed(query));
