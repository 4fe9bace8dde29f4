// The API reference, drawn from the OpenAPI document.

import { fill, h } from "../core/dom.js";
import { frame } from "../shell/frame.js";
import { empty, pageHead, scrolling, table } from "../ui/blocks.js";
import { button, input } from "../ui/controls.js";
import { inline } from "../ui/markdown.js";
import { drawSchema, fieldTable, nameOf, typeOf } from "./schema.js";

const SCHEMAS = "schemas";

const capital = (text) => text[0].toUpperCase() + text.slice(1);

const contentOf = ({ content = {} }) =>
  Object.entries(content).map(([media, { schema = {} }]) =>
    h(
      "div.id",
      {},
      Object.keys(schema).length > 0 && [typeOf(schema), " "],
      h("span.muted", {}, media),
    ),
  );

function drawOperation(
  { path, method, operationId, summary, description, parameters, requestBody, responses },
  schemas,
) {
  const body = schemas[nameOf(Object.values(requestBody?.content ?? {})[0]?.schema ?? {})];
  const answers = [
    ["Status", ([status]) => h("b.id", {}, status)],
    ["Body", ([, each]) => contentOf(each)],
  ];
  return h(
    "article.card.entry",
    { id: operationId },
    h(
      "header",
      {},
      h(
        "h3",
        {},
        h("span.method", { "data-method": method }, method.toUpperCase()),
        h("a.id", { href: `#${operationId}` }, path),
      ),
      h("span.muted", {}, capital(summary.toLowerCase())),
    ),
    description && h("p", {}, inline(description)),
    parameters?.length > 0 && [h("h4", {}, "Parameters"), fieldTable(parameters)],
    requestBody && [
      h("h4", {}, "Body"),
      body ? drawSchema(body) : h("div.padded", {}, contentOf(requestBody)),
    ],
    h("h4", {}, "Answers"),
    table(answers, Object.entries(responses)),
  );
}

function groupsOf({ paths, components: { schemas } }) {
  const groups = new Map();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const tag = operation.tags?.[0] ?? "other";
      groups.set(tag, [
        ...(groups.get(tag) ?? []),
        drawOperation({ path, method, ...operation }, schemas),
      ]);
    }
  }
  const entry = (name) =>
    h(
      "article.card.entry",
      { id: `schema-${name}` },
      h("header", {}, h("h3.id", {}, name)),
      drawSchema(schemas[name]),
    );
  return groups.set(SCHEMAS, Object.keys(schemas).sort().map(entry));
}

function draw(openapi, navigation) {
  const groups = [...groupsOf(openapi)];
  const sections = groups.map(([tag, entries]) =>
    h("section.stack", { id: tag }, h("h2", {}, capital(tag)), entries),
  );
  const search = input("search", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput: filter,
  });
  function filter() {
    const wanted = search.value.trim().toLowerCase();
    groups.forEach(([, entries], index) => {
      for (const entry of entries)
        entry.hidden = !entry.firstChild.textContent.toLowerCase().includes(wanted);
      sections[index].hidden = entries.every((entry) => entry.hidden);
    });
  }
  // A link may lead to an entry that the filter hides.
  addEventListener("hashchange", () => {
    search.value = "";
    filter();
    reveal();
  });
  fill(
    navigation,
    groups.map(([tag]) => h("a", { href: `#${tag}` }, capital(tag))),
  );
  const beside = h("span.badge", {}, openapi.info.version);
  const about =
    "Bodies are JSON, and errors are RFC 9457 problem documents. Once a key exists, send it as `Authorization: Bearer KEY`.";
  return [
    pageHead({
      title: "API reference",
      beside,
      actions: [search, button("openapi.json", "openapi.json", { icon: "file" })],
    }),
    scrolling(h("p.muted", {}, inline(about)), sections),
  ];
}

const reveal = () => document.getElementById(location.hash.slice(1))?.scrollIntoView();

const navigation = h("nav.contents", { "aria-label": "Contents" });
const main = frame(navigation, button("Console", "./", { kind: "quiet", icon: "pulse" }));
try {
  fill(main, draw(await (await fetch("openapi.json")).json(), navigation));
  reveal();
} catch (error) {
  fill(main, empty("alert", "The reference could not be loaded", error.message));
}
