// The live list of dispatches that the home page and the report share.

import { api } from "../api.js";
import { arrange, h, update } from "../dom.js";
import { follow } from "../stream.js";
import { PHASES, dollars, state, when } from "../words.js";
import { nextSteps } from "./actions.js";
import { button, cause } from "./controls.js";

/** @typedef {{group: Group, summary: Summary}} Item */

/** @type {Group[]} */
const GROUPS = ["needs_you", "ready", "under_way", "failed", "done"];
const PAGE = 30;
/** Reading every log takes a moment, so the stream starts from a little before the newest change. */
const OVERLAP_MS = 10_000;

/**
 * Call `render` now, and after every change.
 * @param {(items: Item[], report: Schemas["Report"], todayUsd: number) => void} render
 */
export async function watchBoard(render) {
  const report = await api("get", "/api/report");
  const items = new Map(GROUPS.flatMap((group) => report[group].map((summary) => [summary.id, { group, summary }])));
  const newestFirst = () => [...items.values()].sort((a, b) => (a.summary.id < b.summary.id ? 1 : -1));
  const latest = [...items.values()].reduce(
    (time, { summary }) => Math.max(time, Date.parse(summary.updated ?? "")),
    0,
  );
  let todayUsd = report.cost_by_day[new Date().toLocaleDateString("sv")] ?? 0;
  render(newestFirst(), report, todayUsd);
  follow("", latest ? new Date(latest - OVERLAP_MS).toISOString() : "", (messages) => {
    for (const message of messages) {
      if (message.type !== "summary") continue;
      todayUsd += message.summary.cost_usd - (items.get(message.summary.id)?.summary.cost_usd ?? 0);
      items.set(message.summary.id, message);
    }
    render(newestFirst(), report, todayUsd);
  });
}

/** A heading and its rows, of which it shows a page at a time. */
export class Section {
  #count = h("span", "muted");
  #list = h("ul", "card");
  #limit = PAGE;
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<string, ReturnType<typeof row>>} */
  #rows = new Map();
  #more = button("Show more", () => this.show(this.#items, this.#limit + PAGE), "small");

  /**
   * @param {string} title
   * @param {boolean} withButtons
   */
  constructor(title, withButtons) {
    this.withButtons = withButtons;
    const heading = h("h2", {}, title, " ", this.#count);
    this.element = h("section", "stack", heading, this.#list, h("div", "more", this.#more));
  }

  /** @param {Item[]} items */
  show(items, limit = this.#limit) {
    [this.#items, this.#limit] = [items, limit];
    const shown = items.slice(0, limit).map(({ summary }) => summary);
    this.#rows = new Map(shown.map(({ id }) => [id, this.#rows.get(id) ?? row(id, this.withButtons)]));
    for (const summary of shown) this.#rows.get(summary.id)?.show(summary);
    arrange(
      this.#list,
      [...this.#rows.values()].map(({ element }) => element),
    );
    this.#count.textContent = items.length.toLocaleString();
    this.#more.hidden = items.length <= limit;
    this.element.hidden = !items.length;
  }
}

/**
 * @param {string} id
 * @param {boolean} withButtons
 */
function row(id, withButtons) {
  const title = h("a", { className: "title clipped", href: `/d/${id}` });
  const [dot, about, buttons, cost] = [h("span"), h("p", "small muted about"), h("div", "cluster"), h("p", "cost")];
  const element = h("li", {}, dot, h("div", {}, title, about), buttons, cost);

  /** @param {Summary} summary */
  function show(summary) {
    const [label, tone] = state(summary);
    const doing =
      summary.status === "running"
        ? [summary.phase && PHASES[summary.phase], summary.step]
        : [![`${label}.`, summary.pull_request].includes(summary.reason) && cause(summary.reason)];
    const subject = summary.kind === "fix" ? summary.issue !== summary.title && summary.issue : summary.kind;
    const words = [subject, ...doing].filter(Boolean).join(" · ").replaceAll("`", "");
    element.className = `row ${tone}`;
    dot.className = `dot ${tone}`;
    update(title, summary.title, () => [summary.title]);
    update(about, [label, words], () => [h("span", "state", label), words && ` · ${words}`]);
    const [usd, time] = [dollars(summary.cost_usd), when(summary.updated)];
    update(cost, [usd, time], () => [usd, h("br"), h("small", "muted", time)]);
    if (withButtons) update(buttons, [summary.status, summary.next], () => steps(summary));
  }
  return { element, show };
}

/**
 * An approval is answered only where its whole action is shown.
 * @param {Summary} summary
 */
function steps(summary) {
  const look = summary.status === "waiting" || summary.outcome === "no_fix";
  const link = h("a", { className: "button small", href: `/d/${summary.id}` }, "Review");
  return look ? [link] : nextSteps(summary, "", "small");
}
