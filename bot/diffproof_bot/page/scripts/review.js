// One review's page, live or from a report.

import { activityView } from "./activity.js";
import { decisionsView } from "./decisions.js";
import { h } from "./dom.js";
import { changeView, eventsView } from "./events.js";
import { findingsIn, findingsView, isAside } from "./findings.js";
import { fixesView } from "./fixes.js";
import { show } from "./frame.js";
import { graphView } from "./graph.js";
import { Moment } from "./moment.js";
import { Portions, badge, button } from "./parts.js";
import { sliderView } from "./slider.js";
import { timingsView } from "./timings.js";
import { verdictOf, verdictView } from "./verdict.js";

/** @import * as api from "diffproof" */
/** @import { Child } from "./dom.js" */
/** @import { Scene } from "./moment.js" */

/**
 * What a server adds to a review.
 * @typedef {object} Surroundings
 * @property {string} [home]
 * @property {string | null} [objection]
 * @property {Child} [tools]
 * @property {Child[]} [facts]
 * @property {Child} [notices]
 * @property {Child} [actions]
 * @property {Scene["steer"]} [steer]
 * @property {Scene["bench"]} [bench]
 */

/** @type {[string, (scene: Scene) => Child, (moment: Moment) => number | undefined][]} */
const TABS = [
  ["Findings", findingsView, ({ state }) => findingsIn(state).filter((f) => !isAside(f)).length],
  ["Fixes", fixesView, ({ state }) => state.fixes?.offered.length ?? 0],
  ["Activity", activityView, ({ calls }) => calls.length],
  ["Timings", timingsView, () => undefined],
  ["Events", eventsView, () => undefined],
];
const STEP_MILLISECONDS = 350;
const MOST_STEPS = 150;

export class ReviewPage {
  /** @type {api.Event[]} */ events = [];
  /** @type {number | null} How many events count, or null to follow the latest. */ #count = null;
  #tab = 0;
  #filter = "";
  #player = 0;
  #frame = 0;
  #isClosed = false;
  #portions = new Portions(() => this.redraw());

  /**
   * @param {string} title
   * @param {(moment: Moment) => Surroundings} surroundings
   */
  constructor(title, surroundings = () => ({})) {
    this.title = title;
    this.surroundings = surroundings;
  }

  get hasEnded() {
    return this.events.at(-1)?.type === "execution_end";
  }

  /** @param {api.Event[]} events */
  add(events) {
    for (const event of events) if (!this.hasEnded) this.events.push(event);
    this.redraw();
  }

  close() {
    this.#isClosed = true;
    this.#pause();
  }

  /** At most once for each frame, however fast the events come. */
  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (!this.#isClosed) this.#draw();
    });
  }

  /** @param {number} count */
  #moveTo(count) {
    this.#count = count >= this.events.length ? null : Math.max(1, count);
    if (this.#count === null) this.#pause();
    this.redraw();
  }

  #pause() {
    clearInterval(this.#player);
    this.#player = 0;
  }

  #togglePlaying() {
    const stride = Math.ceil(this.events.length / MOST_STEPS);
    const advance = () => this.#moveTo((this.#count ?? 0) + stride);
    if (this.#player) this.#pause();
    else this.#player = setInterval(advance, STEP_MILLISECONDS);
    this.#moveTo(this.#count ?? 1);
  }

  #draw() {
    const isPast = this.#count !== null;
    const moment = new Moment(this.events, this.#count ?? this.events.length);
    const around = this.surroundings(moment);
    /** @type {Scene} */
    const scene = {
      moment,
      events: this.events,
      now: moment.event && (isPast || moment.end) ? Date.parse(moment.event.timestamp) : Date.now(),
      objection: around.objection,
      filter: {
        text: this.#filter,
        set: (text) => {
          this.#filter = text;
          this.redraw();
        },
      },
      portions: this.#portions,
      goTo: (count) => {
        this.#pause();
        this.#moveTo(count);
      },
      steer: (!isPast && around.steer) || null,
      bench: (!isPast && around.bench) || null,
    };
    const player = { isPlaying: !!this.#player, togglePlaying: () => this.#togglePlaying() };
    const panel = {
      role: "tabpanel",
      "aria-labelledby": `tab-${this.#tab}`,
      "data-key": this.#tab,
    };
    const [name, view] = TABS[this.#tab];
    const content = h("div.panel", panel, h("h2.unseen", {}, name), view(scene));
    const title = `${verdictOf(scene)[1]} · ${this.title}`;
    show(
      { key: "review", title, trail: this.title, home: around.home, tools: around.tools },
      h("div.notices", { role: "status" }, around.notices),
      verdictView(
        scene,
        around.facts ?? [],
        isPast ? badge(`As it was at event ${moment.count}`, "running") : around.actions,
      ),
      graphView(scene),
      h("div.columns", {}, h("div", {}, this.#tabs(moment), content), decisionsView(scene)),
      h(
        "div.dock",
        { "data-past": isPast },
        h("div", {}, isPast && changeView(scene)),
        sliderView(scene, player),
      ),
    );
  }

  /** @param {Moment} moment */
  #tabs(moment) {
    const choose = (/** @type {number} */ index) => {
      this.#tab = (index + TABS.length) % TABS.length;
      document.getElementById(`tab-${this.#tab}`)?.focus();
      this.redraw();
    };
    const onkeydown = (/** @type {KeyboardEvent} */ press) => {
      const to = { ArrowLeft: this.#tab - 1, ArrowRight: this.#tab + 1, Home: 0, End: -1 }[
        press.key
      ];
      if (to === undefined) return;
      press.preventDefault();
      choose(to);
    };
    const tabs = TABS.map(([name, , count], index) => {
      const [isChosen, number] = [index === this.#tab, count(moment)];
      const label = [
        name,
        number !== undefined && h("span.count", {}, number.toLocaleString("en")),
      ];
      const marks = { "aria-selected": String(isChosen), tabindex: isChosen ? 0 : -1 };
      return button(label, () => choose(index), { role: "tab", id: `tab-${index}`, ...marks });
    });
    return h("div.tabs", { role: "tablist", "aria-label": "About the review", onkeydown }, tabs);
  }
}
