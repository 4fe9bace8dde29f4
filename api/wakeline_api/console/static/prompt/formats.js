// A request in any provider's format, as one shape: instructions, tools, settings and messages.
// A message has a `role` and `blocks`, and a block a `kind`, a `text` and perhaps a `label`.
// What is not recognized is shown as JSON, so nothing that the model saw is left out.

import { json } from "../core/format.js";

const block = (kind, text, label) => ({ kind, text, label });

const call = (name, values) =>
  block("call", typeof values === "string" ? values : json(values), name);

const textsOf = (content) =>
  blocksOf(content)
    .map((each) => each.text)
    .join("\n");

function blocksOf(content) {
  if (typeof content === "string") return [block("text", content)];
  return (content ?? []).map(partOf);
}

function partOf(part) {
  if (typeof part.text === "string") return block("text", part.text);
  if (typeof part.thinking === "string") return block("thinking", part.thinking);
  if (part.type === "reasoning" && part.summary?.length)
    return block("thinking", textsOf(part.summary));
  if (part.type === "tool_use") return call(part.name, part.input);
  if (part.function) return call(part.function.name, part.function.arguments);
  if (part.name && "arguments" in part) return call(part.name, part.arguments);
  if (part.type === "tool_result") return block("result", textsOf(part.content), part.tool_use_id);
  if (part.type === "function_call_output") return block("result", part.output, part.call_id);
  if (part.outcome) return block("result", part.content, `${part.call} (${part.outcome})`);
  return block("data", json(part), part.type ?? part.media_type);
}

function messageOf(entry) {
  const { role, tool_call_id: answers } = entry;
  if (!role)
    return {
      role: entry.type === "function_call_output" ? "tool" : "assistant",
      blocks: [partOf(entry)],
    };
  if (answers) return { role, blocks: [block("result", textsOf(entry.content), answers)] };
  const thinking = entry.reasoning_content ?? entry.reasoning;
  const content = entry.content ?? entry.text ?? entry.parts ?? entry.blocks ?? entry.results;
  const blocks = [...blocksOf(content), ...blocksOf(entry.tool_calls)];
  return { role, blocks: thinking ? [block("thinking", thinking), ...blocks] : blocks };
}

export function readable({ system, instructions, tools = [], messages, input, ...settings }) {
  const all = (messages ?? input).map(messageOf);
  const opening = all[0]?.role === "system" ? all.shift().blocks : system;
  return {
    settings,
    instructions: instructions ?? textsOf(opening),
    tools: tools.map((tool) => tool.function ?? tool),
    messages: all,
  };
}
