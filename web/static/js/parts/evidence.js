// What Crucible found.

import { h } from "../dom.js";
import { VERDICTS, count, duration } from "../words.js";
import { badge, sentence } from "./controls.js";

const MOST_TESTS = 20;

/**
 * @param {Detail} detail
 * @returns {Child[]}
 */
export function evidence({ judgement, test_plan, status, proposed, warnings, ...detail }) {
  const command = judgement?.command || test_plan?.command;
  const pending = status === "ended" ? "No change was tested." : "Crucible runs the tests once there is a change.";
  const totals =
    judgement && `${judgement.passed} passed, ${judgement.failed} failed, in ${duration(Math.ceil(judgement.seconds))}`;
  return [
    h("div", "cluster spread", h("h2", {}, "Evidence"), judgement && badge(VERDICTS[judgement.status])),
    judgement ? h("p", {}, ...sentence(judgement.reason)) : h("p", "muted", pending),
    ...tests("Failed before, passes now", "good", judgement?.fixed),
    ...tests("Broken by the change", "bad", judgement?.broken),
    ...tests("Flaky, so not counted", "warn", judgement?.flaky),
    detail.findings.length > 0 && h("h3", {}, count(detail.findings.length, "finding")),
    ...findings(detail.findings),
    Boolean(proposed?.holds.length) && detail.outcome === "ready" && h("h3", {}, "Held for a person"),
    ...(detail.outcome === "ready" ? (proposed?.holds ?? []) : []).map((hold) => h("p", {}, ...sentence(hold))),
    command && h("h3", {}, totals || "Test command"),
    command && h("pre", "output", command),
    ...warnings.map((warning) => h("p", "small muted", ...sentence(warning))),
  ];
}

/** @param {Schemas["Finding"][]} all */
export function findings(all) {
  return all.map(({ kind, text, path, blocks }) => {
    const label = h(
      "b",
      {},
      kind.replace(/[-_]/g, " ").replace(/^./, (letter) => letter.toUpperCase()),
    );
    const heading = h("p", "cluster", label, h("code", {}, path), blocks && badge(["Blocks publishing", "bad"]));
    return h("div", `notice ${blocks ? "bad" : "warn"}`, heading, h("p", {}, text));
  });
}

/**
 * @param {string} title
 * @param {Tone} tone
 * @param {string[]} names
 */
function tests(title, tone, names = []) {
  const list = (/** @type {string[]} */ some) =>
    h("ul", `tests ${tone}`, ...some.map((n) => h("li", {}, breakable(n))));
  const rest = names.slice(MOST_TESTS);
  const more = rest.length > 0 && h("details", {}, h("summary", "muted", `${rest.length} more`), list(rest));
  return names.length ? [h("h3", {}, title), list(names.slice(0, MOST_TESTS)), more] : [];
}

/** @param {string} name A long one breaks between its parts. */
function breakable(name) {
  return h("code", {}, ...name.split(/(?<=::|[./_])/).flatMap((part) => [part, h("wbr")]));
}
