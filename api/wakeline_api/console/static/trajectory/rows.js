// A list of any length that has only the rows in view. Rows are numbered from 1.

import { arrange, fill, h } from "../core/dom.js";
import { ROW_PX } from "./row.js";

// Browsers cap an element's height. Past this, a pixel of scrolling is more than one of rows.
const TALLEST_PX = 8_000_000;

/** `content(seq)` draws a row, or gives null. `onview(first, last)` says which are in view. */
export function windowedRows({ label, content, onview, onselect }) {
  const rows = h("div.rows");
  const attributes = {
    role: "listbox",
    "aria-label": label,
    tabindex: 0,
    onscroll: draw,
    onkeydown,
  };
  const node = h("div.events", attributes, rows);
  let [total, selected, height, drawn] = [0, null, 0, new Map()];
  let wanted = null; // a row to centre on, once the list has a height

  const hiddenPx = () => Math.max(0, total * ROW_PX - node.clientHeight);
  const scale = () => hiddenPx() / Math.max(1, height - node.clientHeight) || 1;
  const offset = () => node.scrollTop * scale();

  function draw() {
    if (!node.clientHeight) return;
    if (wanted !== null)
      node.scrollTop = ((wanted - 0.5) * ROW_PX - node.clientHeight / 2) / scale();
    wanted = null;
    const first = Math.floor(offset() / ROW_PX) + 1;
    const last = Math.min(total, Math.ceil((offset() + node.clientHeight) / ROW_PX));
    const next = new Map();
    for (let seq = first; seq <= last; seq++) {
      const row =
        drawn.get(seq) ??
        h("div.row", { id: `event-${seq}`, role: "option", onclick: () => select(seq) });
      if (!row.firstChild) fill(row, content(seq));
      row.style.top = `${node.scrollTop + (seq - 1) * ROW_PX - offset()}px`;
      row.ariaSelected = String(seq === selected);
      next.set(seq, row);
    }
    arrange(rows, [...(drawn = next).values()]);
    onview(first, last);
  }

  function select(seq) {
    if (!total) return;
    selected = Math.max(1, Math.min(total, seq));
    node.setAttribute("aria-activedescendant", `event-${selected}`);
    const top = (selected - 1) * ROW_PX - offset();
    if (top < 0 || top + ROW_PX > node.clientHeight) wanted = selected;
    draw();
    onselect(selected);
  }

  function onkeydown(event) {
    const [page, from] = [
      Math.floor(node.clientHeight / ROW_PX),
      selected ?? Math.max(...drawn.keys()) + 1,
    ];
    const to = {
      ArrowUp: from - 1,
      ArrowDown: from + 1,
      PageUp: from - page,
      PageDown: from + page,
      Home: 1,
      End: total,
    };
    if (!Object.hasOwn(to, event.key)) return;
    event.preventDefault();
    select(to[event.key]);
  }

  /** Draws every row afresh. A list that shows its end goes on showing it. */
  function redraw(length = total) {
    const atEnd = node.clientHeight ? offset() >= hiddenPx() - ROW_PX : wanted === null;
    if (atEnd && length > total) wanted = length;
    [total, height] = [length, Math.min(TALLEST_PX, length * ROW_PX)];
    rows.style.height = `${height}px`;
    for (const row of drawn.values()) fill(row);
    draw();
  }

  new ResizeObserver(draw).observe(node);
  return { node, select, redraw };
}
