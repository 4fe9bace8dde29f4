// Forking and reverting. Both need a boundary, so from any other event they offer the nearest.

import { agentHref, go } from "../core/address.js";
import { newId, post } from "../core/api.js";
import { number } from "../core/format.js";
import { BOUNDARIES, seek } from "../core/history.js";
import { button, field, input, select, textarea } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";

async function boundaries(agent, seq) {
  const [before, after] = await Promise.all([
    seek(agent, BOUNDARIES, { before: seq }),
    seek(agent, BOUNDARIES, { after: seq - 1 }),
  ]);
  const option = (event, where) =>
    event && [event.seq, `${where}: event ${number(event.seq)}, ${event.type}`];
  if (after?.seq === seq) return [option(after, "Here")];
  const options = [option(after, "After this"), option(before, "Before this")].filter(Boolean);
  return options.sort(([a], [b]) => Math.abs(a - seq) - Math.abs(b - seq));
}

async function fork(watch, seq) {
  const [places, id] = [await boundaries(watch.id, seq), newId("fork")];
  if (!places.length)
    throw new Error("There is nowhere to fork from until an iteration has ended.");
  dialog({
    title: `Fork ${watch.id}`,
    text: "A new agent goes on from this point. This one is not changed.",
    action: "Fork",
    fields: [
      field("From", select("at", places)),
      field("Id", input("id", { placeholder: id })),
      field("First message", textarea("content"), "Optional. Without one, the fork is idle."),
    ],
    async submit(values) {
      go(
        agentHref((await post(`${watch.path}/forks`, { id, ...values, at: Number(values.at) })).id),
      );
    },
  });
}

async function revert(watch, seq) {
  dialog({
    title: `Revert ${watch.id}`,
    text:
      "The conversation goes on from this point. The open turn is cancelled, as are later subagents " +
      "and schedules. Later events stay in the trajectory, and you can revert to them again.",
    action: "Revert",
    kind: "danger",
    fields: field("To", select("to", [...(await boundaries(watch.id, seq)), [0, "The beginning"]])),
    async submit({ to }) {
      await post(`${watch.path}/revert`, { to: Number(to) });
      go(agentHref(watch.id, "trajectory"));
    },
  });
}

export const branchingButtons = (watch, seq) => [
  button("Fork", () => fork(watch, seq), { icon: "fork" }),
  button("Revert", () => revert(watch, seq), { icon: "revert" }),
];
