// The request that one iteration sent to its model.

import { agentHref, changed } from "../core/address.js";
import { getText, parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, json, number, oneLine, size } from "../core/format.js";
import { seek } from "../core/history.js";
import { branchingButtons } from "../trajectory/branching.js";
import { badge, card, empty, notFound, notice, scrolling } from "../ui/blocks.js";
import { button, save, tabs } from "../ui/controls.js";
import { clipped, code, disclosure, plain } from "../ui/text.js";
import { readable } from "./formats.js";

const MESSAGES = 30;
const FIRST_BLOCKS = 8;
const FIRST_TOOLS = 30;
const FIRST_CHARACTERS = 3000;
const LOOKS = { readable: "Readable", json: "JSON", raw: "Raw" };
const KINDS = { thinking: "Thinking", call: "Call", result: "Result", data: "Data" };

function drawBlock({ kind, text, label }) {
  if (kind === "text") return clipped(text, (part) => h("div.plain", {}, part), FIRST_CHARACTERS);
  const summary = [KINDS[kind], label && h("b.id", {}, label), h("span.line", {}, oneLine(text))];
  return disclosure(summary, () => (kind === "thinking" ? plain : code)(text));
}

const drawMessage = ({ role, blocks }) =>
  h(
    "article.said",
    { "data-role": role },
    h("h3", {}, role),
    clipped(blocks, (some) => some.map(drawBlock), FIRST_BLOCKS, "blocks"),
  );

const drawTool = (tool) =>
  disclosure([h("b.id", {}, tool.name), h("span.line", {}, tool.description)], () =>
    code(json(tool)),
  );

function drawReadable(request, until) {
  const { settings, instructions, tools, messages } = readable(request);
  const end = Math.min(messages.length, Math.max(1, Number(until) || Infinity));
  const start = Math.max(0, end - MESSAGES);
  const paging = h(
    "div.toolbar",
    {},
    h("span.muted", {}, `${number(start + 1)} to ${number(end)} of ${number(messages.length)}`),
    start > 0 && [
      button("First", changed({ until: MESSAGES })),
      button("Earlier", changed({ until: start })),
    ],
    end < messages.length && button("Later", changed({ until: end + MESSAGES })),
  );
  const setup = [
    instructions ? plain(instructions) : h("p.muted", {}, "None."),
    disclosure(count(tools.length, "tool"), () =>
      clipped(tools, (some) => some.map(drawTool), FIRST_TOOLS, "tools"),
    ),
    disclosure(["Settings", h("span.line", {}, String(settings.model ?? ""))], () =>
      code(json(settings)),
    ),
  ];
  return [
    card("Instructions", h("div.padded", {}, setup)),
    card("Messages", messages.slice(start, end).map(drawMessage), paging),
  ];
}

/** Cut from the answer's text: parsing it and writing it again would change the bytes. */
const requestIn = (answer) =>
  answer.slice(
    answer.indexOf('"request":') + '"request":'.length,
    answer.lastIndexOf(',"verified":'),
  );

export async function promptView(watch, { at: wanted, head, look = "readable", until }) {
  if (!Object.hasOwn(LOOKS, look)) throw notFound();
  const answer = await getText(`${watch.path}/prompt`, { at: wanted, head }).catch((error) => {
    if (error.code !== "prompt_not_found") throw error;
  });
  if (!answer)
    return empty(
      "prompt",
      "No prompt yet",
      "Each request to the model can be read here, once there is one.",
    );
  const [{ at, request, verified }, raw] = [parse(answer), requestIn(answer)];
  const near = (from) => seek(watch.id, ["IterationStart"], { head, ...from });
  const [before, after] = await Promise.all([near({ before: at }), near({ after: at })]);
  const step = (label, icon, to) =>
    button(label, to && changed({ at: to.seq, until: null }), { icon, bare: true });
  const looks = {
    readable: () => drawReadable(request, until),
    json: () => code(json(request)),
    raw: () => code(raw),
  };
  const bar = h(
    "div.toolbar",
    {},
    step("Previous iteration", "left", before),
    step("Next iteration", "right", after),
    h(
      "a",
      { href: agentHref(watch.id, "trajectory", { seq: at, head }) },
      `Iteration at event ${number(at)}`,
    ),
    verified ? badge("verified") : badge("failed", "not verified"),
    h("span.muted", {}, size(new Blob([raw]).size)),
    h(
      "div.actions",
      {},
      tabs("Look", LOOKS, look, (name) => changed({ at, look: name }), "segments"),
      button("Download the request", () => save(`${watch.id}-${at}.json`, raw), {
        icon: "download",
        bare: true,
      }),
      (head ?? "main") === "main" && branchingButtons(watch, at),
    ),
  );
  const doubt =
    !verified &&
    notice("bad", "These bytes do not have the hash that was stored when the request was sent.");
  return scrolling(bar, doubt, looks[look]());
}
