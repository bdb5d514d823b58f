// The log itself, and what one event of it changed.

import { h } from "./dom.js";
import { findingsIn } from "./findings.js";
import { Moment, eventNumber } from "./moment.js";
import { badge, button, empty, folded, icon, scrolling } from "./parts.js";
import { STAGE_NAMES } from "./stages.js";
import { STATUS_NAMES, clipped, counted, lasting } from "./words.js";

/** @import * as api from "diffproof" */
/** @import { Scene } from "./moment.js" */

const PAGE = 200;

let firstShown = 0;

/** @param {api.Event} event */
export function describe({ type, data, node_name }) {
  const stage = STAGE_NAMES[node_name ?? ""];
  /** @type {Partial<Record<api.Event["type"], () => string>>} */
  const sentences = {
    execution_start: () => "The review began",
    execution_end: () => `The review ended: ${data.verdict}`,
    node_enter: () => `${stage} began`,
    node_exit: () => `${stage} ended: ${data.summary || data.status}`,
    state_update: () => `Recorded: ${Object.keys(data).join(", ")}`,
    context_update: () =>
      data.task ??
      (data.target && `The target is at ${data.target.slice(0, 8)}`) ??
      `To be skipped: ${data.to_skip?.join(", ") || "nothing"}`,
    handoff: () =>
      `${STAGE_NAMES[data.source]} handed ${data.summary} to ${STAGE_NAMES[data.target]}`,
    decision: () => `Decided: ${data.title}`,
    tool_call: () => `Began: ${data.tool_name}`,
    tool_result: () => `${data.error ? "Failed" : "Finished"}: ${data.tool_name}`,
    llm_request: () => `Asked ${data.model}`,
    llm_stream_chunk: () => `The model wrote: ${data.chunk.trim()}`,
    llm_response: () => `${data.model} replied`,
    checkpoint_save: () => "Saved the conversation",
    checkpoint_load: () => "Took up the conversation again",
  };
  return clipped(sentences[type]?.() ?? data.message ?? type, 200);
}

/** @param {Scene} scene */
export function eventsView({ moment, events, goTo }) {
  if (!events.length)
    return empty("The log is empty", "Its first event comes once the code is fetched.");
  // It moves only when it has to, so that a row stays under the pointer that chose it.
  if (moment.count <= firstShown || moment.count > firstShown + PAGE)
    firstShown = moment.count - PAGE / 2;
  const first = (firstShown = Math.max(0, Math.min(firstShown, events.length - PAGE)));
  const row = (/** @type {api.Event} */ event) => {
    const number = eventNumber(event);
    const cells = [
      h("span.number", {}, String(number)),
      h("span.what", {}, describe(event)),
      h("span.time", {}, lasting(Date.parse(event.timestamp) - moment.began)),
    ];
    const marks = {
      "aria-current": number === moment.count && "true",
      "data-later": number > moment.count,
    };
    return h(
      "li",
      {},
      button(cells, () => goTo(number), marks),
    );
  };
  return h(
    "ol.log.card",
    {},
    first > 0 &&
      h(
        "li.more",
        {},
        button("Earlier events", () => goTo(first)),
      ),
    events.slice(first, first + PAGE).map(row),
    events.length > first + PAGE &&
      h(
        "li.more",
        {},
        button("Later events", () => goTo(first + PAGE + 1)),
      ),
  );
}

/** @param {Scene} scene */
export function changeView({ moment, events, portions }) {
  const event = /** @type {api.Event} */ (moment.event);
  const [old, fresh] = [new Moment(events, moment.count - 1), moment].map(outline);
  const names = [...new Set([...fresh.keys(), ...old.keys()])];
  const changed = names.filter((name) => old.get(name) !== fresh.get(name));
  const row = (/** @type {string} */ name) => {
    const sides = [
      old.has(name) && h("del", {}, old.get(name)),
      fresh.has(name) && h("ins", {}, fresh.get(name)),
    ];
    return h("li", {}, h("span", {}, name), h("span", {}, sides));
  };
  const rows = portions.of("change", changed, row);
  return h(
    "section.card.change",
    { "aria-label": "What this event changed" },
    h(
      "div.row",
      {},
      icon("past"),
      h("h2", {}, `Event ${moment.count}: ${describe(event)}`),
      badge(event.type),
    ),
    changed.length
      ? h("ul.differences", {}, rows)
      : h("p.muted", {}, "It left the state as it was."),
    folded("The event's data", scrolling(clipped(JSON.stringify(event.data, null, 2), 20_000))),
  );
}

/**
 * What the page shows of a moment, as one value for each thing.
 * @param {Moment} moment
 * @returns {Map<string, string>}
 */
function outline({ state, stages, decisions, handoffs, toSkip, end }) {
  const { result, tests, fixes, usage } = state;
  const outlined = new Map();
  if (end) outlined.set("Verdict", end.verdict);
  for (const [name, one] of stages)
    outlined.set(`Stage ${STAGE_NAMES[name]}`, STATUS_NAMES[one.status]);
  for (const one of findingsIn(state)) {
    const marks = [
      one.severity,
      one.exception && "reproduced",
      state.blocking?.includes(one.fingerprint) && "blocks",
    ];
    outlined.set(
      `${one.code} at ${one.path}:${one.line}:${one.column}`,
      marks.filter(Boolean).join(", "),
    );
  }
  fixes?.offered.forEach((one, index) => outlined.set(`Verified fix ${index + 1}`, one.title));
  fixes?.rejected.forEach((one, index) => outlined.set(`Rejected fix ${index + 1}`, one.title));
  if (tests) outlined.set("Tests", `${tests.passed} passed, ${tests.failed} failed`);
  for (const check of result?.checks ?? []) outlined.set(`The ${check.name} check`, check.status);
  for (const one of handoffs.values())
    outlined.set(`From ${one.source} to ${one.target}`, one.summary);
  if (usage)
    outlined.set("The model", `${counted(usage.calls, "call")}, ${counted(usage.tokens, "token")}`);
  if (toSkip.length) outlined.set("To be skipped", toSkip.join(", "));
  if (state.ignored?.length) outlined.set("Ignored findings", String(state.ignored.length));
  if (state.caveats?.length) outlined.set("Changes to the checks", String(state.caveats.length));
  return outlined.set("Decisions", String(decisions.length));
}
