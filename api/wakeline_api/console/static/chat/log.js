// The scrolling part of a chat. It draws a window of the items, and follows the end unless the
// reader has scrolled away.

import { arrange, h } from "../core/dom.js";
import { empty } from "../ui/blocks.js";
import { button } from "../ui/controls.js";
import { PAGE } from "./conversation.js";
import { drawItem, drawPartial, drawQueued } from "./items.js";

const WINDOW = 3 * PAGE;
const MOST_KEPT = 1000;
const NEAR_END_PX = 60;

export function chatLog(conversation, queued, context) {
  const list = h("div.items");
  const node = h(
    "div.log",
    { role: "log", "aria-label": "Conversation", tabindex: 0, onscroll },
    list,
  );
  const [earlier, later] = [
    button("Earlier messages", showEarlier),
    button("Later messages", showLater),
  ];
  const latest = button("Jump to the latest", showLatest, { kind: "primary" });
  const nothing = empty("chat", "No messages yet", "What you send starts the agent's first turn.");
  const drawn = new WeakMap();
  let last = null; // the seq that the window ends at, or null while it follows the end
  let [scrolledTo, scheduled] = [0, false];

  const nodeOf = (value, draw) =>
    drawn.get(value) ?? drawn.set(value, draw(value, context)).get(value);
  const endIndex = () =>
    conversation.items.findLastIndex((item) => item.seq <= (last ?? Infinity)) + 1;
  const endAt = (index) =>
    (last = conversation.items[Math.min(index, conversation.items.length) - 1]?.seq ?? null);

  function draw() {
    scheduled = false;
    const { items, partials } = conversation;
    // A reader who has scrolled up still sees new items, until they would push the top one out.
    if (last !== null && endIndex() < WINDOW) endAt(WINDOW);
    const end = endIndex();
    const nodes = items.slice(Math.max(0, end - WINDOW), end).map((item) => nodeOf(item, drawItem));
    if (end < items.length) nodes.push(later);
    else {
      for (const partial of partials.values()) nodes.push(nodeOf(partial, drawPartial));
      for (const message of queued.values())
        nodes.push(nodeOf(message, () => drawQueued(message.content)));
    }
    arrange(list, [
      (end > WINDOW || conversation.earlier) && earlier,
      ...nodes,
      !nodes.length && nothing,
    ]);
    latest.hidden = last === null;
    if (last === null && items.length > MOST_KEPT) conversation.outgrown = true;
    follow();
  }

  function follow() {
    if (last === null) node.scrollTop = node.scrollHeight;
    scrolledTo = node.scrollTop;
  }

  function onscroll() {
    const atEnd = node.scrollHeight - node.scrollTop - node.clientHeight < NEAR_END_PX;
    if (atEnd && !later.isConnected) last = null;
    else if (last === null && node.scrollTop < scrolledTo) endAt(Infinity);
    [scrolledTo, latest.hidden] = [node.scrollTop, last === null];
  }

  /** Moves the window, and keeps `anchor` where it is on the screen. */
  function move(anchor, index) {
    const top = anchor.getBoundingClientRect().top;
    endAt(index);
    draw();
    node.scrollTop += anchor.getBoundingClientRect().top - top;
  }

  async function showEarlier() {
    const anchor = earlier.nextSibling;
    if (endIndex() < WINDOW + PAGE && conversation.earlier) await conversation.loadEarlier();
    move(anchor, Math.max(WINDOW, endIndex() - PAGE));
  }

  function showLater() {
    move(later.previousSibling, endIndex() + PAGE);
  }

  function showLatest() {
    last = null;
    draw();
  }

  function update() {
    if (!scheduled) requestAnimationFrame(draw);
    scheduled = true;
  }

  new ResizeObserver(follow).observe(node);
  latest.classList.add("latest");
  draw();
  return { node: h("div.log-frame", {}, node, latest), update, showLatest };
}
