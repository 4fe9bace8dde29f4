// How each item of a conversation looks.

import { agentHref, path } from "../core/address.js";
import { getBlob } from "../core/api.js";
import { h } from "../core/dom.js";
import { argumentLine, count, json, oneLine, shortCommit, textOf } from "../core/format.js";
import { agentLink, badge, notice, when } from "../ui/blocks.js";
import { button, save } from "../ui/controls.js";
import { markdown } from "../ui/markdown.js";
import { FIRST_CHARACTERS, clipped, code, disclosure, plain } from "../ui/text.js";

const FIRST_CALLS = 6;
const FROM_AGENTS = ["request", "progress", "final"];

const small = (label, icon, to) => button(label, to, { kind: "quiet", icon, bare: true });

function download(label, name, agent, blob) {
  const saveBlob = async () => save(name, await getBlob(path`agents/${agent}/blobs/${blob}`));
  return button(label, saveBlob, { icon: "download" });
}

const whole = ({ blob }, { agent }) =>
  blob && download("The whole text", `${blob}.txt`, agent, blob);

function parts(item, context, draw) {
  const part = ({ text, blob, name, media_type }) =>
    blob ? download(name ?? media_type, name ?? blob, context.agent, blob) : draw(text);
  return [
    Array.isArray(item.content) ? item.content.map(part) : draw(item.content),
    whole(item, context),
  ];
}

/** Stays open when its item is drawn again. */
function remembered(key, { opened }, summary, draw) {
  const ontoggle = (open) => (open ? opened.add(key) : opened.delete(key));
  return disclosure(summary, draw, { open: opened.has(key), ontoggle });
}

const callSummary = (name, line, state) => [h("b.id", {}, name), h("span.line", {}, line), state];

function call(each, seq, context) {
  const state = each.outcome ? badge(each.outcome) : badge("running", "pending");
  const summary = callSummary(each.name, argumentLine(each.arguments), state);
  return remembered(`${seq} ${each.call}`, context, summary, () => [
    h("h3", {}, "Arguments"),
    code(json(each.arguments)),
    each.outcome && [h("h3", {}, "Result"), code(each.content), whole(each, context)],
  ]);
}

function footer(item, { agent }, ...actions) {
  const address = agentHref(agent, "trajectory", { seq: item.seq });
  return h("footer", {}, when(item.at), actions, small("Show in the trajectory", "fork", address));
}

function report({ project, commit, file_count, build }) {
  const changed = file_count === null ? "" : `, ${count(file_count, "file")} changed`;
  const text = `${project} at ${shortCommit(commit)}${changed} `;
  return h("p.muted", {}, text, badge(build, `build ${build.replace("_", " ")}`));
}

const ROLES = {
  user: (item, context) => [
    h("div.bubble", {}, parts(item, context, plain)),
    footer(
      item,
      context,
      small("Edit", "edit", () => context.edit(item)),
      small("Regenerate the answer", "redo", () => context.regenerate(item)),
    ),
  ],
  assistant: (item, context) => [
    item.thinking &&
      remembered(
        `${item.seq}`,
        context,
        ["Thinking", h("span.line", {}, oneLine(item.thinking))],
        () => plain(item.thinking),
      ),
    item.content && clipped(item.content, markdown),
    item.calls.length > 0 &&
      clipped(
        item.calls,
        (some) => some.map((each) => call(each, item.seq, context)),
        FIRST_CALLS,
        "calls",
      ),
    footer(
      item,
      context,
      small("Show the prompt", "prompt", agentHref(context.agent, "prompt", { at: item.seq })),
    ),
  ],
  notification: (item, context) => [
    h(
      "header",
      {},
      h("span.muted", {}, `${item.kind[0].toUpperCase()}${item.kind.slice(1)} notice from`),
      FROM_AGENTS.includes(item.kind) ? agentLink(item.sender) : h("b", {}, item.sender),
      item.status && badge(item.status),
    ),
    parts(item, context, (text) => clipped(text, markdown)),
    item.report && report(item.report),
  ],
  failure: ({ error }) =>
    notice("bad", h("b", {}, "The turn failed: ", error.code), h("p", {}, error.message)),
};

export const drawItem = (item, context) =>
  h("article.item", { "data-role": item.role }, ROLES[item.role]?.(item, context));

/** A block that the model is still writing. Of a long one, the end. */
export function drawPartial({ type, text = "", name, arguments: written = "" }) {
  const end = text.slice(-FIRST_CHARACTERS);
  const content = {
    Thinking: () => h("div.plain.muted", {}, end),
    Content: () => markdown(end),
    ToolCall: () =>
      h("div.writing", {}, callSummary(name, written.slice(-80), badge("running", "writing"))),
  };
  // A screen reader gets the block once, when it is whole.
  const attributes = { "data-role": "assistant", "aria-hidden": "true" };
  return h("article.item.partial", attributes, content[type]?.());
}

/** A message that is stored, and that the agent has not admitted yet. */
export const drawQueued = (content) =>
  h(
    "article.item.queued",
    { "data-role": "user" },
    h("div.bubble", {}, plain(textOf(content))),
    badge("queued"),
  );
