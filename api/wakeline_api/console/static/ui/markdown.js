// The little of Markdown that replies lean on, as nodes. Links and images stay text: a model must
// not be able to make the browser ask for anything, or to disguise where a click leads.

import { h } from "../core/dom.js";

const SPAN = /(`[^`\n]+`|\*\*[^*\n]+\*\*)/;
const FENCE = /^ {0,8}```/;
const LINES = [
  [/^#{1,6} /, (lines) => lines.map((line) => h("p.heading", {}, inline(line)))],
  [/^ {0,8}[-*] /, (lines) => h("ul", {}, lines.map(item))],
  [/^ {0,8}(\d{1,6})\. /, (lines, start) => h("ol", { start }, lines.map(item))],
  [/^> ?/, (lines) => h("blockquote", {}, inline(lines.join("\n")))],
  [/^\|/, table],
  [/^(?=\s*\S)/, (lines) => h("p", {}, inline(lines.join("\n")))],
  [/^/, () => null],
];

const item = (line) => h("li", {}, inline(line));

const kindOf = (line) => LINES.find(([marker]) => marker.test(line));

export function inline(text) {
  return text.split(SPAN).map((piece, index) => {
    if (index % 2 === 0) return piece;
    return piece[0] === "`" ? h("code", {}, piece.slice(1, -1)) : h("b", {}, piece.slice(2, -2));
  });
}

function table(lines) {
  const cells = (line) => line.trimEnd().replace(/\|$/, "").split("|");
  const row = (line, index) =>
    h(
      "tr",
      {},
      cells(line).map((cell) => h(index ? "td" : "th", {}, inline(cell.trim()))),
    );
  return h("table", {}, lines.filter((line) => !/^[\s|:-]+$/.test(line)).map(row));
}

export function markdown(text) {
  const [lines, blocks] = [text.split(/\r?\n/), []];
  for (let at = 0; at < lines.length;) {
    const start = at++;
    if (FENCE.test(lines[start])) {
      while (at < lines.length && !FENCE.test(lines[at])) at++;
      blocks.push(h("pre.code", { tabindex: 0 }, lines.slice(start + 1, at++).join("\n")));
      continue;
    }
    const kind = kindOf(lines[start]);
    while (at < lines.length && !FENCE.test(lines[at]) && kindOf(lines[at]) === kind) at++;
    const [marker, draw] = kind;
    const bare = lines.slice(start, at).map((line) => line.replace(marker, ""));
    blocks.push(draw(bare, marker.exec(lines[start])[1]));
  }
  return h("div.prose", {}, blocks);
}
