// The tree that an agent is in, from its root.

import { href, path } from "../core/address.js";
import { get } from "../core/api.js";
import { h, showing } from "../core/dom.js";
import { count, tokens } from "../core/format.js";
import { poll } from "../core/pace.js";
import { agentLink, empty, scrolling, when } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { standing } from "./list.js";

const CHILDREN = 50;
const FIRST_BRANCHES = 12; // each is a request. The reader opens the rest
const EVERY_MS = 5000;

/** The agent's ancestors from the root, and then itself. */
async function lineOf(agent) {
  return agent.parent
    ? [...(await lineOf(await get(path`agents/${agent.parent}`))), agent.id]
    : [agent.id];
}

/** Breadth first. A branch that was not read has no `children`. */
async function readTree(root, opened) {
  const tree = { agent: await get(path`agents/${root}`) };
  let spare = FIRST_BRANCHES;
  for (let level = [tree]; level.length; level = level.flatMap((each) => each.children ?? [])) {
    const read = level.filter((branch) => opened.has(branch.agent.id) || spare-- > 0);
    await Promise.all(read.map(readChildren));
  }
  return tree;
}

async function readChildren(branch) {
  const page = await get("agents", { parent: branch.agent.id, limit: CHILDREN });
  branch.children = page.items.toReversed().map((agent) => ({ agent }));
  branch.hasMore = page.next !== null;
}

export async function subagents(watch) {
  const line = await lineOf(watch.agent);
  const [opened, node] = [new Set(line), h("div")];

  function branch({ agent, children, hasMore }) {
    const open = () => opened.add(agent.id) && read();
    const all =
      hasMore && h("li", {}, button("All subagents", href("agents", { parent: agent.id })));
    const member = h(
      "div.member",
      { "aria-current": agent.id === watch.id && "true" },
      icon("agent"),
      agentLink(agent.id),
      standing(agent),
      !children && button("Look for subagents", open, { kind: "quiet" }),
      h(
        "span.muted",
        {},
        `${agent.type} · ${count(tokens(agent.usage), "token")} · `,
        when(agent.updated_at),
      ),
    );
    return h("li", {}, member, children?.length > 0 && h("ul", {}, children.map(branch), all));
  }

  const show = showing(node, (tree) =>
    tree.children.length
      ? h("ul.tree", { "aria-label": "Subagents" }, branch(tree))
      : empty("fork", "No subagents", "Those that this agent spawns appear here, with their own."),
  );
  const read = async () => show(await readTree(line[0], opened));
  await read();
  poll(watch.signal, EVERY_MS, read);
  return scrolling(node);
}
