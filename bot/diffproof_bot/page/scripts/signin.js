// Entering a token, and leaving again.

import { ask, tokens } from "./client.js";
import { h } from "./dom.js";
import { show } from "./frame.js";
import { button, notice } from "./parts.js";

/** @import * as api from "diffproof" */

/**
 * Opens this address, also if it is the current one.
 * @param {string} hash
 */
export function navigate(hash) {
  history.replaceState(null, "", hash);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * @param {string} token
 * @param {boolean} remembers
 * @param {string} next Where a token for repositories leads.
 */
export async function signIn(token, remembers, next) {
  /** @type {api.Rights} */
  const rights = await ask("access", token);
  tokens.keep(token, rights, remembers);
  navigate(rights.review ? `#/reviews/${rights.review}` : next);
}

export function accountView() {
  const signOut = () => {
    tokens.forget();
    navigate("#/");
  };
  return tokens.own ? button("Sign out", signOut) : signInLink();
}

export function signInLink() {
  const href = `#/sign-in?${new URLSearchParams({ next: location.hash })}`;
  return h("a.button", { href }, "Sign in");
}

/**
 * @param {string} problem
 * @param {string} next
 */
export function drawSignIn(problem, next) {
  const onsubmit = (/** @type {SubmitEvent} */ submit) => {
    submit.preventDefault();
    const form = new FormData(/** @type {HTMLFormElement} */ (submit.target));
    // As pasted from a terminal that wrapped it, from a header, or with a whole link.
    const token = String(form.get("token")).replace(/^.*(#token=|Bearer )|[\s"']/g, "");
    signIn(token, form.has("remembers"), next).catch((error) => drawSignIn(error.message, next));
  };
  show(
    { key: "sign-in", title: "Sign in", home: "#/" },
    h(
      "form.card.narrow",
      { onsubmit },
      h("h1", {}, "Sign in"),
      h("div", { role: "alert" }, problem && notice("error", problem)),
      h(
        "p",
        {},
        "Follow the link on a pull request's check, or enter a token. The bot's operator makes one with:",
      ),
      h("pre.code", {}, "diffproof token OWNER/NAME"),
      h(
        "label",
        {},
        "Token",
        h("input", { type: "password", name: "token", required: true, autocomplete: "off" }),
      ),
      h(
        "label.row",
        {},
        h("input", { type: "checkbox", name: "remembers" }),
        "Remember it on this device",
      ),
      h("button.primary", {}, "Sign in"),
    ),
  );
}
