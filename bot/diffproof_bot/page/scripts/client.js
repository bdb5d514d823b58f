// Talking to the bot. A token goes into a header, and never into an address.

import { inTab, onDevice } from "./frame.js";

/** @import * as api from "diffproof" */

const OWN = "diffproof.token";
const LINK = "diffproof.link";

export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isPassing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const tokens = {
  /** One for repositories, which a person has entered. */
  get own() {
    return inTab[OWN] ?? onDevice[OWN];
  },

  /**
   * The one from a check's link; by default, from the latest.
   * @param {string} review
   */
  link(review = inTab[LINK] ?? "") {
    return inTab[`${LINK}.${review}`];
  },

  /**
   * @param {string} token
   * @param {api.Rights} rights
   * @param {boolean} remembers
   */
  keep(token, rights, remembers) {
    if (!rights.review) delete inTab[OWN];
    if (rights.review)
      Object.assign(inTab, { [LINK]: rights.review, [`${LINK}.${rights.review}`]: token });
    else (remembers ? onDevice : inTab)[OWN] = token;
  },

  forget() {
    for (const store of [inTab, onDevice]) {
      for (const name of Object.keys(store))
        if (name === OWN || name.startsWith(LINK)) delete store[name];
    }
  },
};

/**
 * @param {string} path
 * @param {string} token
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, token, body) {
  if (!/^[\w.-]+$/.test(token))
    throw new Refusal(401, "That is no token. Check that it was copied whole.");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) };
  const response = await fetch(`api/v1/${path}`, {
    ...request,
    signal: AbortSignal.timeout(60_000),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  if (response && typeof answer?.detail === "string")
    throw new Refusal(response.status, answer.detail);
  throw new Refusal(0, "The bot does not answer.");
}

/**
 * @param {string} path
 * @param {string} token
 */
export function openSocket(path, token) {
  const address = new URL(`ws/${path}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  return new WebSocket(address, ["diffproof", `bearer.${token}`]);
}

/**
 * Until the socket closes, for whatever reason.
 * @param {string} path
 * @param {string} token
 * @param {AbortSignal} signal
 * @param {{ onOpen: () => void, onEvent: (event: api.Event) => void }} listener
 */
export function listen(path, token, signal, { onOpen, onEvent }) {
  const socket = openSocket(path, token);
  socket.onopen = onOpen;
  socket.onmessage = (message) => onEvent(JSON.parse(message.data));
  return new Promise((resolve) => {
    const end = () => {
      socket.onmessage = null;
      socket.close();
      resolve(null);
    };
    socket.onclose = end;
    signal.addEventListener("abort", end);
    addEventListener("offline", end, { once: true });
  });
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
