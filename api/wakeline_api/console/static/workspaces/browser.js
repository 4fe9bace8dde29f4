// A list of names beside the one that is open.

import { changed } from "../core/address.js";
import { h } from "../core/dom.js";
import { size } from "../core/format.js";
import { pager } from "../ui/blocks.js";
import { icon } from "../ui/icons.js";

/** An entry is a `name` and a `size`. The open one is in the address, as `name`. */
export function browser({ label, entries, next, chosen, action, content }) {
  const entry = ({ name, size: bytes }) =>
    h(
      "a",
      { href: changed({ name }), "aria-current": name === chosen && "page", title: name },
      icon("file"),
      h("span.line", {}, name),
      h("small", {}, size(bytes)),
    );
  const list = h("nav.entries", { "aria-label": label }, action, entries.map(entry), pager(next));
  requestAnimationFrame(() =>
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }),
  );
  return h("div.browser", {}, list, h("div.opened", {}, content));
}

export const opened = (name, actions, content) => [
  h("div.toolbar", {}, h("h2.id", {}, name), h("div.actions", {}, actions)),
  content,
];
