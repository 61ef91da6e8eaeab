// The top of a dispatch's page: what it is, how it stands, and what can be done.

import { h, update } from "../dom.js";
import { PHASES, count, dollars, repoName, state } from "../words.js";
import { nextSteps } from "./actions.js";
import { badge, notice, outside } from "./controls.js";

export function heading() {
  const [title, facts, buttons] = [h("h1"), h("p"), h("div", "cluster")];
  const status = h("span", { role: "status" });
  const [phases, notices] = [h("ol", { className: "phases", ariaLabel: "Phases" }), h("div", "stack")];
  const top = h("div", "heading", h("div", "stack", title, h("div", "cluster facts", status, facts)), buttons);

  /** @param {Detail} detail */
  function show(detail) {
    const { kind, base, cost_usd, pull_request, damaged_lines } = detail;
    const [label, tone] = state(detail);
    const held = detail.status === "queued" ? detail.reason : "";
    update(title, detail.title, () => [detail.title]);
    update(status, label, () => [badge([label, tone])]);
    update(facts, [base, cost_usd, detail.budget_usd], () => describe(detail));
    update(buttons, [detail.status, detail.next], () => [
      pull_request && outside(pull_request, "View pull request", "button primary"),
      ...nextSteps(detail, "primary"),
    ]);
    update(phases, [detail.phase, detail.outcome], () => steps(detail));
    update(notices, [held, damaged_lines], () => [
      held && notice("warn", held),
      damaged_lines > 0 && notice("warn", `${count(damaged_lines, "line")} of the log can't be read.`),
    ]);
    phases.className = `phases ${tone}`;
    phases.hidden = kind !== "fix";
  }
  return { element: h("header", "stack", top, phases, notices), show };
}

/**
 * @param {Detail} detail
 * @returns {Child[]}
 */
function describe({ id, title, request, base, cost_usd, budget_usd }) {
  const { repo, issue, demo, options } = request;
  const name = repoName(repo) + (issue ? `#${issue}` : "");
  return [
    (name !== title || !repo.startsWith("/")) && outside(issue ? `${repo}/issues/${issue}` : repo, name),
    base && h("code", { title: base.commit }, `${base.branch}@${base.commit.slice(0, 7)}`),
    h("span", {}, demo ? "recorded replies" : options.model),
    h("span", "total", `${dollars(cost_usd)} of ${dollars(budget_usd)}`),
    h("code", { title: id }, id.slice(-9)),
  ];
}

/** @param {Detail} detail */
function steps({ phase, outcome }) {
  const reached = Object.keys(PHASES).indexOf(phase ?? "");
  const current = outcome === "published" ? Infinity : reached;
  return Object.values(PHASES).map((name, index) =>
    h("li", { className: index < current ? "done" : "", ariaCurrent: index === current ? "step" : null }, name),
  );
}
