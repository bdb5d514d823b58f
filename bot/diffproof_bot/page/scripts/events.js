// The log itself, and what one event of it changed.

import { h } from "./dom.js";
import { Moment, eventNumber } from "./moment.js";
import { badge, button, empty, folded, icon, scrolling } from "./parts.js";
import { STAGE_NAMES, STATUS_NAMES, clipped, lasting } from "./words.js";

/** @import * as api from "diffproof" */
/** @import { Scene } from "./moment.js" */

const PAGE = 200;
const MOST_DIFFERENCES = 30;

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
    context_update: () => data.task ?? `To be skipped: ${data.to_skip?.join(", ") || "nothing"}`,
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
export function changeView({ moment, events }) {
  const event = /** @type {api.Event} */ (moment.event);
  const before = new Moment(events, moment.count - 1);
  const rows = [];
  for (const [path, old, fresh] of differences(outline(before), outline(moment), "")) {
    const sides = [
      old !== undefined && h("del", {}, brief(old)),
      fresh !== undefined && h("ins", {}, brief(fresh)),
    ];
    if (rows.length === MOST_DIFFERENCES) {
      rows.push(h("li.muted", {}, "And more, which the event's data shows."));
      break;
    }
    rows.push(h("li", {}, h("code", {}, path), h("span", {}, sides)));
  }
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
    rows.length ? h("ul.differences", {}, rows) : h("p.muted", {}, "It left the state as it was."),
    folded("The event's data", scrolling(clipped(JSON.stringify(event.data, null, 2), 20_000))),
  );
}

/** @param {Moment} moment */
function outline({ state, stages, decisions, handoffs, end }) {
  const statuses = [...stages].map(([name, attempt]) => [name, STATUS_NAMES[attempt.status]]);
  const loads = [...handoffs].map(([name, handoff]) => [name, handoff.summary]);
  const [stage, handoff] = [Object.fromEntries(statuses), Object.fromEntries(loads)];
  return { verdict: end?.verdict, stage, handoff, decisions: decisions.length, ...state };
}

/**
 * @param {any} old
 * @param {any} fresh
 * @param {string} path
 * @returns {Generator<[string, unknown, unknown]>}
 */
function* differences(old, fresh, path) {
  const isWhole = (/** @type {unknown} */ one) => typeof one === "object" && one !== null;
  if (old === fresh) return;
  const isNewPart = old === undefined && isWhole(fresh) && !path.includes(".");
  if (!isNewPart && !(isWhole(old) && isWhole(fresh))) return yield [path, old, fresh];
  for (const key of Object.keys({ ...old, ...fresh })) {
    yield* differences(old?.[key], /** @type {any} */ (fresh)[key], path ? `${path}.${key}` : key);
  }
}

/** @param {unknown} value */
function brief(value) {
  return clipped(typeof value === "string" && value ? value : JSON.stringify(value), 160);
}
