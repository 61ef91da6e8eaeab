// Money and time against their limits, and where the money went.

import { fill, h, update } from "../dom.js";
import { count, dollars, duration } from "../words.js";
import { bar } from "./controls.js";

const MOST_COLUMNS = 60;
const MOST_ROWS = 200;
/** @type {Tone[]} */
const SERIES = ["accent", "good", "warn", "plain"];
const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function spendPanel() {
  const [money, time, plot, rows] = [h("div", "stack"), h("div", "stack"), h("figure", "stack"), h("div")];
  const label = h("summary", "muted");
  const table = h("details", {}, label, rows);
  let [tick, tabulate] = [() => {}, () => {}];
  table.ontoggle = () => tabulate();
  setInterval(() => tick(), 1000);

  /** @param {Detail} detail */
  function show({ cost_usd, reserved_usd, budget_usd, elapsed_s, timeout_s, status, turns }) {
    const received = performance.now();
    const spent = bar(budget_usd, ["accent", cost_usd], ["accent faint", reserved_usd]);
    fill(money, gauge("Spend", dollars(cost_usd), dollars(budget_usd)), spent);
    tick = () => {
      const seconds = elapsed_s + (status === "running" ? (performance.now() - received) / 1000 : 0);
      fill(time, gauge("Time", duration(seconds), duration(timeout_s)), bar(timeout_s, ["plain", seconds]));
    };
    tick();
    const version = [turns.length, cost_usd];
    update(plot, version, () => (cost_usd && turns.length ? costPlot(turns) : []));
    tabulate = () => table.open && update(rows, version, () => [turnTable(turns)]);
    tabulate();
    label.textContent = `Tokens and cost of ${count(turns.length, "turn")}`;
    table.hidden = !turns.length;
  }
  return { element: h("section", "stack", money, time, plot, table), show };
}

/**
 * @param {string} title
 * @param {string} used
 * @param {string} limit
 */
function gauge(title, used, limit) {
  return h("div", "cluster spread", h("h2", {}, title), h("span", {}, used, h("span", "muted", ` of ${limit}`)));
}

/**
 * @param {Schemas["Turn"][]} turns
 * @param {(turn: Schemas["Turn"]) => number} [amount]
 */
function total(turns, amount = (turn) => turn.cost_usd) {
  return turns.reduce((sum, turn) => sum + amount(turn), 0);
}

/**
 * A column for each turn, or for each run of turns if there are many, coloured by what it was for.
 * @param {Schemas["Turn"][]} turns
 */
function costPlot(turns) {
  const purposes = [...new Set(turns.map((turn) => turn.purpose))];
  const tone = (/** @type {string} */ purpose) => SERIES[Math.min(purposes.indexOf(purpose), SERIES.length - 1)];
  const size = Math.ceil(turns.length / MOST_COLUMNS);
  const runs = Array.from({ length: Math.ceil(turns.length / size) }, (_, n) => turns.slice(n * size, (n + 1) * size));
  const dearest = Math.max(...runs.map((run) => total(run)));
  const columns = runs.map((run, n) => {
    const name = size === 1 ? `Turn ${n + 1}` : `Turns ${n * size + 1} to ${n * size + run.length}`;
    const column = h("span", { className: tone(run[0].purpose), title: `${name}: ${dollars(total(run))}` });
    column.style.height = `${(100 * total(run)) / dearest}%`;
    return column;
  });
  const legend = purposes.map((purpose) => {
    const usd = dollars(total(turns.filter((turn) => turn.purpose === purpose)));
    return h("li", "cluster", h("span", `dot ${tone(purpose)}`), `${purpose || "model"} ${usd}`);
  });
  return [
    h("h3", {}, "Cost by turn"),
    h("div", { className: "plot", role: "img", ariaLabel: `Cost by turn, at most ${dollars(dearest)}` }, ...columns),
    h("ul", "cluster legend small muted", ...legend),
  ];
}

/** @param {Schemas["Turn"][]} turns */
function turnTable(turns) {
  /**
   * @param {string} name
   * @param {Schemas["Turn"][]} some
   */
  function row(name, some) {
    const tokens = [
      total(some, ({ tokens }) => tokens.input + tokens.cache_write),
      total(some, ({ tokens }) => tokens.cache_read),
      total(some, ({ tokens }) => tokens.output),
    ].map((number) => h("td", { title: number.toLocaleString() }, compact.format(number)));
    const estimate = some.some((turn) => turn.estimate) ? "≤ " : "";
    return h("tr", {}, h("td", {}, name), ...tokens, h("td", {}, `${estimate}$${total(some).toFixed(4)}`));
  }
  const skipped = Math.max(0, turns.length - MOST_ROWS);
  const earlier = skipped > 0 && row(`1–${skipped}`, turns.slice(0, skipped));
  return h(
    "table",
    "figures",
    h("thead", {}, h("tr", {}, ...["Turn", "Input", "Cached", "Output", "Cost"].map((name) => h("th", {}, name)))),
    h("tbody", {}, earlier, ...turns.slice(skipped).map((turn, n) => row(String(skipped + n + 1), [turn]))),
    h("tfoot", {}, row("All", turns)),
  );
}
