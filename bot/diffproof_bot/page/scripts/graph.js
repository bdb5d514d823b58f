// The stages, and what each hands to the next.

import { h } from "./dom.js";
import { findingsIn } from "./findings.js";
import { button, icon } from "./parts.js";
import { STAGE_NAMES, layoutOf, stageOfCheck } from "./stages.js";
import { STATUS_NAMES, lasting } from "./words.js";

/** @import { Scene } from "./moment.js" */

/** @typedef {ReturnType<typeof layoutOf>} Layout */

/** @param {Scene} scene */
export function graphView(scene) {
  const layout = layoutOf(scene.moment.planned);
  const items = scene.moment.planned.map((stage) => [
    stageView(scene, layout, stage),
    layout.followers.get(stage.name)?.map((target) => edgeView(scene, layout, stage.name, target)),
  ]);
  const style = `--rows: ${layout.rows}; --gaps: ${layout.columns - 1}`;
  return h("section.card", { "aria-label": "Stages" }, h("ol.graph", { style }, items));
}

/**
 * @param {Scene} scene
 * @param {Layout} layout
 * @param {import("./stages.js").Stage} declared
 */
function stageView({ moment, now, steer }, layout, declared) {
  const { name: stage, label: name } = declared;
  const [top, bottom] = layout.rowsOf(stage);
  const style = `grid-area: ${top + 1} / ${2 * layout.columnOf(stage) + 1} / ${bottom + 1}`;
  const found = moment.stages.get(stage);
  const attempt = found?.status === "interrupted" ? undefined : found;
  const status = attempt?.status ?? "pending";
  const tone = status === "done" ? toneOfResult(moment.state, stage) : status;
  const willSkip = !attempt && !moment.end && moment.toSkip.includes(stage);
  const idle = moment.end ? "Not reached" : willSkip ? "Will be skipped" : STATUS_NAMES[status];
  const offer = (/** @type {string} */ label, /** @type {string} */ verb) =>
    button(label, () => steer?.(verb, stage), {
      "aria-label": `${label} ${name}`,
      "data-key": verb,
    });
  const maySkip = declared.maySkip && !willSkip && ["pending", "running"].includes(status);
  return h(
    "li.stage",
    {
      "data-stage": stage,
      "data-tone": tone,
      "aria-current": status === "running" && "step",
      style,
    },
    h(
      "div.row",
      {},
      icon(tone),
      h("strong", {}, name),
      attempt && h("span.unseen", {}, STATUS_NAMES[status]),
      attempt && h("span.time", {}, lasting(attempt.milliseconds ?? now - attempt.began)),
    ),
    h("p.task", { title: attempt?.task }, attempt ? attempt.task || STATUS_NAMES[status] : idle),
    attempt && attempt.number > 1 && h("p.muted", {}, `Attempt ${attempt.number}`),
    status === "running" &&
      !!attempt?.progress &&
      h("progress", { max: 100, value: attempt.progress, "aria-label": `${name}'s progress` }),
    steer &&
      !moment.end &&
      h(
        "div.actions.small",
        {},
        maySkip && offer("Skip", "skip"),
        willSkip && offer("Keep", "retry"),
        attempt && offer("Retry", "retry"),
      ),
  );
}

/**
 * A green tick would be read as "all is well".
 * @param {import("./moment.js").State} state
 * @param {string} stage
 */
function toneOfResult(state, stage) {
  if (stage === "report") return state.result?.verdict ?? "done";
  const errors = findingsIn(state).filter((finding) => finding.severity === "error");
  return errors.some(({ check }) => stage === stageOfCheck(check)) ? "fail" : "done";
}

/**
 * @param {Scene} scene
 * @param {Layout} layout
 * @param {string} source
 * @param {string} target
 */
function edgeView({ moment }, layout, source, target) {
  const [left, right] = [2 * layout.columnOf(source) + 2, 2 * layout.columnOf(target) + 1];
  const [top, bottom] = layout.rowsOf(source, target);
  const heightOf = (/** @type {number[]} */ [first, last]) =>
    (100 * ((first + last) / 2 - top)) / (bottom - top);
  const [from, to] = [source, target].map((name) => heightOf(layout.rowsOf(name)));
  // One that passes a column keeps to its own row there, clear of the stages.
  const bend = 80 / (right - left);
  const [start, end] = [`M0 ${from}C${bend / 2} ${from}`, `${100 - bend / 2} ${to} 100 ${to}`];
  const level = `${bend / 2} 50 ${bend} 50H${100 - bend}C${100 - bend / 2} 50`;
  const isLong = right - left > 1;
  const d = [start, isLong ? level : "", end].join(" ");
  const shift = isLong ? 0 : (from + to) / 2 - 50;
  const style = `grid-area: ${top + 1} / ${left} / ${bottom + 1} / ${right}; --shift: ${shift}%`;
  const handoff = moment.handoffs.get(`${source}-${target}`);
  const isFlowing = handoff && moment.stages.get(target)?.status === "running";
  const flow = isFlowing ? "flowing" : handoff ? "passed" : "none";
  const drawing = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
  const receiver = h("span.target", {}, ` to ${STAGE_NAMES[target]}`);
  return h(
    "li.edge",
    {
      "data-edge": `${source}-${target}`,
      "data-flow": flow,
      "aria-hidden": !handoff && "true",
      style,
    },
    h("svg", drawing, h("path", { d })),
    handoff && h("span.load", {}, handoff.summary, receiver),
  );
}
