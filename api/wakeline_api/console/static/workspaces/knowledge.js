// The documents of a workspace or a project, which its agents can read.

import { changed, go, path } from "../core/address.js";
import { get, getText, request } from "../core/api.js";
import { empty, failure } from "../ui/blocks.js";
import { button, field, input, textarea } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { plain } from "../ui/text.js";
import { browser, opened } from "./browser.js";
import { deleteButton } from "./heading.js";

const PAGE = 200;

const addressOf = (owner, name) => owner + path`/knowledge/${name}`;

function write(owner, name, text) {
  dialog({
    title: name ? `Edit ${name}` : "New document",
    action: "Save",
    fields: [
      field(
        "Name",
        input("name", {
          value: name,
          required: true,
          readonly: Boolean(name),
          placeholder: "style.md",
        }),
      ),
      field("Text", textarea("text", { rows: 12, required: true }, text)),
    ],
    async submit({ name, text }) {
      await request("PUT", addressOf(owner, name), { body: text });
      go(changed({ name }));
    },
  });
}

async function read(owner, name) {
  const address = addressOf(owner, name);
  const text = await getText(address);
  const remove = deleteButton({
    name,
    address,
    text: "Agents can no longer read it.",
    then: changed({ name: null }),
  });
  return opened(
    name,
    [button("Edit", () => write(owner, name, text), { icon: "edit" }), remove],
    plain(text),
  );
}

export async function knowledge(owner, { cursor, name }) {
  const { items, next } = await get(`${owner}/knowledge`, { cursor, limit: PAGE });
  const action = button("New document", () => write(owner), { icon: "plus" });
  if (!items.length)
    return empty(
      "book",
      "No knowledge yet",
      "Add what agents should know, such as a style guide.",
      action,
    );
  const chosen = name ?? items[0].name;
  return browser({
    label: "Documents",
    entries: items,
    next,
    chosen,
    action,
    content: await read(owner, chosen).catch(failure),
  });
}
