// An agent's page: its heading and its tabs.

import { chat } from "../chat/chat.js";
import { agentHref, href } from "../core/address.js";
import { h, showing } from "../core/dom.js";
import { count, tokens } from "../core/format.js";
import { promptView } from "../prompt/prompt.js";
import { trajectory } from "../trajectory/trajectory.js";
import { agentLink, failure, notFound, pageHead } from "../ui/blocks.js";
import { tabs } from "../ui/controls.js";
import { details } from "./details.js";
import { standing } from "./list.js";
import { subagents } from "./subagents.js";
import { watchAgent } from "./watch.js";

const VIEWS = { chat, trajectory, prompt: promptView, subagents, details };
const LABELS = {
  chat: "Chat",
  trajectory: "Trajectory",
  prompt: "Prompt",
  subagents: "Subagents",
  details: "Details",
};

function summary({ type, seq, usage, parent, forked_from: source }) {
  return [
    parent && h("span", {}, "subagent of ", agentLink(parent)),
    source && h("span", {}, "fork of ", agentLink(source.agent, "trajectory", { seq: source.seq })),
    [type, count(seq, "event"), count(tokens(usage), "token")].map((text) => h("span", {}, text)),
  ];
}

export async function agentPage({ id, tab = "chat", query, signal }) {
  if (!Object.hasOwn(VIEWS, tab)) throw notFound();
  const watch = await watchAgent(id, signal);
  const [beside, actions] = [h("span.standing", { role: "status" }), h("div.summary")];
  const showStanding = showing(beside, standing);
  watch.listen(({ status, waiting_for, last_error }) =>
    showStanding({ status, waiting_for, last_error }),
  );
  watch.listen(showing(actions, summary));
  const below = tabs("Views of the agent", LABELS, tab, (name) => agentHref(id, name));
  return [
    pageHead({ title: id, trail: [["Agents", href("agents")]], beside, actions, below }),
    await VIEWS[tab](watch, query).catch(failure),
  ];
}
