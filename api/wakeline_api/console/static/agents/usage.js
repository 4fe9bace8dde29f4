// Tokens and credits over a period.

import { changed } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, tokens } from "../core/format.js";
import {
  agentLink,
  empty,
  notFound,
  pageHead,
  pager,
  scrolling,
  table,
  tile,
} from "../ui/blocks.js";
import { tabs } from "../ui/controls.js";

const PAGE = 200;
const DAY_MS = 86_400_000;
const PERIODS = { 1: "24 hours", 7: "7 days", 30: "30 days", 90: "90 days" };
const GROUPS = { type: "Type", model: "Model", owner: "Owner", agent: "Agent" };
const COUNTS = {
  input: "Input",
  output: "Output",
  cache_read: "Cache read",
  cache_write: "Cache write",
  credits: "Credits",
};

function breakdown(rows, by) {
  const most = Math.max(1, ...rows.map(tokens));
  const name = (row) =>
    by === "agent" ? agentLink(row.agent) : (row[by] ?? h("span.muted", {}, "None"));
  const bar = (row) =>
    h("div.bar", {}, h("div", { style: { width: `${(100 * tokens(row)) / most}%` } }));
  const counts = Object.entries(COUNTS).map(([key, title]) => [
    title,
    (row) => number(row[key]),
    "number",
  ]);
  const columns = [[GROUPS[by], name], ["Tokens", bar, "minor"], ...counts];
  return table(
    columns,
    rows.toSorted((a, b) => tokens(b) - tokens(a)),
  );
}

export async function usage({ query: { days = "7", by = "type", cursor } }) {
  if (!Object.hasOwn(PERIODS, days) || !Object.hasOwn(GROUPS, by)) throw notFound();
  const from = new Date(Date.now() - days * DAY_MS).toISOString();
  const [all, page] = await Promise.all([
    get("usage", { from }),
    get("usage", { from, group_by: by, cursor, limit: PAGE }),
  ]);
  const total = (key) => number(all.items.reduce((sum, row) => sum + row[key], 0));
  const none = empty(
    "chart",
    "No usage in this period",
    "Tokens are counted as agents call their models.",
  );
  const choice = (label, choices, name, chosen) =>
    tabs(label, choices, chosen, (value) => changed({ [name]: value, cursor: null }), "segments");
  return [
    pageHead({ title: "Usage", actions: choice("Period", PERIODS, "days", days) }),
    scrolling(
      h(
        "div.tiles",
        {},
        Object.entries(COUNTS).map(([key, label]) => tile(label, total(key))),
      ),
      h("div.toolbar", {}, h("span.muted", {}, "Group by"), choice("Group by", GROUPS, "by", by)),
      h("div.card", {}, page.items.length ? breakdown(page.items, by) : none),
      pager(page.next),
    ),
  ];
}
