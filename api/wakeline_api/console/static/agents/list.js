import { go, href } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, tokens } from "../core/format.js";
import {
  agentLink,
  badge,
  empty,
  pageHead,
  pager,
  scrolling,
  statusBadge,
  table,
  when,
} from "../ui/blocks.js";
import { field, input, select, valuesOf } from "../ui/controls.js";
import { newAgentButton } from "./create.js";

const PAGE = 50;
const MOST_REQUESTS = 5; // a filtered page may be empty, and still have a next
const STATUSES = ["running", "waiting", "failing", "idle", "stopped"];

// A turn that someone cancelled leaves an error too.
const CANCELLED = ["stopped", "reverted", "superseded"];

export const isFailing = ({ last_error: error }) =>
  error !== null && !CANCELLED.includes(error.code);

export const standing = (agent) => [
  statusBadge(agent),
  isFailing(agent) &&
    h("span", { title: agent.last_error.message }, " ", badge("failed", agent.last_error.code)),
];

const COLUMNS = [
  ["Agent", (agent) => agentLink(agent.id), "wide"],
  ["Status", standing, "wide"],
  ["Type", (agent) => agent.type, "minor"],
  ["Owner", (agent) => agent.owner, "minor"],
  ["Events", (agent) => number(agent.seq), "number minor"],
  ["Tokens", (agent) => number(tokens(agent.usage)), "number minor"],
  ["Active", (agent) => when(agent.updated_at), "number minor"],
];

export const agentTable = (agents) => h("div.aligned", {}, table(COLUMNS, agents));

async function find({ status, type, owner, parent, forked_from, cursor }) {
  // The API has no such status, so failing agents are picked out here.
  const failing = status === "failing";
  const filters = { type, owner, parent, forked_from, status: failing ? null : status };
  for (let requests = 1; ; requests++) {
    const page = await get("agents", { ...filters, cursor, limit: failing ? 4 * PAGE : PAGE });
    const items = failing ? page.items.filter(isFailing) : page.items;
    cursor = page.next;
    if (items.length || !cursor || requests === MOST_REQUESTS) return { items, next: cursor };
  }
}

function filters(query, types) {
  const any = (names) => [["", "Any"], ...names.map((name) => [name, name])];
  function apply(event) {
    event.preventDefault();
    go(href("agents", valuesOf(event.currentTarget)));
  }
  return h(
    "form.filters",
    { onsubmit: apply },
    field("Status", select("status", any(STATUSES), query.status)),
    field("Type", select("type", any(types.map((type) => type.name)), query.type)),
    field("Owner", input("owner", { value: query.owner })),
    field("Parent", input("parent", { value: query.parent })),
    h("button.button", {}, "Filter"),
  );
}

export const noAgents = () =>
  empty("agent", "No agents yet", "Create one, and send it a message.", newAgentButton());

export async function agentList({ query }) {
  const [{ items, next }, types] = await Promise.all([find(query), get("types")]);
  const advice = next ? "None so far. Older agents are on the next page." : "Try other filters.";
  const none = Object.keys(query).length ? empty("agent", "No agent matches", advice) : noAgents();
  return [
    pageHead({ title: "Agents", actions: newAgentButton() }),
    scrolling(
      filters(query, types.items),
      h("div.card", {}, items.length ? agentTable(items) : none),
      pager(next),
    ),
  ];
}
