import { agentHref, go } from "../core/address.js";
import { get, newId, post } from "../core/api.js";
import { button, field, input, select, textarea } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";

async function ask() {
  const types = (await get("types")).items.map(({ name, model }) => [name, `${name} (${model})`]);
  const id = newId("agent");
  dialog({
    title: "New agent",
    action: "Create",
    fields: [
      field("Type", select("type", types)),
      field("Id", input("id", { placeholder: id })),
      field("Owner", input("owner"), "Optional. Whom it works for, and whom usage is billed to."),
      field("Instructions", textarea("instructions"), "Optional. They are added to the type's."),
    ],
    submit: async (values) => go(agentHref((await post("agents", { id, ...values })).id)),
  });
}

export const newAgentButton = () => button("New agent", ask, { kind: "primary", icon: "plus" });
