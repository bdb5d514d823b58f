// What is around every view: the bar at the top, the theme, and drawing.

import { h, morph } from "./dom.js";
import { button, icon } from "./parts.js";

/** @import { Child } from "./dom.js" */

const THEME = "diffproof.theme";

/**
 * A browser may forbid storage. Then what is kept lasts as long as the page.
 * @param {"localStorage" | "sessionStorage"} name
 * @returns {Record<string, string | undefined>}
 */
function storage(name) {
  try {
    return window[name] ?? {};
  } catch {
    return {};
  }
}

export const onDevice = storage("localStorage");
export const inTab = storage("sessionStorage");

function applyTheme() {
  const [{ style }, theme] = [document.documentElement, onDevice[THEME] ?? ""];
  if (style.colorScheme !== theme) style.colorScheme = theme;
}

function switchTheme() {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if (onDevice[THEME] && onDevice[THEME] !== usual) delete onDevice[THEME];
  else onDevice[THEME] = usual === "dark" ? "light" : "dark";
  applyTheme();
}

/**
 * @param {{ key: string, title: string, home?: string, trail?: Child, tools?: Child }} page
 * @param {...Child} content
 */
export function show({ key, title, home, trail, tools }, ...content) {
  document.title = `${title} · diffproof`;
  applyTheme();
  const bar = h(
    "header.top",
    {},
    h(
      home ? "a.brand" : "span.brand",
      { href: home },
      h("span.logo", {}, icon("tick")),
      "diffproof",
    ),
    h("span.trail", {}, trail),
    h("div.actions", {}, tools),
    button(icon("theme"), switchTheme, { "aria-label": "Switch between light and dark" }),
  );
  const shown = /** @type {Element} */ (document.getElementById("app"));
  const focused = document.activeElement;
  const around = focused?.closest("main li, main section");
  morph(shown, h("div", { id: "app" }, bar, h("main", { "data-key": key }, content)));
  // Or whoever pressed a button that is now gone would start again from the top.
  if (!focused?.isConnected && around instanceof HTMLElement) {
    around.tabIndex = -1;
    around.focus({ preventScroll: true });
  }
}
