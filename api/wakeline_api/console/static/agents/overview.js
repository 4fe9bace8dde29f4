// What is running, waiting or failing.

import { href } from "../core/address.js";
import { get } from "../core/api.js";
import { h, showing } from "../core/dom.js";
import { number } from "../core/format.js";
import { poll } from "../core/pace.js";
import { card, pageHead, scrolling, tile } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { waitingCalls } from "./calls.js";
import { newAgentButton } from "./create.js";
import { agentTable, isFailing, noAgents } from "./list.js";

// The service reads each agent to know its status, so one page serves all three groups.
const NEWEST_AGENTS = 500;
const CALLS = 20;
const ROWS = 8;
const EVERY_MS = 5000;

const GROUPS = [
  ["Running", "busy", (agent) => agent.status === "running"],
  ["Waiting", "wait", (agent) => agent.status === "waiting"],
  ["Failing", "bad", isFailing],
];

const search = (label) => href("agents", { status: label.toLowerCase() });

function tiles({ agents, calls }) {
  const total = (page) => `${number(page.items.length)}${page.next ? "+" : ""}`;
  const group = ([label, tone, has]) => {
    const found = agents.items.filter(has).length;
    return tile(label, number(found), { href: search(label), tone: found > 0 && tone });
  };
  const scope = `These are of the ${NEWEST_AGENTS} newest agents. Open a count to search them all.`;
  return [
    h(
      "div.tiles",
      {},
      GROUPS.map(group),
      tile("Calls that wait", total(calls), { tone: calls.items.length > 0 && "wait" }),
      tile("Agents", total(agents), { href: href("agents") }),
    ),
    agents.next && h("p.muted", {}, scope),
  ];
}

function lists(agents) {
  if (!agents.length) return h("div.card", {}, noAgents());
  const recent = agents.toSorted((a, b) => new Date(b.updated_at) - new Date(a.updated_at));
  const list = (label, found, all) =>
    found.length > 0 &&
    card(label, agentTable(found.slice(0, ROWS)), button("See all", all, { kind: "quiet" }));
  const resting = recent.filter((agent) => !GROUPS.some(([, , has]) => has(agent)));
  return [
    GROUPS.map(([label, , has]) => list(label, recent.filter(has), search(label))),
    list("Recently active", resting, href("agents")),
  ];
}

export async function overview({ signal }) {
  const [top, waiting, rest] = [h("div.stack"), h("div.waiting-calls"), h("div.stack")];
  const callsCard = card("Calls that wait", waiting, h("span.muted", {}, "Oldest first"));
  const [showTiles, showLists] = [showing(top, tiles), showing(rest, lists)];
  const showCalls = waitingCalls(waiting, read);
  async function read() {
    const [agents, calls] = await Promise.all([
      get("agents", { limit: NEWEST_AGENTS }),
      get("calls", { limit: CALLS }),
    ]);
    showTiles({ agents, calls });
    showCalls(calls.items);
    showLists(agents.items);
    callsCard.hidden = !calls.items.length;
  }
  await read();
  poll(signal, EVERY_MS, read);
  return [
    pageHead({ title: "Overview", actions: newAgentButton() }),
    scrolling(top, callsCard, rest),
  ];
}
