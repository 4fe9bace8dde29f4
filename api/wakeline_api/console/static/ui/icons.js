import { svg } from "../core/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  agent: "M4 7h12v9H4zM10 7V3.5M7.5 11v1M12.5 11v1M1.5 10.5v2M18.5 10.5v2",
  alert: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  book: "M10 5.5C8 4 5 4 3 4.5v11c2-.5 5-.5 7 1 2-1.5 5-1.5 7-1v-11C15 4 12 4 10 5.5v11",
  chart: "M3 17h14M5.5 14V9M10 14V3.5M14.5 14V7",
  chat: "M3 4h14v10H9l-4 3v-3H3z",
  check: "M4 10.5l4 4 8-9",
  compact: "M3 10h14M7 4l3 3 3-3M7 16l3-3 3 3",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  edit: "M3.5 16.5l.8-3.6L13.5 3.7l2.8 2.8-9.2 9.2zM11.5 5.7l2.8 2.8",
  file: "M5 2.5h6l4 4v11H5zM11 2.5v4h4",
  folder: "M2.5 4.5h5l2 2.5h8v9h-15z",
  fork: `${ring(6, 4, 1.8)}${ring(6, 16, 1.8)}${ring(14.5, 6, 1.8)}M6 6v8M14.5 8c0 4-8.5 2-8.5 6`,
  key: `${ring(6.5, 13.5, 3.5)}M9 11l8-8M14 6l2.5 2.5`,
  left: "M12.5 4.5L7 10l5.5 5.5",
  plus: "M10 4v12M4 10h12",
  prompt: "M4 5l5 5-5 5M11 15h5",
  pulse: "M2 10h4l2.5-6 3 12 2.5-6h4",
  redo: "M16 10a6 6 0 1 1-2-4.5l2 1.8M16 3.5v4h-4",
  revert: "M7 4L3.5 7.5 7 11M3.5 7.5H12a4.2 4.2 0 0 1 0 8.4H8",
  right: "M7.5 4.5L13 10l-5.5 5.5",
  send: "M10 16V4M5 9l5-5 5 5",
  stop: "M5.5 5.5h9v9h-9z",
  theme: `${ring(10, 10, 7)}M10 3v14M10 7l4-2.5M10 11l6.5-3.5M10 15l7-4`,
  trash: "M3.5 5.5h13M8 5.5v-2h4v2M5.5 5.5l.7 11h7.6l.7-11",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
