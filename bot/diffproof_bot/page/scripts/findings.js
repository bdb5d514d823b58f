// What the change broke, and what could not be checked.

import { h } from "./dom.js";
import { badge, empty, folded, icon, notice, place, prose, scrolling } from "./parts.js";
import { STAGES, isStatic } from "./stages.js";
import { clipped, counted } from "./words.js";

/** @import * as api from "diffproof" */
/** @import { Scene, State } from "./moment.js" */
/** @typedef {[string, import("./dom.js").Child]} Fact */

const CHECK_TONES = { ran: "done", skipped: "skipped", failed: "incomplete" };
const COMPARISONS = {
  same: "the same",
  differs: "differs",
  intended: "differs as asserted",
  unreached: "not reached",
  not_compared: "not compared",
};
const AROUND = 200;
const FEW = 10;
const SEVERITIES = ["error", "warning", "info"];

/**
 * Those of the checks that run code.
 * @param {State} state
 * @returns {{ check: api.CheckReport, findings: api.Finding[] }[]}
 */
function reportsIn(state) {
  return STAGES.flatMap(({ key }) => (key && /** @type {any} */ (state)[key]) || []);
}

/**
 * The findings of the checks that run code join the result only at the last stage.
 * @param {State} state
 */
export function findingsIn(state) {
  const { checks = [], findings = [] } = state.result ?? {};
  const apart = checks.every(isStatic) ? reportsIn(state) : [];
  return [...findings, ...apart.flatMap((report) => report.findings)];
}

/**
 * A hint on coverage. There may be dozens, so each gets a line apart from the findings.
 * @param {api.Finding} finding
 */
export function isAside(finding) {
  return finding.check === "coverage" && finding.severity === "info";
}

/** @param {Scene} scene */
export function findingsView({ moment, portions, bench, filter }) {
  const { state } = moment;
  const findings = findingsIn(state).filter((finding) => !isAside(finding));
  const hints = findingsIn(state).filter(isAside);
  const functions = state.behavior?.functions ?? [];
  const shown = new Set(findings.map((finding) => finding.difference?.call));
  const intended = functions.filter(
    ({ status, example }) => status === "intended" && !(example && shown.has(example.call)),
  );
  const statics = state.result?.checks.filter(isStatic) ?? [];
  const checks = [...statics, ...reportsIn(state).map((report) => report.check)];
  const gaps = checks.flatMap((check) => check.notes.filter((note) => note.gap));
  const mended = new Set(state.fixes?.offered.flatMap((fix) => fix.findings));
  const draw = (/** @type {api.Finding} */ one) =>
    findingView(
      one,
      mended.has(one.fingerprint),
      one.cell ? undefined : bench?.({ path: one.path, line: String(one.line) }),
    );
  return [
    [...new Set(gaps.map((note) => note.text))].map((text) => notice("incomplete", text)),
    findings.length > FEW &&
      h("input.filter", {
        type: "search",
        "aria-label": "Filter the findings",
        placeholder: "Filter by path, rule, check or message",
        oninput: (/** @type {any} */ input) => filter.set(input.target.value),
      }),
    findings.length
      ? h("ul.cards", {}, portions.of("finding", chosen(findings, filter.text), draw))
      : !(hints.length && moment.end?.verdict === "pass") && noFindings(moment),
    intended.length > 0 && h("ul.cards", {}, portions.of("change", intended, intendedView)),
    aside("Hints on coverage", hints, (hint) => [place(hint), " ", prose(hint.message)]),
    aside("Changed functions", functions, (result) => [
      badge(COMPARISONS[result.status]),
      " ",
      h("code", {}, result.name),
      " ",
      place(result),
      result.inputs > 0 && ` on ${counted(result.inputs, "input")}`,
    ]),
    aside("Ignored", state.ignored, ({ finding, waiver }) => [
      place(finding),
      ` ${finding.code}, by ${waiver.by}: ${waiver.reason}`,
    ]),
    aside("Changes to how it is checked", state.caveats, (one) => [place(one), ` ${one.message}`]),
    aside("Tests to know of", state.tests?.results, (one) => [
      badge(one.status.replace("_", " ")),
      " ",
      h("code", {}, one.id),
    ]),
    checks.length > 0 &&
      h(
        "ul.checks",
        { "aria-label": "Checks" },
        checks.map((one) => checkView(one, findings)),
      ),
  ];

  /**
   * @template T
   * @param {string} title
   * @param {T[] | undefined} items
   * @param {(item: T) => import("./dom.js").Child} line
   */
  function aside(title, items, line) {
    const lines = portions.of("line", items ?? [], (item) => h("li", {}, line(item)));
    return !!items?.length && folded(`${title} (${items.length})`, h("ul.lines", {}, lines));
  }
}

/**
 * The worst first, and of those the ones that were seen by running the code.
 * @param {api.Finding[]} findings
 * @param {string} text
 */
