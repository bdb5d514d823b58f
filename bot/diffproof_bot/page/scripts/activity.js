// The model's words as they come, each call of a tool, and the errors between them, latest first.

import { h } from "./dom.js";
import { badge, empty, folded, icon, notice, scrolling } from "./parts.js";
import { STAGE_NAMES } from "./stages.js";
import { counted, lasting } from "./words.js";

/** @import { Call, Scene } from "./moment.js" */

/** @param {Scene} scene */
export function activityView({ moment, portions }) {
  const { calls, state } = moment;
  if (!calls.length) {
    return empty("No activity", "Runs in the sandbox, tool calls and the model's replies go here.");
  }
  const cost = state.usage?.cost ? `, $${state.usage.cost.toFixed(4)}` : "";
  return [
    state.usage &&
      h(
        "p.muted",
        {},
        `Model: ${counted(state.usage.calls, "call")}, ${counted(state.usage.tokens, "token")}${cost}`,
      ),
    h("ol.calls", {}, portions.of("step", calls.toReversed(), callView)),
  ];
}

/** @param {Call} call */
function callView(call) {
  const { type, id, data } = call.event;
  const again = data.retry && ` Trying again (${data.retry.count} of ${data.retry.most}).`;
  const tone = type === "error" && !again ? "error" : "incomplete";
  const drawn = { tool_call: toolView, llm_request: modelView }[/** @type {string} */ (type)];
  return h("li", { "data-key": id }, drawn?.(call) ?? notice(tone, data.message, again));
}

/**
 * @param {Call} call
 * @param {string} name
 * @param {boolean} hasFailed
 */
function callHead({ event, answer }, name, hasFailed) {
  const isAnswered = answer?.type === "tool_result" || answer?.type === "llm_response";
  const tone = !answer ? "running" : hasFailed || !isAnswered ? "failed" : "done";
  return h(
    "span.row",
    { "data-tone": tone },
    icon(tone),
    h("span.unseen", {}, tone),
    h("strong", {}, name),
    badge(STAGE_NAMES[event.node_name ?? ""] ?? ""),
    answer && h("span.time", {}, isAnswered ? lasting(answer.duration_ms ?? 0) : "Cut off"),
  );
}

/** @param {Call} call */
function toolView(call) {
  const { tool_name, arguments: given } = call.event.data;
  const { result, error } = call.answer?.data ?? {};
  const part = (/** @type {string} */ name, /** @type {unknown} */ value) =>
    !!value && [h("p.muted", {}, name), scrolling(JSON.stringify(value, null, 2))];
  return h(
    "details.card",
    {},
    h(
      "summary",
      {},
      callHead(
        call,
        [tool_name, given.title ?? given.given?.path].filter(Boolean).join(": "),
        !!error || result?.success === false,
      ),
    ),
    part("Arguments", given),
    part("Result", result && Object.keys(result).length && result),
    error && notice("error", error),
  );
}

/** @param {Call} call */
function modelView(call) {
  const { model, messages } = call.event.data;
  const said = (/** @type {{ role: string, content: string }} */ one) => [
    h("p.muted", {}, one.role),
    scrolling(one.content),
  ];
  const reply = call.answer?.data.content ?? call.reply;
  return h(
    "div.card.model",
    {},
    callHead(call, model, false),
    (reply || !call.answer) && h(`pre.reply.${call.answer ? "" : "streaming"}`, {}, reply),
    folded("What it was told", messages.map(said)),
  );
}
