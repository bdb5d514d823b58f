// A review as it stood after some event. All that the page shows is folded from the log here.

import { STAGE_NAMES, stagesOf } from "./stages.js";
import { capitalised } from "./words.js";

/** @import * as api from "diffproof" */

/**
 * @typedef {object} Attempt One run of a stage.
 * @property {string} stage
 * @property {string} status
 * @property {string} task
 * @property {number} number
 * @property {number} progress
 * @property {number} began
 * @property {number | null} milliseconds
 *
 * @typedef {object} Call Of a tool or of the model.
 * @property {api.Event} event
 * @property {api.Event | null} answer
 * @property {string} reply
 *
 * @typedef {object} State
 * @property {api.Result} [result]
 * @property {api.TestReport} [tests]
 * @property {api.BehaviorReport} [behavior]
 * @property {api.CoverageReport} [coverage]
 * @property {api.FixReport} [fixes]
 * @property {api.Usage} [usage]
 * @property {api.Caveat[]} [caveats]
 * @property {api.Ignored[]} [ignored]
 * @property {string[]} [blocking]
 * @property {string} [basis] What the verdict rests on.
 */

export class Moment {
  /** @type {State} */ state = {};
  /** @type {Map<string, Attempt>} The standing attempt of each stage that has begun. */
  stages = new Map();
  /** @type {Attempt[]} */ attempts = [];
  /** @type {Map<string, api.Handoff>} */ handoffs = new Map();
  /** @type {api.Event[]} */ decisions = [];
  /** @type {Call[]} With errors and warnings, as calls that have no answer. */ calls = [];
  /** @type {string[]} */ toSkip = [];
  /** @type {api.End | null} */ end = null;
  /** @type {Call[]} */ #open = [];

  /**
   * @param {api.Event[]} events
   * @param {number} count
   */
  constructor(events, count) {
    for (let index = 0; index < count; index++) this.#take(events[index]);
    this.count = count;
    this.event = count ? events[count - 1] : null;
    this.began = events.length ? Date.parse(events[0].timestamp) : 0;
    const start = events.find((event) => event.type === "execution_start");
    this.commits = start?.data ?? {};
    this.planned = stagesOf(start);
  }

  /** @param {api.Event} event */
  #take(event) {
    const { data } = event;
    const attempt = this.stages.get(event.node_name ?? "");
    switch (event.type) {
      case "node_enter":
        return this.#enter(event);
      case "node_exit":
        this.#abandonCalls(event);
        if (!attempt) return;
        Object.assign(attempt, { status: data.status, task: data.summary ?? "" });
        attempt.milliseconds = event.duration_ms;
        return;
      case "state_update":
        return Object.assign(this.state, data);
      case "context_update":
        this.toSkip = data.to_skip ?? this.toSkip;
        return attempt && data.task && Object.assign(attempt, data);
      case "handoff":
        return this.handoffs.set(`${data.source}-${data.target}`, /** @type {any} */ (data));
      case "decision":
        return this.decisions.push(event);
      case "tool_call":
      case "llm_request":
        if (attempt) attempt.task = capitalised(data.tool_name ?? `asking ${data.model}`);
        this.#open.push({ event, answer: null, reply: "" });
        return this.calls.push(this.#open[this.#open.length - 1]);
      case "llm_stream_chunk":
      case "llm_response":
      case "tool_result":
        return this.#answer(event);
      case "error":
      case "warning":
        this.#open = this.#open.filter((call) => !this.#cutOff(call, event));
        return this.calls.push({ event, answer: null, reply: "" });
      case "execution_end":
        return this.#finish(event);
    }
  }

  /** @param {api.Event} event */
  #enter(event) {
    const stage = event.node_name ?? "";
    const names = Object.keys(STAGE_NAMES);
    const redone = names.slice(names.indexOf(stage));
    for (const later of redone) this.stages.delete(later);
    for (const [key, { source }] of this.handoffs) {
      if (redone.includes(source)) this.handoffs.delete(key);
    }
    const [number, began] = [event.data.attempt, Date.parse(event.timestamp)];
    const attempt = { stage, number, began, status: "running", task: "", progress: 0 };
    this.attempts.push({ ...attempt, milliseconds: null });
    this.stages.set(stage, this.attempts[this.attempts.length - 1]);
  }

  /** @param {api.Event} event */
  #answer(event) {
    const index = this.#open.findLastIndex((c) => c.event.data.tool_name === event.data.tool_name);
    if (index < 0) return;
    if (event.type === "llm_stream_chunk") this.#open[index].reply += event.data.chunk;
    else this.#open.splice(index, 1)[0].answer = event;
  }

  /**
   * A model's call that fails gets no response, but only an error.
   * @param {Call} call
   * @param {api.Event} event
   */
  #cutOff(call, event) {
    if (call.event.type === "llm_request") call.answer = event;
    return call.answer !== null;
  }

  /** @param {api.Event} event */
  #abandonCalls(event) {
    for (const call of this.#open.splice(0)) call.answer = event;
  }

  /** @param {api.Event} event */
  #finish(event) {
    this.end = /** @type {api.End} */ ({ status: "completed", reason: "", ...event.data });
    this.#abandonCalls(event);
    for (const attempt of this.stages.values()) {
      if (attempt.status !== "running") continue;
      Object.assign(attempt, { status: this.end.status, task: "It did not finish." });
      attempt.milliseconds = Date.parse(event.timestamp) - attempt.began;
    }
  }
}

/** @param {api.Event} event */
export function eventNumber(event) {
  return Number(event.id.slice(event.id.lastIndexOf("-") + 1));
}

/**
 * What the views are drawn from.
 * @typedef {object} Scene
 * @property {Moment} moment
 * @property {api.Event[]} events
 * @property {string | null | undefined} objection Why the check does not pass, though the review did.
 * @property {{ text: string, set: (text: string) => void }} filter For the findings.
 * @property {number} now The time of the event in the past, or the clock's while it is live.
 * @property {import("./parts.js").Portions} portions
 * @property {(count: number) => void} goTo
 * @property {((verb: string, stage?: string) => void) | null} steer
 * @property {((wanted: Record<string, string>) => string) | null} bench The workbench's address.
 */
