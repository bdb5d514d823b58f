// The stages as the server declares them, and where each stands in the graph.

/** @import * as api from "diffproof" */

/**
 * @typedef {object} Stage
 * @property {string} name
 * @property {string} label
 * @property {string[]} followers The stages that take its results.
 * @property {boolean} maySkip
 * @property {string | null} check The check that it runs, if that is one which runs code.
 * @property {string | null} key The name of that check's report in the state.
 */

/** @type {{ stages: Stage[], unlisted: string[] }} */
const DECLARED = JSON.parse(document.getElementById("stages")?.textContent ?? "");

export const STAGES = DECLARED.stages;
export const STAGE_NAMES = Object.fromEntries(STAGES.map(({ name, label }) => [name, label]));

/**
 * Those that a review has, in their order.
 * @param {api.Event | undefined} start
 */
export function stagesOf(start) {
  const names = start ? (start.data.stages ?? DECLARED.unlisted) : Object.keys(STAGE_NAMES);
  return STAGES.filter(({ name }) => names.includes(name)).map((stage) => ({
    ...stage,
    followers: stage.followers.filter((name) => names.includes(name)),
  }));
}

/**
 * The stage that runs a check.
 * @param {string} check
 */
export function stageOfCheck(check) {
  return (STAGES.find((stage) => stage.check === check) ?? STAGES[0]).name;
}

/** @param {{ name: string }} check */
export function isStatic({ name }) {
  return !STAGES.some((stage) => stage.check === name);
}

/**
 * Each way from the first stage to the last gets a row, and a stage spans those that pass it.
 * @param {Stage[]} stages
 */
export function layoutOf(stages) {
  /** @type {Map<string, string[]>} Without shortcuts, each of which would cost a row. */
  const followers = new Map();
  /** @type {(name: string) => string[][]} */
  const waysFrom = (name) => {
    const rests = followers.get(name)?.flatMap(waysFrom) ?? [];
    return rests.length ? rests.map((rest) => [name, ...rest]) : [[name]];
  };
  for (const stage of [...stages].reverse()) {
    const further = stage.followers.flatMap(waysFrom).flatMap((way) => way.slice(1));
    followers.set(
      stage.name,
      stage.followers.filter((name) => !further.includes(name)),
    );
  }
  const ways = waysFrom(stages[0].name);
  const columns = Math.max(...ways.map((way) => way.length));
  return {
    followers,
    rows: ways.length,
    columns,
    columnOf: (/** @type {string} */ name) =>
      columns - Math.max(...waysFrom(name).map((way) => way.length)),
    /** The first row and the one after the last, of a stage or of the edge between two. */
    rowsOf(/** @type {string} */ name, next = "") {
      const passes = (/** @type {string[]} */ way) =>
        way.includes(name) && (!next || way[way.indexOf(name) + 1] === next);
      return [ways.findIndex(passes), ways.findLastIndex(passes) + 1];
    },
  };
}
