import { api } from "../api.js";
import { fill, h, show } from "../dom.js";
import { stopMany } from "../parts/actions.js";
import { Section, watchBoard } from "../parts/board.js";
import { bar, button, notice } from "../parts/controls.js";
import { dollars } from "../words.js";

const DAYS = 14;
const TOTALS_EVERY_MS = 3000;

/** @param {Account} account */
export async function reportPage(account) {
  const [totals, days, problems] = [h("dl", "card totals"), h("section", "stack"), h("div", "stack")];
  const nothing = h("p", "card empty muted", "Nothing to report yet.");
  /** @type {[Group, Section][]} */
  const sections = [
    ["ready", new Section("Ready to publish", true)],
    ["needs_you", new Section("Needs you", true)],
    ["failed", new Section("Failed", true)],
    ["under_way", new Section("Under way", true)],
    ["done", new Section("Done", true)],
  ];
  const stopAll = button("Stop all…", () => stopMany(), "bad");

  /** @param {Schemas["Report"]} report */
  function showTotals(report) {
    const cap = h("small", "muted", ` of ${dollars(account.daily_cap_usd)}`);
    const each = report.usd_per_proven_fix;
    fill(
      totals,
      figure("Spent in all", dollars(report.cost_usd)),
      figure("24-hour cap used", dollars(report.last_day_usd), cap),
      figure("Proven fixes", String(report.proven)),
      figure("Each proven fix", each === null ? "–" : dollars(each)),
    );
    fill(days, ...byDay(report.cost_by_day));
    fill(problems, ...report.problems.map((problem) => notice("warn", problem)));
  }

  // Totals take a pass over every log, so they are read again only after a change, and not often.
  let stale = false;
  setInterval(() => {
    if (stale) api("get", "/api/report").then(showTotals, () => (stale = true));
    stale = false;
  }, TOTALS_EVERY_MS);

  await watchBoard((items, report) => {
    if (totals.hasChildNodes()) stale = true;
    else showTotals(report);
    for (const [name, section] of sections) section.show(items.filter(({ group }) => group === name));
    stopAll.hidden = items.every(({ summary }) => summary.status === "ended");
    nothing.hidden = items.length > 0;
  });
  const heading = h("div", "stack lead", h("div", "cluster spread", h("h1", {}, "Report"), stopAll), totals);
  show("Report", h("div", "column", heading, problems, ...sections.map(([, { element }]) => element), days, nothing));
}

/**
 * @param {string} name
 * @param {...Child} value
 */
function figure(name, ...value) {
  return h("div", {}, h("dt", "small muted", name), h("dd", {}, ...value));
}

/** @param {Record<string, number>} costs */
function byDay(costs) {
  const recent = Object.entries(costs).slice(-DAYS).reverse();
  const most = Math.max(...recent.map(([, usd]) => usd));
  const rows = recent.map(([day, usd]) => {
    const name = new Date(`${day}T12:00`).toLocaleDateString([], { weekday: "short", month: "short", day: "numeric" });
    return h("li", {}, h("span", "muted", name), bar(most, ["accent", usd]), h("span", {}, dollars(usd)));
  });
  return most > 0 ? [h("h2", {}, "Spend by day"), h("ul", "card stack days", ...rows)] : [];
}
