import { go } from "../core/address.js";
import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { keepSession } from "../core/session.js";
import { field, input } from "../ui/controls.js";
import { form } from "../ui/dialog.js";

const FITS_A_HEADER = /^[!-~]*$/;

async function submit({ key, tenant = "" }) {
  const as = { key: key.trim(), tenant: tenant.trim() };
  if (!FITS_A_HEADER.test(as.key + as.tenant)) {
    throw new Error("A key or a tenant has only ASCII characters, and no spaces.");
  }
  const access = await (await request("GET", "access", { as })).json();
  if (access.kind === "token")
    throw new Error("That is one agent's token. The console needs a key.");
  keepSession({ key: as.key, tenant: access.tenant });
  go();
}

export function signIn() {
  const key = input("key", { type: "password", required: true, autofocus: true });
  const fields = [
    field("Key", key, ["Make one with ", h("code", {}, "wakeline keys create --tenant NAME")]),
    field("Tenant", input("tenant"), "Only for an admin key."),
  ];
  const text = "This service needs a key. It is kept until you close this tab.";
  return h("div.signin", {}, form({ title: "Sign in", text, fields, action: "Sign in", submit }));
}
