// Light or dark: the system's, until the reader chooses.

import { button } from "../ui/controls.js";

const STORED = "wakeline.theme";

export function themeButton() {
  const root = document.documentElement.dataset;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = localStorage.getItem(STORED) ?? "";
  function toggle() {
    root.theme = (root.theme || system()) === "dark" ? "light" : "dark";
    // Choosing what the system has is how to follow the system again.
    if (root.theme === system()) root.theme = "";
    localStorage.setItem(STORED, root.theme);
  }
  return button("Switch theme", toggle, { kind: "quiet", icon: "theme" });
}
