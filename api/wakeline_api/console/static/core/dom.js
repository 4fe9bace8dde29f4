// The only way that elements are made. A child that is not a node becomes text, so nothing that
// a model or a user wrote is ever parsed as markup.

const SVG = "http://www.w3.org/2000/svg";

const present = (value) => value !== null && value !== undefined && value !== false;

/** `h("a.button.small", {href, onclick}, "Text", node, [more])` */
export const h = (spec, attributes, ...children) =>
  build((tag) => document.createElement(tag), spec, attributes, children);

export const svg = (spec, attributes, ...children) =>
  build((tag) => document.createElementNS(SVG, tag), spec, attributes, children);

function build(create, spec, attributes, children) {
  const [tag, ...classes] = spec.split(".");
  const node = create(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!present(value)) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // The Content-Security-Policy forbids the attribute, and allows the object.
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(present));
  return node;
}

/** Like `fill`, but nodes that stay are not touched, so they keep their focus and selection. */
export function arrange(node, children) {
  const wanted = new Set(children.filter(present));
  for (const child of [...node.children]) if (!wanted.has(child)) child.remove();
  let next = node.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
}

/** Returns `show(value)`, which draws `value` into `node` unless it is what is there already. */
export function showing(node, draw) {
  let shown;
  return (value) => {
    const next = JSON.stringify(value);
    if (next !== shown) keepingFocus(node, () => fill(node, draw(value)));
    shown = next;
  };
}

/** After `change`, focuses the control that has taken the focused one's place, if any has. */
export function keepingFocus(node, change) {
  const before = node.contains(document.activeElement) ? document.activeElement : null;
  const name = (each) => each.getAttribute("aria-label") ?? each.name ?? each.textContent;
  const same = (each) => name(each) === name(before) && each.textContent === before.textContent;
  change();
  if (!before || before === node) return;
  const twins = [...node.querySelectorAll(before.localName)].filter(same);
  if (twins.length === 1) twins[0].focus({ preventScroll: true });
}
