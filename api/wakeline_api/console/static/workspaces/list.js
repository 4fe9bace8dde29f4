import { go, href, path } from "../core/address.js";
import { get, newId, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { empty, pageHead, pager, scrolling, table, when } from "../ui/blocks.js";
import { button, field, input } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";

const PAGE = 50;

export const workspaceHref = (id) => href(path`workspaces/${id}`);

function ask() {
  const id = newId("ws");
  dialog({
    title: "New workspace",
    action: "Create",
    fields: [
      field("Name", input("name", { required: true })),
      field("Id", input("id", { placeholder: id })),
      field("Owner", input("owner"), "Optional. Whom usage is billed to."),
    ],
    submit: async (values) => go(workspaceHref((await post("workspaces", { id, ...values })).id)),
  });
}

const COLUMNS = [
  ["Workspace", (each) => h("a", { href: workspaceHref(each.id) }, each.name)],
  ["Id", (each) => h("span.id", {}, each.id), "minor"],
  ["Owner", (each) => each.owner, "minor"],
  ["Created", (each) => when(each.created_at), "number"],
];

export async function workspaceList({ query: { cursor } }) {
  const [{ items, next }, templates] = await Promise.all([
    get("workspaces", { cursor, limit: PAGE }),
    get("templates"),
  ]);
  if (!items.length && !templates.items.length) {
    const off = empty(
      "folder",
      "Chats is off",
      "Workspaces need a [chats] section in the service's wakeline.toml.",
    );
    return [pageHead({ title: "Workspaces" }), off];
  }
  const create = () => button("New workspace", ask, { kind: "primary", icon: "plus" });
  const none = empty(
    "folder",
    "No workspaces yet",
    "A workspace has one chat, which hands work to the builders of its projects.",
    create(),
  );
  return [
    pageHead({ title: "Workspaces", actions: create() }),
    scrolling(h("div.card", {}, items.length ? table(COLUMNS, items) : none), pager(next)),
  ];
}
