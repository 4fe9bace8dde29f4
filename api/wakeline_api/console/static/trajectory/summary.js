// An event in one line, and the family that gives it its colour.

import {
  argumentLine,
  count,
  number,
  oneLine,
  shortCommit,
  textOf,
  tokens,
} from "../core/format.js";

const said = (event) => textOf(event.content);

const SUMMARIES = {
  AgentDone: (event) => [event.status, event.error?.message].filter(Boolean).join(": "),
  AgentSpawned: (event) => event.agent_type,
  AgentStart: (event) => `revision ${event.revision}`,
  AgentWaiting: (event) => `for ${event.waiting_for}`,
  BuildFinished: (event) => `${event.status} at ${shortCommit(event.commit)}`,
  ExternalAgentNotification: (event) => `${event.sender}: ${said(event)}`,
  FilesCommitted: (event) => shortCommit(event.commit),
  IterationEnd: (event) => `${event.finish}, ${count(tokens(event.usage), "token")}`,
  IterationStart: (event) => `prompt ${event.prompt.slice(0, 12)}`,
  MessageSent: (event) => `${event.kind} to ${event.to}: ${said(event)}`,
  Revert: (event) => (event.to ? `to event ${number(event.to)}` : "to the beginning"),
  ThreadForkConfig: (event) => `from ${event.source} at event ${number(event.source_seq)}`,
  ToolApprovalDecided: (event) => (event.approved ? "approved" : `denied ${event.reason ?? ""}`),
  ToolCall: (event) => `${event.name}(${argumentLine(event.arguments)})`,
  ToolExecutionEnd: (event) => `${event.outcome}: ${event.content}`,
};

const other = (event) =>
  event.text ??
  event.summary ??
  event.error?.message ??
  event.problem ??
  event.name ??
  event.call ??
  said(event);

export const summaryOf = (event) => oneLine(String((SUMMARIES[event.type] ?? other)(event)));

const FAMILIES = [
  ["failure", /Failed$|Rejected$|^RunTakenOver$/],
  ["message", /^UserMessage$|^ExternalAgent|^Message/],
  ["model", /^Thinking$|^Content$/],
  ["tool", /^ToolCall$|^ToolExecutionEnd$|^ToolApproval|^FilesCommitted$|^BuildFinished$/],
  ["compaction", /^PromptCompaction/],
  ["revert", /^Revert$/],
  ["fork", /^ThreadForkConfig$|^AgentSpawned$/],
];

export function familyOf({ type, status }) {
  if (status === "failed") return "failure";
  return FAMILIES.find(([, types]) => types.test(type))?.[0] ?? "step";
}
