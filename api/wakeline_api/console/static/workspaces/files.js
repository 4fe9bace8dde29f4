import { get, getBlob } from "../core/api.js";
import { empty, failure } from "../ui/blocks.js";
import { button, save } from "../ui/controls.js";
import { code } from "../ui/text.js";
import { browser, opened } from "./browser.js";

const PAGE = 300;
const MOST_SHOWN_BYTES = 2 ** 20;

async function file(address, name, sizeBytes) {
  const parts = name.split("/");
  const read = () => getBlob(`${address}/files/${parts.map(encodeURIComponent).join("/")}`);
  const download = button("Download the file", async () => save(parts.at(-1), await read()), {
    icon: "download",
    bare: true,
  });
  const text = sizeBytes > MOST_SHOWN_BYTES ? null : await (await read()).text();
  const unshown = empty(
    "file",
    "Not shown",
    "It is large, or it is not text. You can download it.",
  );
  return opened(name, download, text === null || text.includes("\0") ? unshown : code(text));
}

export async function files(address, { cursor, name }) {
  const { items, next } = await get(`${address}/files`, { cursor, limit: PAGE });
  if (!items.length)
    return empty(
      "file",
      "No files yet",
      "Ask the builder for something, and its files appear here.",
    );
  const entries = items.map(({ path, size }) => ({ name: path, size }));
  const chosen = name ?? (entries.find((each) => !each.name.startsWith(".")) ?? entries[0]).name;
  const content = await file(
    address,
    chosen,
    entries.find((each) => each.name === chosen)?.size,
  ).catch(failure);
  return browser({ label: "Files", entries, next, chosen, content });
}
