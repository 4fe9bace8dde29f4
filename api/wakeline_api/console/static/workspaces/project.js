// A project: its builder's chat, its files and changes, its last build and its knowledge.

import { watchAgent } from "../agents/watch.js";
import { chat } from "../chat/chat.js";
import { href, path } from "../core/address.js";
import { get, getBlob } from "../core/api.js";
import { h, showing } from "../core/dom.js";
import { shortCommit } from "../core/format.js";
import { poll } from "../core/pace.js";
import { badge, card, empty, failure, notFound, pageHead, scrolling } from "../ui/blocks.js";
import { button, save, tabs } from "../ui/controls.js";
import { code } from "../ui/text.js";
import { diff } from "./diff.js";
import { files } from "./files.js";
import { buildBadge, deleteButton, trajectoryButton } from "./heading.js";
import { knowledge } from "./knowledge.js";
import { workspaceHref } from "./list.js";

const EVERY_MS = 3000;
const TABS = {
  builder: "Builder",
  files: "Files",
  diff: "Changes",
  build: "Build",
  knowledge: "Knowledge",
};

const state = ({ status, commit, build }) => [
  badge(status),
  buildBadge(build),
  commit && h("span.id.muted", { title: commit }, shortCommit(commit)),
];

function lastBuild({ build }) {
  if (!build)
    return empty(
      "check",
      "No build yet",
      "The project is built when its builder has changed files.",
    );
  const output = build.output ? code(build.output) : h("p.muted", {}, "It printed nothing.");
  return card(
    `Build of ${shortCommit(build.commit)}`,
    h("div.padded", {}, output),
    buildBadge(build),
  );
}

export async function projectPage({ workspace, id, tab = "builder", query, signal }) {
  if (!Object.hasOwn(TABS, tab)) throw notFound();
  const address = path`workspaces/${workspace}/projects/${id}`;
  const [project, home] = await Promise.all([get(address), get(path`workspaces/${workspace}`)]);
  const [beside, result] = [h("span.standing", { role: "status" }), h("div")];
  const shows = [showing(beside, state), showing(result, lastBuild)];
  const show = (current) => shows.forEach((each) => each(current));
  show(project);
  poll(signal, EVERY_MS, () => get(address).then(show));

  const views = {
    builder: () => watchAgent(project.agent, signal).then(chat),
    files: () => files(address, query),
    diff: () => diff(address, query),
    build: async () => scrolling(result),
    knowledge: () => knowledge(address, query),
  };
  const download = async () => save(`${id}.bundle`, await getBlob(`${address}/bundle`));
  const text = "Its files, their history and its builder are erased for good.";
  const head = pageHead({
    title: project.name,
    trail: [
      ["Workspaces", href("workspaces")],
      [home.name, workspaceHref(workspace)],
    ],
    beside,
    actions: [
      trajectoryButton(project.agent),
      button("Download", download, { icon: "download" }),
      deleteButton({ name: project.name, address, text, then: workspaceHref(workspace) }),
    ],
    below: tabs("Views of the project", TABS, tab, (each) => href(`${address}/${each}`)),
  });
  return [head, await views[tab]().catch(failure)];
}
