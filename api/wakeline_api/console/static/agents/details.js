// An agent's settings, usage and schedules.

import { agentHref, go, href, path } from "../core/address.js";
import { get, post, request } from "../core/api.js";
import { h, showing } from "../core/dom.js";
import { json, number, oneLine, textOf } from "../core/format.js";
import { agentLink, card, facts, notice, scrolling, table, tile, when } from "../ui/blocks.js";
import { button, field, select } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { code } from "../ui/text.js";
import { isFailing } from "./list.js";

function about(agent) {
  const { usage, last_error: error, workspace, project } = agent;
  const limits = Object.entries(agent.budget).filter(([, limit]) => limit !== null);
  const link = (label, base) => label && h("a", { href: href(base) }, label);
  return [
    isFailing(agent) && notice("bad", h("b", {}, error.code), " ", error.message),
    h(
      "div.tiles",
      {},
      tile("Input", number(usage.input)),
      tile("Output", number(usage.output)),
      tile("Cache read", number(usage.cache_read)),
      tile("Cache write", number(usage.cache_write)),
      tile("Credits", number(usage.credits)),
    ),
    card(
      "Settings",
      facts({
        Type: agent.type,
        Model: agent.model,
        Owner: agent.owner,
        Parent: agent.parent && agentLink(agent.parent),
        Workspace: link(workspace, path`workspaces/${workspace}`),
        Project: link(project, path`workspaces/${workspace}/projects/${project}`),
        Created: when(agent.created_at),
        Budget: limits.map(([name, limit]) =>
          h("div", {}, h("code", {}, name), ` ${number(limit)}`),
        ),
        Metadata: Object.keys(agent.metadata).length > 0 && code(json(agent.metadata)),
      }),
    ),
  ];
}

const SCHEDULE_COLUMNS = [
  ["Name", (each) => each.name],
  ["Message", (each) => oneLine(textOf(each.content))],
  [
    "Repeats",
    (each) => each.cron ?? (each.every ? `Every ${number(each.every)} s` : "No"),
    "minor",
  ],
  ["Next", (each) => new Date(each.next_at).toLocaleString(), "number"],
];

function erase(watch) {
  dialog({
    title: `Erase ${watch.id}?`,
    text: "Its history and its subagents are erased for good.",
    fields: field(
      "If it has forks",
      select("cascade", [
        ["false", "Erase nothing"],
        ["true", "Erase them too"],
      ]),
    ),
    action: "Erase",
    kind: "danger",
    submit: (query) => request("DELETE", watch.path, { query }).then(() => go(href("agents"))),
  });
}

export async function details(watch) {
  const schedules = (await get(`${watch.path}/schedules`)).items;
  const current = h("div.stack");
  watch.listen(showing(current, about));
  const compact = () =>
    post(`${watch.path}/compact`).then(() => go(agentHref(watch.id, "trajectory")));
  return scrolling(
    current,
    schedules.length > 0 && card("Schedules", table(SCHEDULE_COLUMNS, schedules)),
    h(
      "div.toolbar",
      {},
      button("Compact now", compact, { icon: "compact" }),
      button("Erase", () => erase(watch), { icon: "trash" }),
    ),
  );
}
