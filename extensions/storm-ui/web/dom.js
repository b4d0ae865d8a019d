// Builds elements, and brings the page up to date in place, so that focus, selection and scrolling
// survive. A string is only ever a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Props */

/**
 * What has been fetched for an address, and how to draw it. Final figures cannot go stale.
 * @typedef {{ draw: () => Child[], isFinal?: boolean }} View
 */

/** The event handlers that `patch` carries over. */
const HANDLERS = ["onclick", "onchange", "onsubmit", "onpointermove", "onpointerleave"];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 * @param {...(Child | Child[])} children
 */
export function h(tag, props = {}, ...children) {
  return fill(document.createElement(tag), props, children.flat());
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Props} props
 * @param {...(Child | Child[])} children
 */
export function svg(tag, props = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children.flat());
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props} props
 * @param {Child[]} children
 */
function fill(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  // An absent child keeps its place, so that its siblings are not rebuilt when it appears.
  const nodes = children.map((child) => (child === false ? "" : (child ?? "")));
  element.append(...nodes.map((node) => (node instanceof Node ? node : String(node))));
  return element;
}

/**
 * Makes `shown` like `wanted`, with as few changes as it can.
 * @param {ChildNode} shown
 * @param {ChildNode} wanted
 */
export function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(shown, name, Reflect.get(wanted, name));
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((child, at) => (old[at] ? patch(old[at], child) : shown.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}

/** Has the page drawn again from the figures that it has. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** Has the page fetch its figures now. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
