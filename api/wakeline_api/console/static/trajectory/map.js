// A whole head at a glance: compactions above its line, and reverts and forks below.

import { agentHref } from "../core/address.js";
import { fill, h, svg } from "../core/dom.js";
import { number } from "../core/format.js";

const [HEIGHT, LINE_Y, MARGIN] = [92, 30, 20];
const ARC_PX = 6;
const FORK_YS = [58, 78];
const [LABEL_CHARACTERS, CHARACTER_PX] = [22, 7.3];

export function historyMap(shape, onpick) {
  const picture = svg("svg", { height: HEIGHT, onclick });
  const node = h("div.map", { role: "group", "aria-label": "The whole history" }, picture);
  const view = svg("rect.view", { y: 6, height: 42, rx: 5 });
  let shown = [1, 1];

  const span = () => node.clientWidth - 2 * MARGIN;
  const x = (seq) => MARGIN + (span() * Math.max(0, seq - 1)) / Math.max(1, shape.last - 1);
  const line = (family, d, title) =>
    svg("path", { d, "data-family": family }, svg("title", {}, title));
  const dot = (family, cx, cy) => svg("circle", { cx, cy, r: 4, "data-family": family });

  function onclick(event) {
    if (event.target.closest("a")) return;
    const along = (event.clientX - picture.getBoundingClientRect().left - MARGIN) / span();
    onpick(1 + Math.round(along * (shape.last - 1)));
  }

  /** An arc to where it ended, or a tick if there is no room for one. */
  function compaction(start) {
    const [from, to] = [x(start), x(shape.ends.get(start)?.seq ?? start)];
    const course = to - from < ARC_PX ? "v-8" : `C${from} 8 ${to} 8 ${to} ${LINE_Y}`;
    return line("compaction", `M${from} ${LINE_Y}${course}`, `Compaction at ${number(start)}`);
  }

  function reverted([first, last]) {
    const [from, y] = [x(first - 1), LINE_Y + 12];
    const to = Math.max(from + 8, x(last));
    const title = `Reverted: ${number(first)} to ${number(last)}`;
    return [
      line("revert", `M${from} ${LINE_Y}Q${from} ${y} ${from + 8} ${y}H${to}`, title),
      dot("revert", to, y),
    ];
  }

  /** Each takes the first level where its name fits. Where none does, it has only a stub. */
  function forks() {
    const taken = FORK_YS.map(() => -Infinity);
    return shape.forks
      .toSorted((a, b) => a.seq - b.seq)
      .map(({ id, seq }) => {
        const name = id.length > LABEL_CHARACTERS ? `${id.slice(0, LABEL_CHARACTERS - 1)}…` : id;
        const [from, width] = [x(seq), 26 + name.length * CHARACTER_PX];
        const side = from + width > node.clientWidth ? -1 : 1;
        const level = taken.findIndex((end) => end < Math.min(from, from + side * width));
        const [y, end] = [FORK_YS[level] ?? LINE_Y + 16, from + side * (level < 0 ? 4 : 14)];
        if (level >= 0) taken[level] = Math.max(from, from + side * width) + 8;
        const text = { x: end + side * 9, y: y + 4, "text-anchor": side > 0 ? "start" : "end" };
        return svg(
          "a",
          {
            href: agentHref(id, "trajectory"),
            "aria-label": `Fork ${id}`,
            tabindex: level < 0 && -1,
          },
          line(
            "fork",
            `M${from} ${LINE_Y}Q${from} ${y} ${end} ${y}`,
            `${id}, forked at ${number(seq)}`,
          ),
          dot("fork", end, y),
          level >= 0 && svg("text", text, name),
        );
      });
  }

  function mark(first, last) {
    shown = [first, last];
    view.setAttribute("x", x(first) - 5);
    view.setAttribute("width", Math.max(0, x(last) - x(first)) + 10);
  }

  function draw() {
    if (!node.clientWidth) return;
    const own = x(shape.inherited);
    picture.setAttribute("height", shape.forks.length ? HEIGHT : LINE_Y + 24);
    fill(
      picture,
      view,
      line("step", `M${MARGIN} ${LINE_Y}H${own}`, "Inherited"),
      [...shape.starts].map(compaction),
      shape.abandoned.map(reverted),
      forks(),
      line("line", `M${own} ${LINE_Y}H${x(shape.last)}`, "Its own events"),
      dot("line", x(shape.last), LINE_Y),
    );
    mark(...shown);
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(node);
  return { node, draw, mark };
}
