// One event, with its slice of the graph. Each slice meets those above and below at its edges.

import { agentHref } from "../core/address.js";
import { h, svg } from "../core/dom.js";
import { clock, number } from "../core/format.js";
import { sideHead } from "./shape.js";
import { familyOf, summaryOf } from "./summary.js";

export const ROW_PX = 30;
const MIDDLE = ROW_PX / 2;
const [LINE, REVERTED, SIDE, OUT, WIDTH] = [14, 30, 46, 62, 68];
const MOST_CHIPS = 2;

function stroke(family, [x1, y1], [x2, y2]) {
  const y = (y1 + y2) / 2;
  return svg("path", {
    d: `M${x1} ${y1}C${x1} ${y} ${x2} ${y} ${x2} ${y2}`,
    "data-family": family,
  });
}

const leaving = (family, from, to) =>
  svg("path", { d: `M${from} ${MIDDLE}H${to}`, "data-family": family });

const dot = (family, x, r) => svg("circle", { cx: x, cy: MIDDLE, r, "data-family": family });

function slice(event, shape, branches) {
  const { seq, type } = event;
  const [stretch, compaction] = [shape.stretchAt(seq), shape.compactionAt(seq)];
  const [x, family] = [stretch ? REVERTED : LINE, familyOf(event)];
  const [top, bottom] = [seq === 1 ? MIDDLE : 0, seq === shape.last ? MIDDLE : ROW_PX];
  const closes = compaction?.seq === seq;
  return svg(
    "svg.slice",
    { width: WIDTH, height: ROW_PX, "aria-hidden": "true" },
    stroke(seq <= shape.inherited ? "step" : "line", [LINE, top], [LINE, bottom]),
    stretch && stroke("revert", [seq === stretch[0] ? LINE : x, top], [x, MIDDLE]),
    stretch && seq < stretch[1] && stroke("revert", [x, MIDDLE], [x, ROW_PX]),
    type === "PromptCompactionStart" && stroke("compaction", [x, MIDDLE], [SIDE, ROW_PX]),
    compaction &&
      stroke(
        "compaction",
        [SIDE, 0],
        [closes && compaction.adopted ? x : SIDE, closes ? MIDDLE : ROW_PX],
      ),
    branches && [leaving("fork", x, OUT), dot("fork", OUT, 4)],
    dot(family, x, family === "step" ? 2.5 : 4.5),
  );
}

/** Where the graph goes on from this event: each a family, a label and an address. */
export function linksOf(event, shape) {
  const { type, seq, agent } = event;
  const to = (family, label, id, query) => [family, label, agentHref(id, "trajectory", query)];
  return [
    ...shape.forksAt(seq).map(({ id }) => to("fork", id, id, { seq: seq + 1 })),
    type === "AgentSpawned" && to("fork", event.child, event.child),
    type === "ThreadForkConfig" &&
      to("fork", event.source, event.source, { seq: event.source_seq }),
    type === "PromptCompactionStart" &&
      to("compaction", sideHead(seq), agent.split("#")[0], { head: sideHead(seq) }),
  ].filter(Boolean);
}

export const chip = ([family, label, href], attributes) =>
  h("a.chip", { href, "data-family": family, ...attributes }, label);

export function drawRow(event, shape) {
  const links = linksOf(event, shape);
  const branches = event.type === "AgentSpawned" || shape.forksAt(event.seq).length > 0;
  const isReverted = Boolean(shape.stretchAt(event.seq));
  return [
    slice(event, shape, branches),
    h("span.seq", {}, number(event.seq)),
    h("span.type", { "data-family": familyOf(event) }, event.type),
    h(
      "span.line",
      {},
      isReverted ? h("s", { title: "Reverted" }, summaryOf(event)) : summaryOf(event),
    ),
    // The inspector has them all, for the keyboard too.
    links.slice(0, MOST_CHIPS).map((link) => chip(link, { tabindex: -1 })),
    h("time", { datetime: event.at }, clock(event.at)),
  ];
}
