// Building elements. Strings become text nodes here, and no module parses markup.

export const byId = (id) => document.getElementById(id);

/** `el("a.chip", {href}, "text", node)`. The attributes are optional; falsy children are left out. */
export const el = (...args) => build("http://www.w3.org/1999/xhtml", ...args);
export const svg = (...args) => build("http://www.w3.org/2000/svg", ...args);

function build(namespace, selector, ...children) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  const node = document.createElementNS(namespace, tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

const lastDrawn = new WeakMap();

/** Replace the children, unless they are as last time. The keyboard keeps its place. */
export function fill(container, ...children) {
  const fresh = new DocumentFragment();
  fresh.append(...present(children));
  if (lastDrawn.get(container)?.isEqualNode(fresh)) return;
  lastDrawn.set(container, fresh.cloneNode(true));
  const focused = container.contains(document.activeElement) && keyOf(document.activeElement);
  container.replaceChildren(fresh);
  if (focused) refocus(container, focused);
}

export const keyOf = (node) => node.dataset.key ?? node.getAttribute("href");

export function refocus(container, key) {
  const candidates = [...container.querySelectorAll("[href], [data-key]")];
  candidates.find((node) => keyOf(node) === key)?.focus({ preventScroll: true });
}

/** Buttons of which one is pressed, from `{value: label}`. */
export function segments(labels, current, choose) {
  return Object.entries(labels).map(([value, label]) =>
    el("button", { "data-key": value, "aria-pressed": value === current, onclick: () => choose(value) }, label),
  );
}

export const empty = (text, tag = "p") => el(`${tag}.empty`, text);
