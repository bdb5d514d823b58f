// The reviews that a token may read.

import { Refusal, ask, pause, tokens } from "./client.js";
import { h } from "./dom.js";
import { show } from "./frame.js";
import { badge, empty, icon, notice } from "./parts.js";
import { accountView } from "./signin.js";
import { STATUS_NAMES, ago, lasting, subjectOf } from "./words.js";

/** @import * as api from "diffproof" */

const REFRESH_MILLISECONDS = 3000;

/**
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function openList(query, signal) {
  const token = tokens.own ?? tokens.link();
  if (!token) throw new Refusal(401, "");
  /** @type {api.ReviewList} */
  let list = await ask(`reviews?${query}`, token);
  let isLost = false;
  while (!signal.aborted) {
    drawList(list, query, isLost);
    await pause(REFRESH_MILLISECONDS);
    try {
      [list, isLost] = [await ask(`reviews?${query}`, token), false];
    } catch (error) {
      if (!(error instanceof Refusal && error.isPassing)) throw error;
      isLost = true;
    }
  }
}

/**
 * @param {api.ReviewList} list
 * @param {URLSearchParams} query
 * @param {boolean} isLost
 */
function drawList({ reviews, next }, query, isLost) {
  const repository = query.get("repository");
  const from = (/** @type {string | null} */ before) =>
    `#/?${new URLSearchParams({ ...(repository && { repository }), ...(before && { before }) })}`;
  show(
    { key: "list", title: "Reviews", home: "#/", trail: repository, tools: accountView() },
    h(
      "div.notices",
      { role: "status" },
      isLost && notice("incomplete", "The connection is lost. Trying again."),
    ),
    h("h1", {}, "Reviews"),
    reviews.length
      ? h("ul.card.reviews", {}, reviews.map(reviewRow))
      : empty(
          "No reviews yet",
          "Open a pull request in one of the token's repositories, and it appears here.",
        ),
    h(
      "nav.actions",
      { "aria-label": "Pages" },
      query.has("before") && h("a.button", { href: from(null) }, "Newest"),
      next && h("a.button", { href: from(next) }, "Older"),
    ),
  );
}

/** @param {api.ReviewSummary} review */
function reviewRow(review) {
  const { id, status, verdict, branch, target, head, created_at, ended_at } = review;
  const tone =
    status === "in_progress"
      ? "running"
      : status === "cancelled"
        ? status
        : review.objection
          ? "fail"
          : (verdict ?? "incomplete");
  const facts = [`${branch ?? "A fork"} into ${target}`, h("code", {}, head.slice(0, 8))];
  const only = `#/?repository=${encodeURIComponent(`${review.forge}:${review.repository}`)}`;
  return h(
    "li",
    { "data-key": id, "data-tone": tone },
    icon(tone),
    h(
      "div",
      {},
      h("a.subject", { href: `#/reviews/${id}` }, subjectOf(review)),
      h(
        "p.facts",
        {},
        [...facts, h("a", { href: only }, "Only this repository")].map((fact) =>
          h("span", {}, fact),
        ),
      ),
    ),
    h(
      "div.outcome",
      {},
      h("div", {}, !review.is_latest && badge("Replaced"), " ", badge(STATUS_NAMES[tone], tone)),
      h(
        "p.muted",
        {},
        ago(created_at),
        ended_at && ` · ${lasting(Date.parse(ended_at) - Date.parse(created_at))}`,
      ),
    ),
  );
}
