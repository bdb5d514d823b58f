// Why the review did what it did, the latest first.

import { h } from "./dom.js";
import { eventNumber } from "./moment.js";
import { button, empty, folded, prose } from "./parts.js";
import { STAGE_NAMES } from "./stages.js";
import { capitalised, counted, lasting } from "./words.js";

/** @import * as api from "diffproof" */
/** @import { Scene } from "./moment.js" */

/** @param {Scene} scene */
export function decisionsView(scene) {
  const { decisions } = scene.moment;
  const draw = (/** @type {api.Event} */ event) => decisionView(scene, event);
  return h(
    "aside.decisions",
    { "aria-label": "Decisions" },
    h("h2", {}, "Decisions ", h("span.count", {}, String(decisions.length))),
    decisions.length
      ? h("ol.timeline", {}, scene.portions.of("decision", decisions.toReversed(), draw))
      : empty(
          "None so far",
          "Each comes with its reason, and with what else could have been done.",
        ),
  );
}

/**
 * @param {Scene} scene
 * @param {api.Event} event
 */
function decisionView({ moment, goTo }, event) {
  const { title, importance, reasoning, details, alternatives, impacts } =
    /** @type {api.Decision} */ (event.data);
  const when = `${STAGE_NAMES[event.node_name ?? ""] ?? ""} · ${lasting(Date.parse(event.timestamp) - moment.began)}`;
  const go = { class: "link", title: "Go back to this moment" };
  return h(
    "li",
    {
      "data-key": event.id,
      "data-importance": importance,
      "aria-current": event === moment.event && "true",
    },
    h(
      "h3",
      {},
      button(title, () => goTo(eventNumber(event)), go),
    ),
    h("p.when", {}, when),
    h("p", {}, prose(reasoning)),
    impacts.map((one) =>
      h("p.muted", {}, h("b", {}, `${capitalised(one.area)}: `), one.description),
    ),
    alternatives.map(alternativeView),
    details.length > 0 &&
      folded(
        counted(details.length, "detail"),
        h(
          "ul.lines",
          {},
          details.map((one) => h("li", {}, one)),
        ),
      ),
  );
}

/** @param {api.Alternative} alternative */
function alternativeView({ name, pros, cons }) {
  return h(
    "div.alternative",
    {},
    h("p", {}, h("span.muted", {}, "Instead of: "), name),
    pros.map((one) => h("p", {}, h("b", { "data-tone": "pass" }, "For "), one)),
    cons.map((one) => h("p", {}, h("b", { "data-tone": "error" }, "Against "), prose(one))),
  );
}
