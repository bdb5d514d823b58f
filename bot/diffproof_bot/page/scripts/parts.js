// The small pieces that all views are made of.

import { h } from "./dom.js";
import { counted } from "./words.js";

/** @import { Child } from "./dom.js" */

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
/** @type {Record<string, string>} */
const ICONS = {
  tick: "m5 12.5 4.5 4.5L19 7",
  pass: `${RING}M8 12.5l3 3 5-6`,
  done: `${RING}M8 12.5l3 3 5-6`,
  fail: `${RING}M9 9l6 6m0-6-6 6`,
  failed: `${RING}M9 9l6 6m0-6-6 6`,
  incomplete: `${RING}M12 7.5V13m0 3.2v.1`,
  cancelled: `${RING}M9.5 9.5h5v5h-5z`,
  skipped: `${RING}M8 12h8`,
  interrupted: `${RING}M8 12h8`,
  pending: RING,
  running: "M12 3a9 9 0 1 1-9 9",
  past: "M3.5 12a8.5 8.5 0 1 0 2.5-6L3.5 8.5M3.5 4v4.5H8M12 8v4.5l3 1.5",
  earlier: "m14.5 6-6 6 6 6",
  later: "m9.5 6 6 6-6 6",
  play: "M8 5.5v13l10-6.5z",
  pause: "M9 6v12m6-12v12",
  theme: `${RING}M12 3v18m0-13h7.5M12 12h9m-9 4h7.5`,
};
const AT_ONCE = 25;

/** @param {string} name */
export function icon(name) {
  const attributes = { viewBox: "0 0 24 24", "aria-hidden": "true", "data-icon": name };
  return h("svg.icon", attributes, h("path", { d: ICONS[name] }));
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function badge(text, tone = "plain") {
  return h("span.badge", { "data-tone": tone }, text);
}

/**
 * @param {Child} label
 * @param {() => void} onclick
 * @param {Record<string, any>} attributes
 */
export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * @param {string} title
 * @param {...Child} text
 */
export function empty(title, ...text) {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, text));
}

/**
 * @param {string} tone
 * @param {...Child} text
 */
export function notice(tone, ...text) {
  return h(
    "p.notice",
    { "data-tone": tone },
    text.map((one) => (typeof one === "string" ? prose(one) : one)),
  );
}

/**
 * With what stands in backticks set as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {{ path: string, line: number, cell?: { number: number, line: number } | null }} at */
export function place({ path, line, cell }) {
  return h("code.place", {}, cell ? `${path}:cell ${cell.number}:${cell.line}` : `${path}:${line}`);
}

/**
 * @param {string} summary
 * @param {...Child} content
 */
export function folded(summary, ...content) {
  return h("details", {}, h("summary", {}, summary), content);
}

/** @param {...Child} content */
export function scrolling(...content) {
  return h("pre.text", { tabindex: 0 }, content);
}

/** Keeps long lists short, since the page would crawl with thousands of entries. */
export class Portions {
  /** @param {() => void} redraw */
  constructor(redraw) {
    this.redraw = redraw;
    /** @type {Map<string, number>} */
    this.sizes = new Map();
  }

  /**
   * @template T
   * @param {string} noun
   * @param {T[]} items
   * @param {(item: T) => Child} draw
   * @returns {Child}
   */
  of(noun, items, draw) {
    const size = this.sizes.get(noun) ?? AT_ONCE;
    const grow = () => {
      this.sizes.set(noun, size * 2);
      this.redraw();
    };
    const label = `Show more (${counted(items.length - size, noun)})`;
    return [
      items.slice(0, size).map(draw),
      items.length > size && h("li.more", {}, button(label, grow)),
    ];
  }
}
