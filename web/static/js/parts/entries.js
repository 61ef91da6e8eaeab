// How each event of a log looks in the timeline.

import { h, markup } from "../dom.js";
import { PHASES, VERDICTS, count, dollars, state } from "../words.js";
import { advice, badge, notice, outside, sentence } from "./controls.js";

const MOST_CHARACTERS = 20_000;
const QUIET =
  /^(created|held|queued|granted|started|reserved|settled|ending|prompt|briefed|changed|proposed|publish.*)$/;

/**
 * Events that the heading or the side already shows have no entry.
 * @param {Line} line
 * @param {Schemas["ToolCall"][]} calls Those of the last reply.
 * @returns {Child[]}
 */
export function entry({ event, html, words }, calls) {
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
      return [toolStep(event, calls.find(({ id }) => id === event.id)?.arguments)];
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
      return [remark(`Starting from \`${event.branch}\` at \`${event.commit.slice(0, 7)}\`${because(event.why)}`)];
    case "crucible-plan":
      return [remark(`Tests run with \`${event.command}\`${because(event.why)}`)];
    case "ai-policy":
      return [event.stance !== "none" && remark(`AI policy: ${event.stance}. ${event.reason}`)];
    case "todo":
      return [step("To-do list", "", event.tasks.map(({ text, done }) => `${done ? "✓" : "○"} ${text}`).join("\n"))];
    case "quick-try":
      return [step("One-call try", "", event.text)];
    case "finished":
      return [event.cut && remark(event.cut)];
    case "followed-up":
      return [step("Feedback", count(event.seen.length, "remark"), event.text)];
    case "drafted":
      return [step("Drafted a reply", "", event.text)];
    case "commented":
      return [h("p", "remark", outside(event.url, "Replied to the reviewers"), ".")];
    case "compacted":
      return [step("History compacted", "", event.summary)];
    case "approval-asked":
      return [step("Asked for approval", event.name, event.action)];
    case "approval-answered":
      return [remark(event.allowed ? "Approved." : "Denied.")];
    case "published":
      return [
        h(
          "p",
          "notice good",
          h("b", {}, "Published"),
          " as ",
          outside(event.url, `pull request #${event.number}`),
          ".",
        ),
      ];
    case "closed":
      return [closing(event)];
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

/** @param {string} why */
function because(why) {
  return why ? ` (${why.replace(/\.$/, "")}).` : ".";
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

/**
 * Arguments that don't fit on the call's line, such as a diff, are shown above its result.
 * @param {Schemas["ToolStarted"]} event
 * @param {unknown} given
 */
function toolStep({ name, summary }, given) {
  const long = Object.values(given ?? {}).filter((value) => typeof value === "string" && /\n|.{80}/.test(value));
  const patched = name === "apply_patch" && long.join("\n").match(/(?<=^\+\+\+ b\/).+/gm);
  const headline = name === "finish" && long[0]?.split("\n")[0];
  const element = step(name, patched ? patched.join(", ") : headline || summary);
  element.lastElementChild?.before(...long.map((value) => h("pre", "output", clip(value))));
  return element;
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

/**
 * Nothing, if the entry before has said it all.
 * @param {Schemas["Closed"]} event
 */
function closing({ status, outcome, reason, summary }) {
  if (status === "waiting" || outcome === "answered" || reason === summary.facts.pull_request) return null;
  const [label, tone] = state({
    status,
    outcome,
    reason,
    verdict: /** @type {Summary["verdict"]} */ (summary.facts.verdict),
  });
  return h("p", `notice ${tone}`, !reason.startsWith(label) && h("b", {}, `${label}. `), ...advice(reason));
}
