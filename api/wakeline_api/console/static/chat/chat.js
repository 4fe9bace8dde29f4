// A live chat with one agent.

import { waitingCalls } from "../agents/calls.js";
import { path } from "../core/address.js";
import { get, getText } from "../core/api.js";
import { h, showing } from "../core/dom.js";
import { number } from "../core/format.js";
import { coalesced } from "../core/pace.js";
import { notice } from "../ui/blocks.js";
import { composer, edit, regenerate } from "./composer.js";
import { Conversation } from "./conversation.js";
import { chatLog } from "./log.js";

const CALLS = 20;
const READ_GAP_MS = 400;
// Events after which the agent's status, or its calls that wait, may be different.
const TELLING = /^(Connected|Agent(Start|Done|Waiting|Stopped)|ToolApproval\w+|ToolResultAwaited)$/;

function activity({ trouble, retrying, status, limit }) {
  if (trouble)
    return notice(
      trouble.passing ? "wait" : "bad",
      trouble.text,
      trouble.passing && " Reconnecting…",
    );
  if (retrying) {
    return notice(
      "wait",
      `${retrying.error.message} Trying again in ${number(Math.ceil(retrying.retry_in))} s.`,
    );
  }
  if (limit) return notice("wait", limit.message);
  if (status === "stopped") return h("p.muted", {}, "Stopped. A message starts it again.");
  return status === "running" && h("p.working", {}, "Working…");
}

export async function chat(watch) {
  const [conversation, queued] = [new Conversation(watch.id), new Map()];
  await conversation.load();
  const log = chatLog(conversation, queued, {
    agent: watch.id,
    opened: new Set(),
    regenerate: (item) => regenerate(watch, item),
    edit: async (item) =>
      edit(watch, item, item.blob && (await getText(path`agents/${watch.id}/blobs/${item.blob}`))),
  });

  const [calls, state] = [h("div.waiting-calls"), h("div.activity", { role: "status" })];
  const readCalls = async () =>
    showCalls((await get(`${watch.path}/calls`, { limit: CALLS })).items);
  // If this fails, so does the watch's own reading, which tells the reader and tries again.
  const read = coalesced(() => Promise.allSettled([watch.refresh(), readCalls()]), READ_GAP_MS);
  const showCalls = waitingCalls(calls, read);
  const showActivity = showing(state, activity);

  function showState() {
    const [{ trouble, retrying }, { status, waiting_for, last_error }] = [
      conversation,
      watch.agent,
    ];
    showActivity({
      trouble: trouble && { text: trouble.message, passing: trouble.passing },
      retrying,
      limit: ["budget", "retry"].includes(waiting_for) && last_error,
      status,
    });
  }

  function dropAdmitted() {
    for (const item of conversation.items) queued.delete(item.message_id);
  }

  function changed(frame) {
    queued.delete(frame.message_id);
    if (frame.type === "AgentStopped") queued.clear();
    if (frame.type === "Connected") dropAdmitted();
    if (frame.type === "Revert") log.showLatest();
    if (TELLING.test(frame.type) || (frame.type === "ToolExecutionEnd" && calls.firstChild)) read();
    showState();
    log.update();
  }

  function sent(message) {
    queued.set(message.id, message);
    dropAdmitted(); // the stream may have been quicker than the answer
    log.showLatest();
  }

  watch.listen(showState);
  watch.listen(({ waiting_for }) => {
    if (["approval", "result"].includes(waiting_for) && !calls.firstChild)
      readCalls().catch(() => {});
  });
  conversation.follow(watch.signal, changed);
  return h("div.chat", {}, log.node, h("div.dock", {}, state, calls, composer(watch, sent)));
}
