// All that one event holds, and what can be done from it.

import { agentHref, go } from "../core/address.js";
import { h } from "../core/dom.js";
import { json, number } from "../core/format.js";
import { seek } from "../core/history.js";
import { badge, facts } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { code, disclosure, plain } from "../ui/text.js";
import { branchingButtons } from "./branching.js";
import { chip, linksOf } from "./row.js";

const PLACE = ["seq", "id", "parent", "at", "agent", "type"];

const value = (each) => (typeof each === "object" ? code(json(each)) : plain(String(each)));

function promptButton(watch, head, { seq }) {
  async function open() {
    const near = (from) => seek(watch.id, ["IterationStart"], { head, ...from });
    const start = (await near({ before: seq + 1 })) ?? (await near({ after: seq }));
    if (!start) throw new Error("The model was not called near this event.");
    go(agentHref(watch.id, "prompt", { at: start.seq, head: head === "main" ? null : head }));
  }
  return button("Prompt", open, { icon: "prompt" });
}

export function inspect(watch, head, event, shape) {
  const { seq, at, type } = event;
  const fields = Object.entries(event).filter(
    ([name, each]) => !PLACE.includes(name) && (each ?? "") !== "",
  );
  const links = linksOf(event, shape);
  const target =
    type === "Revert" && event.to > 0 && agentHref(watch.id, "trajectory", { seq: event.to });
  return [
    h(
      "header",
      {},
      h("h2", {}, type),
      shape.stretchAt(seq) && badge("waiting", "reverted"),
      seq <= shape.inherited && badge("inherited"),
      h("p.muted", {}, `Event ${number(seq)} · ${new Date(at).toLocaleString()}`),
    ),
    h(
      "div.toolbar",
      {},
      head !== "inbox" && promptButton(watch, head, event),
      head === "main" && branchingButtons(watch, seq),
    ),
    (links.length > 0 || target) &&
      h(
        "div.toolbar",
        {},
        links.map((link) => chip(link)),
        target && chip(["revert", `Event ${number(event.to)}`, target]),
      ),
    facts(Object.fromEntries(fields.map(([name, each]) => [name, value(each)]))),
    disclosure("JSON", () => code(json(event))),
  ];
}
