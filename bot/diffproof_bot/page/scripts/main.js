// The start: a report brings its events along, and otherwise the address says what to show.

import { Refusal } from "./client.js";
import { h } from "./dom.js";
import { show } from "./frame.js";
import { openList } from "./list.js";
import { openReview } from "./live.js";
import { button, icon } from "./parts.js";
import { ReviewPage } from "./review.js";
import { drawSignIn, navigate, signIn } from "./signin.js";

let visit = new AbortController();

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const address = location.hash;
  const [path, search] = address.split("?");
  const query = new URLSearchParams(search);
  const [, token] = address.match(/^#token=(.*)/) ?? [];
  const [, review] = path.match(/^#\/reviews\/(\w+)$/) ?? [];
  if (token !== undefined) history.replaceState(null, "", "#/");
  if (path === "#/sign-in") return drawSignIn("", `#${query.get("next")?.slice(1) ?? "/"}`);
  drawMessage("running", "Loading", "");
  try {
    if (token !== undefined) await signIn(token, false, "#/");
    else await (review ? openReview(review, signal) : openList(query, signal));
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401 || error.status === 403)
      drawSignIn(error.message, location.hash || "#/");
    else if (error.status === 404) drawMessage("skipped", "Not found", error.message);
    else
      drawMessage("incomplete", "It could not be loaded", error.message, () =>
        navigate(address || "#/"),
      );
  }
}

/**
 * @param {string} tone
 * @param {string} title
 * @param {string} text
 * @param {() => void} [again]
 */
function drawMessage(tone, title, text, again) {
  const parts = [
    icon(tone),
    h("h1", {}, title),
    h("p", {}, text),
    again && button("Try again", again),
  ];
  show({ key: title, title, home: "#/" }, h("div.empty.whole", { "data-tone": tone }, parts));
}

const embedded = JSON.parse(document.getElementById("report")?.textContent ?? "null");
if (embedded) {
  new ReviewPage(embedded.title).add(embedded.events);
} else {
  addEventListener("hashchange", route);
  route();
}
