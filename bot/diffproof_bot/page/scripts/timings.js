// Where the time went.

import { h } from "./dom.js";
import { empty } from "./parts.js";
import { STAGE_NAMES, isStatic } from "./stages.js";
import { lasting } from "./words.js";

/** @import { Scene } from "./moment.js" */
/** @typedef {{ name: string, start: number, length: number, tone: string }} Bar */

/** @param {Scene} scene */
export function timingsView({ moment, now }) {
  if (!moment.attempts.length) return empty("Nothing to time", "No stage has begun.");
  const stages = moment.attempts.map(({ stage, number, began, milliseconds, status }) => ({
    name: STAGE_NAMES[stage] + (number > 1 ? `, attempt ${number}` : ""),
    start: began - moment.began,
    length: milliseconds ?? now - began,
    tone: status,
  }));
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const { event, answer } of moment.calls) {
    if (answer?.type !== "tool_result" && answer?.type !== "llm_response") continue;
    const name = event.data.tool_name ?? event.data.model;
    sums.set(name, (sums.get(name) ?? 0) + (answer.duration_ms ?? 0));
  }
  const checks = moment.state.result?.checks.filter((check) => isStatic(check) && check.seconds);
  return [
    chart("Stages", stages),
    chart(
      "Static checks, which run side by side",
      ranked((checks ?? []).map((one) => [one.name, one.seconds * 1000])),
    ),
    chart("Tools and the model, in all", ranked([...sums])),
  ];
}

/** @param {[string, number][]} totals */
function ranked(totals) {
  const longest = totals.sort((one, other) => other[1] - one[1]).slice(0, 20);
  return longest.map(([name, length]) => ({ name, length, start: 0, tone: "running" }));
}

/**
 * @param {string} title
 * @param {Bar[]} bars
 */
function chart(title, bars) {
  const whole = Math.max(1, ...bars.map((bar) => bar.start + bar.length));
  const row = (/** @type {Bar} */ { name, start, length, tone }) => {
    const style = `--start: ${start / whole}; --length: ${Math.max(0, length) / whole}`;
    const bar = h("span.track", {}, h("span.bar", { style, "data-tone": tone }));
    return h("li", {}, h("span", {}, name), bar, h("span.time", {}, lasting(length)));
  };
  return (
    bars.length > 0 && h("section.card", {}, h("h3", {}, title), h("ul.chart", {}, bars.map(row)))
  );
}
