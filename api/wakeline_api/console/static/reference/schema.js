// JSON Schemas, as people read them.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { table } from "../ui/blocks.js";
import { inline } from "../ui/markdown.js";

const BOUNDS = {
  minimum: "at least",
  exclusiveMinimum: "over",
  maximum: "at most",
  minLength: "length at least",
  maxLength: "length at most",
  maxItems: "items at most",
};

export const nameOf = (schema) => schema.$ref?.split("/").at(-1);

const joined = (nodes) => nodes.flatMap((node, index) => (index ? [" | ", node] : [node]));

export function typeOf(schema) {
  const [name, choices] = [nameOf(schema), schema.anyOf ?? schema.oneOf];
  if (name) return h("a", { href: `#schema-${name}` }, name);
  if (choices) return joined(choices.map(typeOf));
  if (schema.enum) return joined(schema.enum.map((value) => JSON.stringify(value)));
  if (schema.type === "array") return ["list of ", typeOf(schema.items ?? {})];
  return schema.format ?? schema.type ?? "any";
}

function notes(schema, description = schema.description) {
  const forms = [schema, ...(schema.anyOf ?? [])];
  const bounds = forms.flatMap((form) =>
    Object.entries(BOUNDS)
      // Larger ones only keep a number within 64 bits.
      .filter(([key]) => Number.isSafeInteger(Math.trunc(form[key])))
      .map(([key, words]) => `${words} ${number(form[key])}`),
  );
  if ((schema.default ?? null) !== null)
    bounds.push(`by default ${JSON.stringify(schema.default)}`);
  return [description && h("div", {}, inline(description)), h("small", {}, bounds.join(", "))];
}

/** A field has a `name` and a `schema`, and perhaps `required`, `in` and `description`. */
export const fieldTable = (fields) =>
  table(
    [
      [
        "Name",
        (each) => [
          h("b.id", {}, each.name),
          h("small", {}, [each.in, each.required && "required"].filter(Boolean).join(", ")),
        ],
      ],
      ["Type", (each) => h("span.id", {}, typeOf(each.schema ?? {}))],
      ["Notes", (each) => notes(each.schema ?? {}, each.description)],
    ],
    fields,
  );

export function drawSchema(schema) {
  const field = ([name, each]) => ({
    name,
    schema: each,
    required: schema.required?.includes(name),
  });
  const fields = Object.entries(schema.properties ?? {}).map(field);
  return [
    schema.description && h("p", {}, inline(schema.description)),
    fields.length > 0 && fieldTable(fields),
  ];
}
