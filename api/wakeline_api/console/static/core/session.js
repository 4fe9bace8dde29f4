// The key lasts as long as the browser's tab, and leaves it only in a request's header.

const STORED = "wakeline.session";

export const session = () => JSON.parse(sessionStorage.getItem(STORED));

export const keepSession = (next) => sessionStorage.setItem(STORED, JSON.stringify(next));

export function credentials(of = session()) {
  if (!of) return {};
  return { Authorization: `Bearer ${of.key}`, ...(of.tenant && { "Wakeline-Tenant": of.tenant }) };
}
