// Making elements, and bringing the page up to date. Text only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined | Children} Child */
/** @typedef {{ [index: number]: Child, length: number }} Children */

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = /** @type {const} */ (["onclick", "oninput", "onkeydown", "onsubmit"]);
// They would hide text, or show it in another order than a compiler reads it in.
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/**
 * @param {string} selector A tag with its classes, as in `p.muted`.
 * @param {Record<string, any>} attributes
 * @param {...Child} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isDrawn = tag === "svg" || tag === "path";
  const element = isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) Object.assign(element, { [name]: value });
    else if (name === "style") element.style.cssText = value;
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of /** @type {any[]} */ (children).flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

/** @param {string} text */
function visible(text) {
  const escape = (/** @type {string} */ one) => one.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, (one) => `\\u${escape(one)}`);
}

/**
 * Changes only what differs, so that focus, selection and open sections outlast an update.
 * @param {Node} shown
 * @param {Node} wanted
 */
export function morph(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (!shown.isEqualNode(wanted)) shown.parentNode?.replaceChild(wanted, shown);
    return;
  }
  if (keyOf(shown) !== keyOf(wanted)) return shown.replaceWith(wanted);
  if (shown.hasAttribute("data-foreign")) return; // Another library draws in it.
  copyAttributes(/** @type {HTMLElement} */ (shown), /** @type {HTMLElement} */ (wanted));
  morphChildren(shown, [...wanted.childNodes]);
}

/** @param {Node} node */
function keyOf(node) {
  return node.nodeName + (node instanceof Element ? (node.getAttribute("data-key") ?? "") : "");
}

/**
 * A child with a key stays in place while others come and go around it.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function morphChildren(parent, wanted) {
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.childNodes]) if (!keys.has(keyOf(child))) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    const shown = next && keyOf(next) === keyOf(child) ? next : null;
    if (shown) next = shown.nextSibling;
    if (shown) morph(shown, child);
    else parent.insertBefore(child, next);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * @param {HTMLElement} shown
 * @param {HTMLElement} wanted
 */
function copyAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (
      name === "open" ||
      (name === "tabindex" && value === null) ||
      value === shown.getAttribute(name)
    )
      continue;
    if (name === "style") shown.style.cssText = wanted.style.cssText;
    else if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  if (shown instanceof HTMLOptionElement) shown.selected = shown.defaultSelected;
  for (const name of HANDLERS) shown[name] = /** @type {any} */ (wanted[name]);
  if (shown instanceof HTMLInputElement && shown.type === "range") shown.value = shown.defaultValue;
}
