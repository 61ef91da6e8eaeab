// What a person can do to a dispatch. Nothing here changes the page: the stream brings the result.

import { api } from "../api.js";
import { h, markup } from "../dom.js";
import { VERDICTS, dollars, repoName, revealed } from "../words.js";
import { diffFiles } from "./code.js";
import { badge, button, dialog, notice, sentence } from "./controls.js";
import { budgetInput, field } from "./fields.js";
import { findings } from "./evidence.js";

/** @param {Schemas["Order"]} order */
export async function start(order) {
  const { id } = await api("post", "/api/dispatches", { body: order });
  location.assign(`/d/${id}`);
}

/**
 * The buttons for the command that the daemon names as next.
 * @param {Summary} dispatch
 * @param {string} style The style of the main one.
 * @param {string} [size]
 * @returns {Child[]}
 */
export function nextSteps(dispatch, style, size = "") {
  const { id, batch, next, status } = dispatch;
  const [, verb, argument] = next.split(" ");
  const main = `${style} ${size}`;
  if (status !== "ended") {
    return [
      argument === "--all" && button("Resume all", () => api("post", "/api/resume"), main),
      batch && button("Stop batch…", () => stopMany(batch), size),
      button("Stop", () => api("post", "/api/dispatches/{id}/stop", { id }), `bad ${size}`),
    ];
  }
  return [
    verb === "publish" && button("Publish…", () => publish(id), main),
    verb === "resume" && button("Resume…", () => carryOn(dispatch, "resume"), main),
    verb === "follow-up" && button("Follow up…", () => carryOn(dispatch, "follow-up"), size),
    verb === "checkout" && button("Take the fix…", () => handOver(next), main),
  ];
}

/** @param {string} [batch] With none, everything is stopped. */
export function stopMany(batch) {
  const words = "Running dispatches end now, and queued ones don't start. Their work is kept, and each can be resumed.";
  const stop = () => api("post", "/api/stop", { query: { batch } });
  dialog(batch ? "Stop this batch?" : "Stop everything?", [h("p", {}, words)], ["Stop", stop]);
}

/** @param {string} command */
function handOver(command) {
  const words = "This fix has no pull request to open. To get it as a branch, run:";
  dialog("Take the fix", [h("p", {}, words), h("pre", "output", command)]);
}

/**
 * @param {Summary} dispatch
 * @param {"resume" | "follow-up"} verb
 */
function carryOn({ id, next, cost_usd, budget_usd }, verb) {
  const [title, words] =
    verb === "resume"
      ? ["Resume", "The work goes on from where it ended. No finished turn is paid for again."]
      : ["Follow up", "Reads new reviews and failed checks, proves its change, and adds a commit to the pull request."];
  const budget = budgetInput(Number(next.split("--budget ")[1] ?? budget_usd));
  const total = h("div", "cluster", field("Total budget $", budget), h("span", "muted", `${dollars(cost_usd)} spent`));
  const go = () => api("post", `/api/dispatches/{id}/${verb}`, { id, body: { budget: budget.valueAsNumber } });
  dialog(title, [h("p", {}, words), total], [title, go]);
}

/**
 * The pull request as it would be opened. The yes is to that tree, and no other.
 * @param {string} id
 */
async function publish(id) {
  const { proposed, html, files, ...facts } = await api("get", "/api/dispatches/{id}/preview", { id });
  const aim = sentence(`\`${proposed.branch}\` into \`${facts.base}\` of ${repoName(facts.repo)}`);
  const content = [
    h("p", "cluster muted", facts.verdict && badge(VERDICTS[facts.verdict]), h("span", {}, ...aim)),
    ...proposed.holds.map((hold) => notice("warn", hold)),
    ...findings(facts.findings),
    facts.reply &&
      h(
        "article",
        "card preview stack",
        h("h3", {}, "Your reply to the reviewers"),
        h("pre", {}, revealed(facts.reply)),
      ),
    h("article", "card preview stack", h("h3", {}, proposed.title), markup("div", "prose", html)),
    diffFiles(files),
  ];
  const go = () => api("post", "/api/dispatches/{id}/publish", { id, body: { tree: proposed.tree } });
  if (facts.pull_request)
    dialog("Update the pull request", content, [facts.reply ? "Publish and reply" : "Publish", go]);
  else dialog("Publish a draft pull request", content, ["Open draft pull request", go]);
}

/**
 * @param {string} id
 * @param {Schemas["ApprovalAsked"]} asked
 */
export function approval(id, asked) {
  /** @param {boolean} allowed */
  const decide = (allowed) => () => api("post", "/api/dispatches/{id}/decide", { id, body: { allowed, id: asked.id } });
  return h(
    "div",
    "notice warn stack",
    h("h2", {}, `The model asks to use ${asked.name}`),
    h("pre", { tabIndex: 0 }, revealed(asked.action)),
    h("div", "cluster", button("Approve", decide(true), "primary"), button("Deny", decide(false))),
  );
}

/**
 * Turn an answer into a fix of the same repository.
 * @param {Detail} detail
 * @param {string} text
 * @param {number} usd
 */
export function fixThis({ request }, text, usd) {
  const task = h("textarea", { ariaLabel: "What to fix", value: text, required: true, rows: 8 });
  const budget = budgetInput(usd);
  const { repo, base, demo } = request;
  const options = () => ({ budget: budget.valueAsNumber, model: request.options.model });
  const go = () => start(demo ? { demo } : { repo, base, text: task.value, options: options() });
  const words = demo
    ? "This runs the recorded demo fix, for $0."
    : "A new dispatch starts from this text. Say what should change.";
  const fields = demo ? [] : [task, field("Budget $", budget)];
  dialog("Fix this", [h("p", "muted", words), ...fields], ["Start fix", go]);
}
