// Forms that show why the API refused them, and dialogs around them.

import { fill, h } from "../core/dom.js";
import { button, valuesOf } from "./controls.js";

export function form({ title, text, fields, action, kind = "primary", submit, cancel }) {
  const refusal = h("p.refusal", { role: "alert" });
  const confirm = h("button.button", { "data-kind": kind }, action);
  const node = h(
    "form.form",
    { onsubmit },
    h("h2", {}, title),
    text && h("p.muted", {}, text),
    fields,
    refusal,
    h("footer", {}, cancel && button("Cancel", cancel), confirm),
  );
  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    fill(refusal);
    try {
      await submit(valuesOf(node));
    } catch (error) {
      fill(refusal, error.message);
    } finally {
      confirm.ariaBusy = null;
    }
  }
  return node;
}

/** Takes what `form` does. It closes once `submit` has succeeded. */
export function dialog(options) {
  const close = () => node.close();
  const submit = (values) => options.submit(values).then(close);
  const node = h(
    "dialog",
    { "aria-label": options.title, onclose: () => node.remove() },
    form({ ...options, submit, cancel: close }),
  );
  document.body.append(node);
  node.showModal();
}
