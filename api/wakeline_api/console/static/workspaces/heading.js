// What the pages of a workspace and of a project have in common.

import { agentHref, go } from "../core/address.js";
import { request } from "../core/api.js";
import { badge } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";

export const buildBadge = (build) =>
  build
    ? badge(build.status, `build ${build.status.replace("_", " ")}`)
    : badge("none", "no build yet");

export const trajectoryButton = (agent) =>
  button("Trajectory", agentHref(agent, "trajectory"), { icon: "fork" });

export function deleteButton({ name, address, text, then }) {
  const submit = () => request("DELETE", address).then(() => go(then));
  const ask = () =>
    dialog({ title: `Delete ${name}?`, text, action: "Delete", kind: "danger", submit });
  return button(`Delete ${name}`, ask, { icon: "trash", bare: true });
}
