// How each event of a log looks in the timeline.

import { h, markup } from "../dom.js";
import { PHASES, VERDICTS, count, dollars, state } from "../words.js";
import { badge, notice, outside, sentence } from "./controls.js";

const MOST_CHARACTERS = 20_000;
const QUIET =
  /^(created|held|queued|granted|started|reserved|settled|ending|prompt|briefed|changed|proposed|publish.*)$/;

/**
 * Events that the heading or the side already shows have no entry.
 * @param {Line} line
 * @returns {Child[]}
 */
export function entry({ event, html, words }) {
  switch (event.type) {
    case "phase":
      return [h("h2", "phase", PHASES[event.name])];
    case "question":
      return [h("p", "question", event.text)];
    case "reply":
      return [event.thinking && h("p", "thinking", event.thinking.trim()), html && markup("div", "prose", html)];
    case "answer":
      return [markup("div", "prose", html), answerFooter(event)];
    case "plan":
      return [h("div", "card", h("h3", {}, "Plan"), markup("div", "prose", html))];
    case "tool":
      return [step(event.name, event.summary)];
    case "tool-result":
      return [step(event.name, "", event.text)];
    case "issue":
      return [step("Issue", event.title, event.text)];
    case "crucible-tests":
      return [judgement(event)];
    case "review":
      return [step("Review", count(event.findings.length, "finding"), event.summary)];
    case "note":
      return [event.warning ? notice("warn", event.text) : remark(event.text)];
    case "base":
      return [remark(`Starting from \`${event.branch}\` at \`${event.commit.slice(0, 7)}\`. ${event.why}`)];
    case "crucible-plan":
      return [remark(`Tests run with \`${event.command}\`. ${event.why}`)];
    case "ai-policy":
      return [event.stance !== "none" && remark(`AI policy: ${event.stance}. ${event.reason}`)];
    case "todo":
      return [step("To-do list", "", event.tasks.map(({ text, done }) => `${done ? "✓" : "○"} ${text}`).join("\n"))];
    case "compacted":
      return [step("History compacted", "", event.summary)];
    case "approval-asked":
      return [step("Asked for approval", event.name, event.action)];
    case "approval-answered":
      return [remark(event.allowed ? "Approved." : "Denied.")];
    case "published":
      return [h("p", "notice good", "Published as ", outside(event.url, `pull request #${event.number}`), ".")];
    case "closed":
      return [event.status !== "waiting" && event.outcome !== "answered" && closing(event)];
    case "Damaged":
      return [remark("A line of the log is damaged here.")];
    default:
      return [!QUIET.test(event.type) && h("p", "remark clipped", words)];
  }
}

/** @param {string} text Long output keeps its end, where the error usually is. */
export function clip(text) {
  return text.length > MOST_CHARACTERS ? `…${text.slice(-MOST_CHARACTERS).replace(/^[\udc00-\udfff]/, "")}` : text;
}

/** @param {string} text */
function remark(text) {
  return h("p", "remark", ...sentence(text));
}

/**
 * @param {string} name
 * @param {string} summary
 */
function step(name, summary, output = "") {
  const heading = h("summary", {}, h("b", {}, name), h("code", { className: "clipped", title: summary }, summary));
  return h("details", "step", heading, h("pre", "output", clip(output)));
}

/** @param {Schemas["Judgement"]} event */
function judgement({ status, reason, passed, failed, output }) {
  const totals = h("small", "muted", `${passed} passed, ${failed} failed`);
  const heading = h("p", "cluster", h("b", {}, "Crucible"), badge(VERDICTS[status]), totals);
  return h("div", "card stack", heading, h("p", {}, ...sentence(reason)), output && step("Test output", "", output));
}

/** @param {Schemas["Answer"]} answer */
function answerFooter({ cost_usd, recorded, citations }) {
  const valid = citations.filter((citation) => citation.valid).length;
  const checked = citations.length > 0 && `${valid} of ${count(citations.length, "citation")} valid`;
  return h(
    "p",
    "cluster small muted",
    h("button", { type: "button", className: "button small fix-this" }, "Fix this"),
    recorded && badge(["Recorded answer: no model was called", "warn"]),
    [dollars(cost_usd), checked].filter(Boolean).join(" · "),
  );
}

/** @param {Schemas["Closed"]} event */
function closing({ status, outcome, reason, summary }) {
  const [label, tone] = state({ status, outcome, verdict: /** @type {Summary["verdict"]} */ (summary.facts.verdict) });
  return h("p", `notice ${tone}`, h("b", {}, `${label}. `), ...sentence(reason));
}
