// What pages are made of.

import { agentHref, changed, go, here } from "../core/address.js";
import { Problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago } from "../core/format.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

const TONES = {
  good: ["ok", "completed", "passed", "verified"],
  busy: ["running"],
  wait: ["waiting", "queued", "unknown"],
  bad: ["failed", "error", "invalid", "denied"],
};

export function badge(state, label = state) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(state));
  return h("span.badge", { "data-tone": tone }, label);
}

export const statusBadge = ({ status, waiting_for }) =>
  badge(status, waiting_for ? `waiting for ${waiting_for}` : status);

export const agentLink = (id, tab, query) => h("a.id", { href: agentHref(id, tab, query) }, id);

export const when = (at) =>
  h("time.ago", { datetime: at, title: new Date(at).toString() }, ago(at));

export function refreshTimes() {
  for (const node of document.querySelectorAll("time.ago")) node.textContent = ago(node.dateTime);
}

export const empty = (name, title, text, action) =>
  h("div.empty", {}, icon(name), h("h2", {}, title), h("p", {}, text), action);

export const notice = (tone, ...content) =>
  h("div.notice", { "data-tone": tone }, icon("alert"), h("div", {}, content));

export const notFound = () => new Problem(404, "not_found", "The console has no such page.");

export function failure(error) {
  if (!(error instanceof Problem)) reportError(error);
  const title = error.status === 404 ? "Not found" : "This could not be loaded";
  const node = empty(
    "alert",
    title,
    error.message,
    button("Try again", () => go()),
  );
  node.role = "alert";
  return node;
}

export const card = (title, content, action) =>
  h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), action), content);

export const tile = (label, value, { href, tone } = {}) =>
  h(
    href ? "a.tile" : "div.tile",
    { href, "data-tone": tone },
    h("span", {}, label),
    h("b", {}, value),
  );

/** A list of names and values. Those with no value are left out. */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? false) !== false);
  const fact = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl.facts", {}, given.map(fact));
}

/** `trail` is pairs of a label and an address. */
export function pageHead({ title, trail = [], beside, actions, below }) {
  const steps = trail.map(([label, href]) => [h("a", { href }, label), icon("right")]);
  const name = h("div.title", {}, steps, h("h1", {}, title), beside);
  return h("header.page-head", {}, name, h("div.actions", {}, actions), below);
}

export const scrolling = (...content) => h("div.scrolling", {}, h("div.column", {}, content));

/** A column is its title, what it shows of an item, and optionally `number` or `minor`. */
export function table(columns, items) {
  const head = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
  const row = (item) =>
    h(
      "tr",
      {},
      columns.map(([, of, kind]) => h("td", { class: kind }, of(item))),
    );
  const node = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, items.map(row)));
  return h("div.table", {}, node);
}

/** The cursor is in the address, so the back button leads to the page before. */
export function pager(next) {
  const first = here().query.cursor && button("First page", changed({ cursor: null }));
  const onward = next && button("Next page", changed({ cursor: next }));
  return first || onward ? h("nav.pager", { "aria-label": "Pages" }, first, onward) : null;
}
