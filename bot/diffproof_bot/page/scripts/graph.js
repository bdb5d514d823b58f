// The stages, and what each hands to the next.

import { h } from "./dom.js";
import { findingsIn } from "./findings.js";
import { button, icon } from "./parts.js";
import { STAGE_NAMES, STATUS_NAMES, lasting } from "./words.js";

/** @import { Scene } from "./moment.js" */

const EDGES = [
  ["check", "test", "M0 100C55 100 45 50 100 50"],
  ["check", "reproduce", "M0 0C55 0 45 50 100 50"],
  ["test", "fix", "M0 50C55 50 45 100 100 100"],
  ["reproduce", "fix", "M0 50C55 50 45 0 100 0"],
  ["fix", "report", "M0 50H100"],
];

/** @param {Scene} scene */
export function graphView(scene) {
  const items = Object.keys(STAGE_NAMES).map((stage) => [
    stageView(scene, stage),
    EDGES.filter(([source]) => source === stage).map((edge) => edgeView(scene, edge)),
  ]);
  return h("section.card", { "aria-label": "Stages" }, h("ol.graph", {}, items));
}

/**
 * @param {Scene} scene
 * @param {string} stage
 */
function stageView({ moment, now, steer }, stage) {
  const found = moment.stages.get(stage);
  const attempt = found?.status === "interrupted" ? undefined : found;
  const status = attempt?.status ?? "pending";
  const tone = status === "done" ? toneOfResult(moment.state, stage) : status;
  const willSkip = !attempt && !moment.end && moment.toSkip.includes(stage);
  const idle = moment.end ? "Not reached" : willSkip ? "Will be skipped" : STATUS_NAMES[status];
  const name = STAGE_NAMES[stage];
  const offer = (/** @type {string} */ label, /** @type {string} */ verb) =>
    button(label, () => steer?.(verb, stage), {
      "aria-label": `${label} ${name}`,
      "data-key": verb,
    });
  const maySkip = stage !== "report" && !willSkip && ["pending", "running"].includes(status);
  return h(
    "li.stage",
    { "data-stage": stage, "data-tone": tone, "aria-current": status === "running" && "step" },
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
  return errors.some(({ check }) => stage === (check === "test" ? "test" : "check"))
    ? "fail"
    : "done";
}

/**
 * @param {Scene} scene
 * @param {string[]} edge
 */
function edgeView({ moment }, [source, target, d]) {
  const handoff = moment.handoffs.get(`${source}-${target}`);
  const isFlowing = handoff && moment.stages.get(target)?.status === "running";
  const flow = isFlowing ? "flowing" : handoff ? "passed" : "none";
  const drawing = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
  const to = h("span.target", {}, ` to ${STAGE_NAMES[target]}`);
  return h(
    "li.edge",
    { "data-edge": `${source}-${target}`, "data-flow": flow, "aria-hidden": !handoff && "true" },
    h("svg", drawing, h("path", { d })),
    handoff && h("span.load", {}, handoff.summary, to),
  );
}
