// Writing to an agent: sending, stopping, editing and regenerating.

import { newId, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { button, field, select, textarea } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";

const MODES = [
  ["", "Default mode"],
  ["interject", "Join the turn"],
  ["queue", "Queue"],
];
const REPLACING =
  "The agent stops, and the conversation goes on from this message. What came after it stays in the trajectory.";

// So that a look at another tab does not cost what was typed.
const drafts = new Map();

export function composer(watch, sent) {
  const box = textarea(
    "content",
    { rows: 1, placeholder: "Send a message", "aria-label": "Message", onkeydown, oninput },
    drafts.get(watch.id),
  );
  const mode = select("mode", MODES, "", { "aria-label": "While a turn is running" });
  const stop = button("Stop", () => post(`${watch.path}/stop`).then(watch.refresh), {
    icon: "stop",
  });
  const sendButton = button("Send", send, { kind: "primary", icon: "send" });
  let failed = null;

  function oninput() {
    drafts.set(watch.id, box.value);
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    sendButton.click();
  }

  async function send() {
    const content = box.value;
    if (!content.trim()) return;
    // A send that failed may have been stored. Under the same id, it cannot be stored twice.
    const message =
      failed?.content === content
        ? failed
        : { id: newId("msg"), content, mode: mode.value || null };
    failed = message;
    await post(`${watch.path}/messages`, message);
    failed = null;
    if (box.value.startsWith(content)) box.value = box.value.slice(content.length);
    oninput();
    box.focus();
    sent(message);
  }

  watch.listen(({ status }) => (mode.hidden = !["running", "waiting"].includes(status)));
  // An idle agent may have subagents at work, and a stop reaches those too.
  watch.listen(({ status, seq }) => (stop.hidden = status === "stopped" || seq === 0));
  const hint = h("small", {}, "Enter sends. Shift+Enter starts a line.");
  return h("div.composer", {}, box, h("footer", {}, hint, mode, stop, sendButton));
}

function replace(watch, item, options, contentOf) {
  const message = { id: newId("msg"), replaces: item.message_id };
  const submit = (values) =>
    post(`${watch.path}/messages`, { ...message, content: contentOf(values) });
  dialog({ ...options, text: REPLACING, submit });
}

export const regenerate = (watch, item) =>
  replace(watch, item, { title: "Regenerate the answer", action: "Regenerate" }, () => null);

export function edit(watch, item, wholeText) {
  const parts = Array.isArray(item.content) ? item.content : [{ type: "text", text: item.content }];
  const files = parts.filter((part) => part.type === "file");
  const text = wholeText ?? parts.flatMap((part) => part.text ?? []).join("\n");
  const fields = field("Message", textarea("text", { rows: 8, required: true }, text));
  replace(watch, item, { title: "Edit the message", action: "Send", fields }, ({ text }) =>
    files.length ? [{ type: "text", text }, ...files] : text,
  );
}
