// The fixes that were verified, and those that were refused.

import { h } from "./dom.js";
import { badge, empty, folded, icon, notice } from "./parts.js";
import { isHeader, pathIn } from "./patches.js";
import { counted } from "./words.js";

/** @import * as api from "diffproof" */
/** @import { Child } from "./dom.js" */
/** @import { Scene } from "./moment.js" */

const ORIGINS = {
  ruff: "by ruff",
  diffproof: "by diffproof",
  agent: "by the model",
  person: "by you",
};
/** @type {Record<string, string>} */
const DIFF_LINES = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {Scene} scene */
export function fixesView({ moment, portions, bench }) {
  const report = moment.state.fixes;
  if (!report && !moment.end) return empty("No fixes yet", "Each is verified before it is shown.");
  const { offered = [], rejected = [], notes = [], held_back = "" } = report ?? {};
  const adjust = (/** @type {string} */ kind, /** @type {number} */ index) =>
    bench && h("a.button", { href: bench({ fix: `${kind}-${index}` }) }, "Adjust");
  return [
    [...notes, held_back].filter(Boolean).map((text) => notice("plain", text)),
    offered.length
      ? h(
          "ul.cards",
          {},
          portions.of("fix", offered, (fix) =>
            fixView(fix, adjust("offered", offered.indexOf(fix))),
          ),
        )
      : empty("No fix is offered", "Only one that has been verified ever is."),
    rejected.length > 0 && [
      h("h2", {}, "Rejected"),
      h(
        "ul.cards",
        {},
        portions.of("rejected fix", rejected, (fix) =>
          rejectedView(fix, adjust("rejected", rejected.indexOf(fix))),
        ),
      ),
    ],
  ];
}

/**
 * @param {api.Fix} fix
 * @param {Child} action
 */
export function fixView({ title, origin, patch, findings, evidence }, action) {
  const proofs = [
    `Mends ${counted(findings.length, "finding")}, and adds none`,
    evidence.level !== "static" && counted(evidence.tests_passed, "passing test"),
    evidence.tests_mended > 0 && `${counted(evidence.tests_mended, "failing test")} mended`,
    evidence.level === "covered" && "The tests ran the fixed lines",
  ];
  const proved = (/** @type {string | false} */ text) =>
    text && h("li", { "data-tone": "pass" }, icon("tick"), text);
  return h(
    "li.card.fix",
    {},
    h(
      "div.row",
      {},
      badge("verified", "pass"),
      h("h3", {}, title),
      h("span.muted.gap", {}, ORIGINS[origin]),
      h("span.small", {}, action),
    ),
    diffView(patch),
    h(
      "ul.checks",
      { "aria-label": "Evidence" },
      proofs.map(proved),
      evidence.level === "static" &&
        h("li", { "data-tone": "skipped" }, icon("skipped"), "No test ran with it"),
    ),
  );
}

/**
 * @param {api.RejectedFix} fix
 * @param {Child} action
 */
function rejectedView({ title, patch, reason }, action) {
  return h(
    "li.card.fix",
    {},
    h(
      "div.row",
      {},
      badge("rejected", "error"),
      h("h3.gap", {}, title),
      h("span.small", {}, action),
    ),
    h("p", {}, reason),
    patch.trim() && folded("What it would have changed", diffView(patch)),
  );
}

/** @param {string} patch */
function diffView(patch) {
  const lines = patch.replace(/\r?\n$/, "").split(/\r?\n/);
  const rows = lines.map((line, at) => {
    if (isHeader(lines, at) || line.startsWith("diff --git ")) return null;
    if (isHeader(lines, at - 1)) return h("span.file", {}, pathIn(line));
    return h(`span.${DIFF_LINES[line[0]] ?? "kept"}`, {}, line || " ");
  });
  return h("pre.code.diff", { tabindex: 0 }, rows);
}
