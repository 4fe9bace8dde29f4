// Buttons, fields and tabs.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

const TOAST_MS = 8000;

export function toast(text) {
  document.querySelector(".toast")?.remove();
  const node = h("div.toast", { role: "alert" }, icon("alert"), text);
  document.body.append(node);
  setTimeout(() => node.remove(), TOAST_MS);
}

/** `to` is an address, or what to do. It does one thing at a time, and says why that failed. */
export function button(label, to, { kind = "plain", icon: name, bare = false } = {}) {
  const content = [name && icon(name), !bare && label];
  const shared = { "data-kind": kind, "aria-label": label, title: bare && label };
  if (typeof to === "string") return h("a.button", { ...shared, href: to }, content);
  const node = h("button.button", { ...shared, type: "button", disabled: !to, onclick }, content);
  async function onclick() {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await to();
    } catch (error) {
      toast(error.message);
    } finally {
      node.ariaBusy = null;
    }
  }
  return node;
}

export const field = (label, control, hint) =>
  h("div.field", {}, h("label", {}, h("span", {}, label), control), hint && h("small", {}, hint));

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

export const textarea = (name, attributes, text) =>
  h("textarea", { name, rows: 4, ...attributes }, text);

/** `options` are pairs of a value and its label. */
export function select(name, options, chosen, attributes) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name, ...attributes }, options.map(option));
}

/** `choices` maps names to labels, and `addressOf` a name to where it leads. */
export function tabs(label, choices, chosen, addressOf, look = "tabs") {
  const tab = ([name, text]) =>
    h("a", { href: addressOf(name), "aria-current": name === chosen && "page" }, text);
  return h(`nav.${look}`, { "aria-label": label }, Object.entries(choices).map(tab));
}

/** What is filled in. A field that is left empty is left out. */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

/** Saves, and never opens: what a model wrote must not become a page of this origin. */
export function save(name, data) {
  const url = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
