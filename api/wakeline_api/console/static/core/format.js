// Values as people read them.

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 4 });
const AGO = new Intl.RelativeTimeFormat("en", { style: "short" });
const SPANS_S = { day: 86400, hour: 3600, minute: 60 };

export const number = (value) => NUMBER.format(value);

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const json = (value) => JSON.stringify(value, null, 2);

export const clock = (at) => new Date(at).toLocaleTimeString("en-GB");

export const shortCommit = (commit) => commit?.slice(0, 8) ?? "none";

export const tokens = (usage) => usage.input + usage.output + usage.cache_read + usage.cache_write;

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20
    ? `${(bytes / 1024).toFixed(1)} KiB`
    : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export function ago(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const [unit, span] = Object.entries(SPANS_S).find(([, each]) => Math.abs(seconds) >= each) ?? [];
  return unit ? AGO.format(Math.trunc(seconds / span), unit) : "just now";
}

/** A message's content is text, or a list of parts. */
export function textOf(content) {
  if (!Array.isArray(content)) return content ?? "";
  return content.map((part) => part.text ?? `[${part.name ?? part.media_type}]`).join("\n");
}

export const oneLine = (text) => text.slice(0, 240).replace(/\s+/g, " ").trim();

export function argumentLine(values) {
  const pairs = Object.entries(values).slice(0, 12);
  return oneLine(pairs.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", "));
}
