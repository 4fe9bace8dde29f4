// Shows the view that the address names.
//
// A view is an async function of the address's parameters, its `query`, and a `signal` that aborts
// when the reader leaves. It returns nodes.

import { here, href } from "../core/address.js";
import { fill, h, keepingFocus } from "../core/dom.js";
import { keepSession, session } from "../core/session.js";
import { failure, notFound, refreshTimes } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { frame } from "./frame.js";
import { signIn } from "./signin.js";

const TIMES_EVERY_MS = 30_000;
const SECTIONS = [
  ["", "Overview", "pulse"],
  ["agents", "Agents", "agent"],
  ["workspaces", "Workspaces", "folder"],
  ["usage", "Usage", "chart"],
];

function partsOf(base) {
  try {
    return base.split("/").map(decodeURIComponent);
  } catch {
    throw notFound();
  }
}

async function draw(routes, signal) {
  const { base, query } = here();
  const parts = partsOf(base);
  for (const [pattern, view] of routes) {
    const [names, given] = [pattern.split("/"), { query, signal }];
    const fits = (name, at) =>
      name[0] === ":" ? (given[name.slice(1)] = parts[at]) : name === parts[at];
    if (names.length === parts.length && names.every(fits)) return view(given);
  }
  throw notFound();
}

function sectionLink([base, label, name]) {
  const current = here().base.split("/")[0] === base;
  const attributes = { href: href(base), "aria-label": label, "aria-current": current && "page" };
  return h("a", attributes, icon(name), h("span", {}, label));
}

function signOut() {
  keepSession(null);
  location.reload(); // which also forgets drafts
}

export function startShell(routes) {
  const [sections, account] = [h("nav", { "aria-label": "Sections" }), h("div.account")];
  const main = frame(
    sections,
    account,
    button("API reference", "docs", { kind: "quiet", icon: "book" }),
  );
  const stale = document.body.appendChild(h("div.stale", { role: "status" }));
  let visit = new AbortController();

  function leave() {
    visit.abort();
    visit = new AbortController();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    fill(stale);
    fill(sections, SECTIONS.map(sectionLink));
    fill(
      account,
      session() &&
        button(`Sign out of ${session().tenant}`, signOut, { kind: "quiet", icon: "key" }),
    );
    return visit.signal;
  }

  function show(page) {
    keepingFocus(main, () => fill(main, page));
    main.ariaBusy = null;
    if (!main.querySelector(":focus")) (main.querySelector("[autofocus]") ?? main).focus();
    document.title = `${main.querySelector("h1, h2").textContent} · Wakeline`;
  }

  async function arrive() {
    const signal = leave();
    main.ariaBusy = "true";
    const page = await draw(routes, signal).catch(failure);
    if (!signal.aborted) show(page);
  }

  addEventListener("hashchange", arrive);
  addEventListener("polled", ({ detail }) =>
    fill(stale, detail && `Not up to date. ${detail.message}`),
  );
  addEventListener("unauthorized", () => {
    keepSession(null);
    leave();
    if (!main.querySelector(".signin") || main.ariaBusy) show(signIn());
  });
  setInterval(refreshTimes, TIMES_EVERY_MS);
  arrive();
}
