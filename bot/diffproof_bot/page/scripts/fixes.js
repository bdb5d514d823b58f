// The fixes that were verified, and those that were refused.

import { h } from "./dom.js";
import { badge, empty, folded, icon, notice } from "./parts.js";
import { counted } from "./words.js";

/** @import * as api from "diffproof" */
/** @import { Scene } from "./moment.js" */

const ORIGINS = { ruff: "by ruff", diffproof: "by diffproof", agent: "by the model" };
/** @type {Record<string, string>} */
const DIFF_LINES = { "+": "added", "-": "removed", "@": "hunk" };

/** @param {Scene} scene */
export function fixesView({ moment, portions }) {
  const report = moment.state.fixes;
  if (!report && !moment.end) return empty("No fixes yet", "Each is verified before it is shown.");
  const { offered = [], rejected = [], notes = [], held_back = "" } = report ?? {};
  return [
    [...notes, held_back].filter(Boolean).map((text) => notice("plain", text)),
    offered.length
      ? h("ul.cards", {}, portions.of("fix", offered, fixView))
      : empty("No fix is offered", "Only one that has been verified ever is."),
    rejected.length > 0 && [
      h("h2", {}, "Rejected"),
      h("ul.cards", {}, portions.of("rejected fix", rejected, rejectedView)),
    ],
  ];
}

/** @param {api.Fix} fix */
function fixView({ title, origin, patch, findings, evidence }) {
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
      h("span.muted", {}, ORIGINS[origin]),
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

/** @param {api.RejectedFix} fix */
function rejectedView({ title, patch, reason }) {
  return h(
    "li.card.fix",
    {},
    h("div.row", {}, badge("rejected", "error"), h("h3", {}, title)),
    h("p", {}, reason),
    patch.trim() && folded("What it would have changed", diffView(patch)),
  );
}

/** @param {string} patch */
function diffView(patch) {
  const lines = patch.replace(/\r?\n$/, "").split(/\r?\n/);
  // A removed line can start with two dashes, so a header is told by what follows it.
  const isHeader = (/** @type {number} */ at) =>
    lines[at]?.startsWith("--- ") &&
    lines[at + 1]?.startsWith("+++ ") &&
    lines[at + 2]?.startsWith("@@");
  const rows = lines.map((line, at) => {
    if (isHeader(at) || line.startsWith("diff --git ")) return null;
    if (isHeader(at - 1)) return h("span.file", {}, line.replace(/^\+\+\+ (b\/)?/, ""));
    return h(`span.${DIFF_LINES[line[0]] ?? "kept"}`, {}, line || " ");
  });
  return h("pre.code.diff", { tabindex: 0 }, rows);
}
