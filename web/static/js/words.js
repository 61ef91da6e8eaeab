// Numbers and states in words.

/** @type {Record<NonNullable<Summary["phase"]>, string>} */
export const PHASES = {
  repo_analysis: "Repository",
  issue_analysis: "Issue",
  planning: "Plan",
  implementation: "Implement",
  verification: "Verify",
  validation: "Review",
  commit_pr: "Pull request",
};

/** @type {Record<NonNullable<Summary["verdict"]>, [string, Tone]>} */
export const VERDICTS = {
  proven: ["Proven", "good"],
  passed: ["Passed, not proven", "warn"],
  unverified: ["Unverified", "warn"],
  failed: ["Tests failed", "bad"],
};

/** @type {Record<Summary["status"] | NonNullable<Summary["outcome"]>, [string, Tone]>} */
const STATES = {
  queued: ["Queued", "plain"],
  running: ["Running", "accent"],
  waiting: ["Needs approval", "warn"],
  ended: ["Ended", "plain"],
  published: ["Published", "good"],
  ready: ["Ready", "good"],
  answered: ["Answered", "plain"],
  blocked: ["Blocked", "warn"],
  no_fix: ["No fix", "bad"],
  over_budget: ["Over budget", "bad"],
  timed_out: ["Timed out", "bad"],
  stopped: ["Stopped", "plain"],
  crashed: ["Crashed", "bad"],
  error: ["Error", "bad"],
};

/**
 * @param {Pick<Summary, "status" | "outcome" | "verdict" | "reason">} dispatch
 * @returns {[string, Tone]}
 */
export function state({ status, outcome, verdict, reason }) {
  if (outcome === "answered" && reason.startsWith("Ready")) return ["Briefed", "plain"];
  if (outcome === "ready" && verdict !== "proven") return ["Ready, not proven", "warn"];
  return STATES[outcome ?? status];
}

/** @param {number} usd Small sums keep a third or fourth decimal, so that none that was spent reads as nothing. */
export function dollars(usd) {
  const text = usd.toFixed(usd < 0.01 ? 4 : usd < 0.1 ? 3 : 2);
  return `$${text.replace(/(\.\d\d\d*?)0+$/, "$1")}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const parts = [hours && `${hours}h`, minutes && `${minutes}m`, !hours && whole % 60 && `${whole % 60}s`];
  return parts.filter(Boolean).join(" ") || "0s";
}

/** @param {string | null} time The hour if it was today, and else the day. */
export function when(time) {
  const date = new Date(time ?? Date.now());
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" })
    : date.toLocaleDateString([], { month: "short", day: "numeric" });
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} repo A path or a web address. */
export function repoName(repo) {
  return repo.startsWith("/") ? (repo.split("/").at(-1) ?? "") : repo.replace(/^\w+:\/\/[^/]+\//, "");
}

/** @param {string} text What a person approves must not hide or reorder any of itself. */
export function revealed(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}
