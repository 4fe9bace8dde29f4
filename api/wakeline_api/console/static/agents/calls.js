// Calls that wait for a person: to be approved, or to be given a result.

import { path } from "../core/address.js";
import { post } from "../core/api.js";
import { arrange, h } from "../core/dom.js";
import { json } from "../core/format.js";
import { agentLink, badge, when } from "../ui/blocks.js";
import { button, field, select, textarea } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { code } from "../ui/text.js";

function actions(call, answered) {
  const answer = (kind, body) =>
    post(path`agents/${call.agent}/calls/${call.id}/${kind}`, body).then(answered);
  const deny = () =>
    dialog({
      title: `Deny ${call.name}`,
      action: "Deny",
      kind: "danger",
      fields: field("Reason", textarea("reason"), "Optional. The model is told."),
      submit: ({ reason }) => answer("approval", { approved: false, reason }),
    });
  const giveResult = () =>
    dialog({
      title: `The result of ${call.name}`,
      action: "Post",
      fields: [
        field("Result", textarea("content")),
        field(
          "Outcome",
          select("outcome", [
            ["ok", "It worked"],
            ["error", "It failed"],
          ]),
        ),
      ],
      submit: ({ content = "", outcome }) =>
        answer("result", { content, is_error: outcome !== "ok" }),
    });
  if (call.waiting_for === "result")
    return button("Post a result", giveResult, { kind: "primary" });
  const approve = () => answer("approval", { approved: true });
  return [button("Deny", deny), button("Approve", approve, { kind: "primary", icon: "check" })];
}

function waitingCall(call, answered) {
  const expiry = call.expires_at && [", expires ", new Date(call.expires_at).toLocaleString()];
  return h(
    "article.waiting-call",
    { "aria-label": `${call.name} of ${call.agent}` },
    h(
      "header",
      {},
      h("b.id", {}, call.name),
      badge("waiting", `needs ${call.waiting_for === "result" ? "a result" : "approval"}`),
      h("span.muted", {}, agentLink(call.agent), " asked ", when(call.since), expiry),
      h("div.actions", {}, actions(call, answered)),
    ),
    code(json(call.arguments)),
  );
}

/** Returns `show(calls)`. A call keeps its node, so a click never lands on another's button. */
export function waitingCalls(node, answered) {
  let drawn = new Map();
  return (calls) => {
    const entry = (call, key = JSON.stringify(call)) => [
      key,
      drawn.get(key) ?? waitingCall(call, answered),
    ];
    drawn = new Map(calls.map((call) => entry(call)));
    arrange(node, [...drawn.values()]);
  };
}
