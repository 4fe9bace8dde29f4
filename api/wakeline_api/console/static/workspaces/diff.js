// What changed between two commits of a project.

import { go, here, href } from "../core/address.js";
import { getText } from "../core/api.js";
import { h } from "../core/dom.js";
import { empty, failure, scrolling } from "../ui/blocks.js";
import { field, input, valuesOf } from "../ui/controls.js";
import { clipped, disclosure } from "../ui/text.js";

const FIRST_FILES = 50;
const OPEN_FILES = 8;
const FIRST_LINES = 300;
const LINE_CHARACTERS = 2000;
const CHANGES = { "+": "added", "-": "removed", "@": "hunk" };

const drawLine = (line) =>
  h(
    "div",
    { "data-change": CHANGES[line[0]] },
    line.length > LINE_CHARACTERS ? `${line.slice(0, LINE_CHARACTERS)}…` : line,
  );

function drawFile(patch, index) {
  const [heading, ...rest] = patch.replace(/\n$/, "").split("\n");
  const lines = rest.slice(
    Math.max(
      0,
      rest.findIndex((line) => line.startsWith("@@")),
    ),
  );
  const total = (sign) => lines.filter((line) => line[0] === sign).length;
  const summary = [
    h("b.id.line", {}, heading.split(" b/").at(-1)),
    h("span", { "data-change": "added" }, `+${total("+")}`),
    h("span", { "data-change": "removed" }, `−${total("-")}`),
  ];
  const draw = () =>
    clipped(lines, (some) => h("div.patch", {}, some.map(drawLine)), FIRST_LINES, "lines");
  return disclosure(summary, draw, { open: index < OPEN_FILES });
}

function drawPatch(patch) {
  // Each line of a file's content has a mark before it, so this is found only at a file's start.
  const patches = patch.split(/(?<=^|\n)diff --git /).filter(Boolean);
  if (!patches.length)
    return empty("check", "No changes", "The files are the same at both commits.");
  return clipped(patches, (some) => some.map(drawFile), FIRST_FILES, "files");
}

export async function diff(address, { from, to }) {
  function compare(event) {
    event.preventDefault();
    go(href(here().base, valuesOf(event.currentTarget)));
  }
  const commits = h(
    "form.filters",
    { onsubmit: compare },
    field("From commit", input("from", { value: from, placeholder: "The template's" })),
    field("To commit", input("to", { value: to, placeholder: "The latest" })),
    h("button.button", {}, "Compare"),
  );
  return scrolling(
    commits,
    await getText(`${address}/diff`, { from, to }).then(drawPatch, failure),
  );
}
