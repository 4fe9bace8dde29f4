// The sidebar and the main area, which the console and the API reference share.

import { fill, h } from "../core/dom.js";
import { themeButton } from "./theme.js";

const brand = () =>
  h(
    "a.brand",
    { href: "./#/", "aria-label": "Wakeline" },
    h("img", { src: "console/icon.svg", alt: "" }),
    h("span", {}, "Wakeline"),
  );

/** Returns the main area. */
export function frame(navigation, ...footer) {
  const main = h("main", { tabindex: -1 });
  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the content");
  const sidebar = h("div.sidebar", {}, brand(), navigation, h("footer", {}, footer, themeButton()));
  fill(document.body, skip, sidebar, main);
  return main;
}
