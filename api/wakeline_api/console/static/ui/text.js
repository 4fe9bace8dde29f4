// Text of any length, at a bounded cost until the reader asks for more.

import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

export const FIRST_CHARACTERS = 20_000;

/** The start of a text or a list, drawn by `draw`, and a button that shows more of it. */
export function clipped(whole, draw, first = FIRST_CHARACTERS, unit = "characters") {
  const node = h("div.clipped");
  function show(length) {
    const label = `Show more (${number(whole.length - length)} ${unit} left)`;
    const more = whole.length > length && button(label, () => show(length * 4), { kind: "quiet" });
    return fill(node, draw(whole.slice(0, length)), more);
  }
  return show(first);
}

export const plain = (text) => clipped(text, (part) => h("div.plain", {}, part));

export const code = (text) => clipped(text, (part) => h("pre.code", { tabindex: 0 }, part));

/** Its content is drawn when it is first opened. */
export function disclosure(summary, draw, { open = false, ontoggle } = {}) {
  const body = h("div.disclosed", {}, open && draw());
  const node = h("details", { open }, h("summary", {}, icon("right"), summary), body);
  node.addEventListener("toggle", () => {
    if (node.open && !body.firstChild) fill(body, draw());
    ontoggle?.(node.open);
  });
  return node;
}