function chosen(findings, text) {
  const wanted = findings.length > FEW ? text.trim().toLowerCase() : "";
  const rank = (/** @type {api.Finding} */ one) =>
    2 * SEVERITIES.indexOf(one.severity) + Number(isStatic({ name: one.check }));
  return findings
    .filter((one) =>
      `${one.path} ${one.code} ${one.check} ${one.message}`.toLowerCase().includes(wanted),
    )
    .sort((one, other) => rank(one) - rank(other));
}

/** @param {Scene["moment"]} moment */
function noFindings({ end, state }) {
  if (!end) return empty("No findings yet", "They appear here as the stages find them.");
  if (end.verdict === "pass") {
    const fixed = state.result?.fixed;
    return empty("No new findings", fixed ? `The change mends ${counted(fixed, "old one")}.` : "");
  }
  return empty("No findings, but not all was checked", "This is no sign that the change is sound.");
}

/**
 * @param {api.CheckReport} check
 * @param {api.Finding[]} findings
 */
function checkView(check, findings) {
  const hasErrors = findings.some((one) => one.check === check.name && one.severity === "error");
  const tone = hasErrors ? "fail" : CHECK_TONES[check.status];
  const about =
    check.status === "ran"
      ? counted(check.files, "file")
      : check.status === "failed"
        ? "not checked"
        : check.status;
  const title = check.notes.map((note) => note.text).join(" ");
  return h("li", { "data-tone": tone, title }, icon(tone), check.name, h("span.muted", {}, about));
}

/**
 * @param {api.Finding} finding
 * @param {boolean} hasFix
 * @param {string | undefined} workbench
 */
function findingView(finding, hasFix, workbench) {
  const [headline, ...details] = finding.message.split("\n");
  const step = (/** @type {api.Step} */ one) => h("li", {}, `${one.message} `, place(one));
  const example = finding.counterexample;
  const inputs = example?.inputs.map(([name, value]) => `${name}=${value}`).join(", ");
  /** @type {Fact[]} */
  const facts = [
    ["Cause", finding.cause.length > 0 && h("ul", {}, finding.cause.map(step))],
    ["Path", finding.steps.length > 0 && h("ol", {}, finding.steps.map(step))],
    [
      "Counterexample",
      example && [h("code", {}, `${example.function}(${inputs})`), ` raises ${example.error}`],
    ],
    ["Reproduced", finding.exception && h("code", {}, finding.exception)],
    ...factsOf(finding.difference),
  ];
  return h(
    "li.card.finding",
    { "data-key": finding.fingerprint },
    h(
      "div.row",
      {},
      badge(finding.severity, finding.severity),
      h("code", {}, finding.code),
      place(finding),
      h("span.gap"),
      !finding.in_diff && badge("outside the diff"),
      hasFix && badge("has a fix", "pass"),
      workbench && h("span.small", {}, h("a.button", { href: workbench }, "Edit")),
    ),
    h("h3", {}, prose(headline)),
    finding.excerpt && excerptView(finding),
    details.length > 0 && scrolling(details.join("\n")),
    factsView(facts),
  );
}

/**
 * A difference that the change's own tests assert, and so no finding.
 * @param {api.FunctionResult} result
 */
function intendedView(result) {
  return h(
    "li.card.intended",
    {},
    h("div.row", {}, badge("changed behaviour"), place(result)),
    h("h3", {}, h("code", {}, result.name), " behaves differently, as the tests assert"),
    factsView(factsOf(result.example && { ...result.example, test: "" })),
  );
}

/**
 * @param {api.CallDifference | null | undefined} difference
 * @returns {Fact[]}
 */
function factsOf(difference) {
  if (!difference) return [];
  return [
    ["Call", h("code", {}, difference.call)],
    ["Before", h("span.outcome.removed", {}, prose(difference.before))],
    ["After", h("span.outcome.added", {}, prose(difference.after))],
    ["Test", difference.test && scrolling(difference.test.trim())],
  ];
}

/** @param {Fact[]} facts */
function factsView(facts) {
  const known = facts.filter(([, value]) => value);
  const rows = known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return known.length > 0 && h("dl", {}, rows);
}

/** @param {api.Finding} finding */
function excerptView(finding) {
  const { excerpt, column, end_column, severity } = finding;
  const { line, end_line } = finding.cell ?? finding;
  const letters = Array.from(excerpt); // Columns count characters, where a string counts halves.
  const [start, end] = [column - 1, end_line === line ? end_column - 1 : letters.length];
  const text = (/** @type {number} */ from, to = letters.length) =>
    letters.slice(from, to).join("");
  return h(
    "pre.code",
    { tabindex: 0 },
    h("span.number", {}, String(line)),
    start > AROUND ? `…${text(start - AROUND, start)}` : text(0, start),
    h("mark", { "data-tone": severity }, clipped(text(start, end), AROUND)),
    clipped(text(Math.max(start, end)), AROUND),
  );
}
