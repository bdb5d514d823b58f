// Moving through a review's events.

import { h } from "./dom.js";
import { describe } from "./events.js";
import { button, icon } from "./parts.js";

/** @import { Scene } from "./moment.js" */

/**
 * @param {Scene} scene
 * @param {{ isPlaying: boolean, togglePlaying: () => void }} player
 */
export function sliderView({ moment, events, goTo }, { isPlaying, togglePlaying }) {
  const [count, total] = [moment.count, events.length];
  const what = moment.event ? describe(moment.event) : "No events yet";
  // Not `disabled`, which would take the focus from a button that has reached the end.
  const step = (
    /** @type {string} */ name,
    /** @type {string} */ label,
    /** @type {number} */ to,
  ) =>
    button(icon(name), () => goTo(to), {
      "aria-label": label,
      "aria-disabled": (to < 1 || to > total) && "true",
    });
  return h(
    "section.slider",
    { "aria-label": "Time travel" },
    h(
      "div.actions",
      {},
      step("earlier", "Previous event", count - 1),
      button(icon(isPlaying ? "pause" : "play"), togglePlaying, {
        "aria-label": isPlaying ? "Pause" : "Replay",
      }),
      step("later", "Next event", count + 1),
    ),
    h(
      "div.rail",
      {},
      h("p", {}, h("b", {}, `${count.toLocaleString("en")} / ${total.toLocaleString("en")}`), what),
      h("input", {
        type: "range",
        min: Math.min(1, total),
        max: total,
        value: count,
        "aria-label": "Event",
        "aria-valuetext": `${count} of ${total}: ${what}`,
        oninput: (/** @type {any} */ input) => goTo(input.target.valueAsNumber),
      }),
    ),
    button("Latest", () => goTo(total), {
      class: count < total && "primary",
      "aria-disabled": count === total && "true",
    }),
  );
}
