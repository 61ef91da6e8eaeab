// A Mocha reporter that writes Jest's kind of report to $REPORT. If $CHOSEN lists files, only their tests run.
const fs = require("node:fs");
const path = require("node:path");

const report = process.env.REPORT;
const chosen = JSON.parse(process.env.CHOSEN).map((file) => path.resolve(file));
delete process.env.REPORT;
delete process.env.CHOSEN;

/**
 * @typedef {{title: string, file?: string, parent?: Runnable, titlePath?: () => string[]}} Runnable
 * @typedef {Runnable & {suites: Suite[], tests: Runnable[], bail: (bail: boolean) => void}} Suite
 */

/** @param {Suite} suite */
function goOnPastFailures(suite) {
  suite.bail(false);
  suite.suites.forEach(goOnPastFailures);
}

/**
 * @param {Runnable | undefined} test
 * @returns {string[]}
 */
function titles(test) {
  return test ? (test.titlePath?.() ?? [...titles(test.parent), test.title]) : [];
}

/** @param {import("node:events").EventEmitter & {suite: Suite}} runner */
module.exports = function Reporter(runner) {
  const root = runner.suite;
  const write = process.stdout.write.bind(process.stdout);
  /** @type {object[]} */
  const testResults = [];
  /** @param {Runnable} part */
  const wanted = (part) => !chosen.length || chosen.includes(part.file ?? "");
  root.suites = root.suites.filter(wanted);
  root.tests = root.tests.filter(wanted);
  goOnPastFailures(root);
  fs.writeFileSync(report, "");

  for (const [event, status] of Object.entries({ pass: "passed", fail: "failed", pending: "skipped" })) {
    runner.on(event, (/** @type {Runnable} */ test, /** @type {Error | undefined} */ error) => {
      const failureMessages = error ? [String(error.stack || error.message || error)] : [];
      const result = { status, ancestorTitles: titles(test), title: "", failureMessages };
      testResults.push({ name: test.file ?? test.parent?.file ?? "", assertionResults: [result] });
      if (error) write(`${status}: ${titles(test).join(" ")}\n${failureMessages}\n`);
    });
  }
  runner.on("end", () => fs.writeFileSync(report, JSON.stringify({ testResults })));
};
