// A workspace: its chat beside its projects, and its knowledge.

import { watchAgent } from "../agents/watch.js";
import { chat } from "../chat/chat.js";
import { href, path } from "../core/address.js";
import { get, newId, post } from "../core/api.js";
import { h, showing } from "../core/dom.js";
import { shortCommit } from "../core/format.js";
import { poll } from "../core/pace.js";
import { badge, empty, failure, notFound, pageHead, pager } from "../ui/blocks.js";
import { button, field, input, select, tabs } from "../ui/controls.js";
import { dialog } from "../ui/dialog.js";
import { buildBadge, deleteButton, trajectoryButton } from "./heading.js";
import { knowledge } from "./knowledge.js";

const PROJECTS = 50;
const EVERY_MS = 3000;
const TABS = { chat: "Chat", knowledge: "Knowledge" };

async function askForProject(address, created) {
  const templates = (await get("templates")).items;
  const [id, option] = [
    newId("project"),
    ({ name, description }) => [name, description ? `${name}: ${description}` : name],
  ];
  dialog({
    title: "New project",
    action: "Create",
    fields: [
      field("Name", input("name", { required: true })),
      field("Template", select("template", templates.map(option), "default")),
      field("Id", input("id", { placeholder: id })),
    ],
    submit: (values) => post(`${address}/projects`, { id, ...values }).then(created),
  });
}

const projectCard = ({ workspace, id, name, template, status, commit, build }) =>
  h(
    "a.project",
    { href: href(path`workspaces/${workspace}/projects/${id}`) },
    h("b", {}, name),
    h("div", {}, badge(status), " ", buildBadge(build)),
    h("small", {}, [template, commit && shortCommit(commit)].filter(Boolean).join(" · ")),
  );

async function projects(address, cursor, signal) {
  const list = h("div.stack");
  const show = showing(list, ({ items, next }) => [
    items.length
      ? items.map(projectCard)
      : empty("folder", "No projects yet", "Each has files, and a builder that works on them."),
    pager(next),
  ]);
  const read = async () => show(await get(`${address}/projects`, { cursor, limit: PROJECTS }));
  await read();
  poll(signal, EVERY_MS, read);
  const create = button("New project", () => askForProject(address, read), { icon: "plus" });
  return h(
    "aside.projects",
    { "aria-label": "Projects" },
    h("header", {}, h("h2", {}, "Projects"), create),
    list,
  );
}

export async function workspacePage({ id, tab = "chat", query, signal }) {
  if (!Object.hasOwn(TABS, tab)) throw notFound();
  const address = path`workspaces/${id}`;
  const { name, agent } = await get(address);
  const views = {
    chat: async () =>
      h(
        "div.workspace",
        {},
        await Promise.all([
          watchAgent(agent, signal).then(chat),
          projects(address, query.cursor, signal),
        ]),
      ),
    knowledge: () => knowledge(address, query),
  };
  const text = "Its chat, its projects and their files are erased for good.";
  const head = pageHead({
    title: name,
    trail: [["Workspaces", href("workspaces")]],
    actions: [
      trajectoryButton(agent),
      deleteButton({ name, address, text, then: href("workspaces") }),
    ],
    below: tabs("Views of the workspace", TABS, tab, (each) => href(`${address}/${each}`)),
  });
  return [head, await views[tab]().catch(failure)];
}
