// A node:test reporter that writes Jest's kind of report.
import path from "node:path";

/**
 * @typedef {Error & {failureType?: string, cause?: {stack?: string}}} Failure
 * @typedef {{name: string, nesting: number, file?: string, message?: string, skip?: unknown, todo?: unknown,
 *   details?: {type?: string, error?: Failure}}} Data
 */

/** @param {AsyncIterable<{type: string, data: Data}>} events */
export default async function* report(events) {
  const testResults = [];
  /** @type {string[]} */
  const titles = [];
  /** @type {Record<string, string>} */
  const stderr = {};
  for await (const { type, data } of events) {
    const name = path.resolve(data.file ?? "");
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type === "test:stderr") stderr[name] = ((stderr[name] ?? "") + data.message).slice(-3000);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    if (error ? error.failureType === "subtestsFailed" : data.details?.type === "suite") continue;
    const isFile = path.resolve(data.name) === name;
    const message = isFile ? (stderr[name] ?? "") : String(error?.cause?.stack ?? error?.message);
    // A file that fails outside any test has shown something only if it got as far as an assertion.
    const failed = isFile && !message.includes("AssertionError") ? "unloaded" : "failed";
    const result = {
      status: data.skip || data.todo ? "skipped" : error ? failed : "passed",
      ancestorTitles: titles.slice(0, data.nesting),
      title: isFile ? "" : data.name,
      failureMessages: error ? [message] : [],
    };
    testResults.push({ name, assertionResults: [result] });
  }
  yield JSON.stringify({ testResults });
}
