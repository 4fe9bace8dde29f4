// A head of an agent as a graph: a map of the whole, the events in view, and the selected one.

import { agentHref, go, remember } from "../core/address.js";
import { get } from "../core/api.js";
import { fill, h, showing } from "../core/dom.js";
import { count } from "../core/format.js";
import { coalesced, poll } from "../core/pace.js";
import { empty } from "../ui/blocks.js";
import { input, select, toast } from "../ui/controls.js";
import { inspect } from "./inspector.js";
import { historyMap } from "./map.js";
import { EventPages } from "./pages.js";
import { drawRow } from "./row.js";
import { windowedRows } from "./rows.js";
import { Shape } from "./shape.js";

const SIDE_HEADS = 100;
const FORKS = 100;
const LAST_EVENTS = 1000; // read whatever is in view, for the reverts among them
const READ_GAP_MS = 60;
const EVERY_MS = 5000;
const LEGEND = {
  line: "Head",
  compaction: "Compaction",
  revert: "Reverted",
  fork: "Fork or subagent",
};

/** Returns the heads, and whether there are more branches than were read. */
async function readBranches(watch, head, shape) {
  const [heads, forks] = await Promise.all([
    get(`${watch.path}/heads`, { limit: SIDE_HEADS }),
    head === "main" ? get("agents", { forked_from: watch.id, limit: FORKS }) : { items: [] },
  ]);
  shape.forks = forks.items.map(({ id, forked_from }) => ({ id, seq: forked_from.seq }));
  const startOf = (name) => Number(name.split("-")[1]);
  if (head === "main") {
    shape.inherited = watch.agent.forked_from?.seq ?? 0;
    for (const { name } of heads.items) if (startOf(name)) shape.starts.add(startOf(name));
  } else shape.inherited = startOf(head) || 0;
  const end = async () => {
    const { items } = await get(`${watch.path}/events`, {
      head,
      before: Number.MAX_SAFE_INTEGER,
      limit: 1,
    });
    return items[0]?.seq ?? 0;
  };
  shape.last = Math.max(
    shape.last,
    heads.items.find(({ name }) => name === head)?.seq ?? (await end()),
  );
  return {
    names: heads.items.map(({ name }) => name),
    isPartial: Boolean(heads.next || forks.next),
  };
}

function headChoice(watch, head, { names, isPartial }) {
  const options = [...new Set([...names, head])].map((name) => [name, name]);
  const onchange = ({ target }) => go(agentHref(watch.id, "trajectory", { head: target.value }));
  return [
    select("head", options, head, { "aria-label": "Head", onchange }),
    isPartial && h("span.muted", {}, `Showing the newest ${FORKS} forks and compactions.`),
  ];
}

function positionForm(onpick) {
  const position = input("seq", {
    type: "number",
    min: 1,
    placeholder: "Go to event",
    "aria-label": "Go to event",
  });
  function onsubmit(event) {
    event.preventDefault();
    if (position.value) onpick(Number(position.value));
  }
  return h("form", { onsubmit }, position);
}

const legend = () =>
  h(
    "div.legend",
    {},
    Object.entries(LEGEND).map(([family, label]) => h("span", { "data-family": family }, label)),
  );

export async function trajectory(watch, { head = "main", seq }) {
  const shape = new Shape();
  const pages = new EventPages(watch, head, shape.learn);
  const heads = h("div.toolbar");
  const showHeads = showing(heads, (known) => headChoice(watch, head, known));
  showHeads(await readBranches(watch, head, shape));
  let [inView, selected] = [[1, 0], null];

  const inspector = h("aside.inspector", { "aria-label": "Event" });
  const showEvent = showing(inspector, ([event]) =>
    event
      ? inspect(watch, head, event, shape)
      : empty(
          "fork",
          shape.last ? "Select an event" : "No events yet",
          "See what it holds and the prompt around it, or fork or revert from it.",
        ),
  );
  const showSelected = () =>
    showEvent([
      pages.at(selected),
      shape.stretchAt(selected),
      shape.forksAt(selected),
      !shape.last,
    ]);
  const lacks = ([first, last]) =>
    Array.from({ length: last - first + 1 }).some((_, index) => !pages.at(first + index));

  const rows = windowedRows({
    label: "Events",
    content: (seq) => pages.at(seq) && drawRow(pages.at(seq), shape),
    onview(...range) {
      map.mark(...(inView = range));
      if (lacks(range) && String(range) !== failedAt) read();
    },
    onselect(seq) {
      selected = seq;
      if (!watch.signal.aborted && rows.node.isConnected) remember({ seq });
      if (pages.at(seq)) showSelected();
    },
  });
  const map = historyMap(shape, rows.select);
  const total = h("span.muted");

  function draw() {
    rows.redraw(shape.last);
    map.draw();
    fill(total, count(shape.last, "event"));
    if (selected === null || pages.at(selected)) showSelected();
  }

  // One read at a time, of what is in view by then: dragging past 100,000 rows reads few of them.
  let failedAt = null;
  const read = coalesced(async () => {
    if (watch.signal.aborted) return;
    try {
      await pages.cover(...inView);
      draw();
    } catch (error) {
      failedAt = String(inView);
      toast(error.message);
    }
  }, READ_GAP_MS);

  let learned = 0;
  async function readEnd() {
    const last = shape.last;
    if (last > learned) await pages.read(Math.max(learned, last - LAST_EVENTS), LAST_EVENTS);
    [learned, failedAt] = [last, null];
  }

  await readEnd();
  draw();
  if (Number(seq) > 0) rows.select(Math.floor(seq));
  watch.listen((agent) => {
    if (head !== "main" || agent.seq <= shape.last) return;
    shape.last = agent.seq;
    readEnd().then(draw, draw); // a row that is missing is asked for again, and then says why
  });
  poll(watch.signal, EVERY_MS, async () => {
    const extent = () => JSON.stringify([shape.last, shape.starts.size, shape.forks, failedAt]);
    const before = extent();
    showHeads(await readBranches(watch, head, shape));
    await readEnd();
    if (extent() !== before) draw();
  });

  const toolbar = h("div.toolbar", {}, heads, positionForm(rows.select), total, legend());
  return h("div.trajectory", {}, h("div.graph", {}, toolbar, map.node, rows.node), inspector);
}
