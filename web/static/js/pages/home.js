import { h, show, update } from "../dom.js";
import { start } from "../parts/actions.js";
import { Section, watchBoard } from "../parts/board.js";
import { alertBox, button, form, notice } from "../parts/controls.js";
import { budgetInput, choices, effortSelect, field } from "../parts/fields.js";
import { dollars, state } from "../words.js";

const ISSUE = /^[\w.-]+\/[\w.-]+#\d+$|^[^/~].*\/(issues|pull)\/\d+/;

/** @type {Record<string, (item: import("../parts/board.js").Item) => boolean>} */
const FILTERS = {
  All: () => true,
  Fixes: ({ summary }) => summary.kind === "fix",
  Questions: ({ summary }) => summary.kind !== "fix",
  Published: ({ summary }) => summary.outcome === "published",
  Failed: ({ group }) => group === "failed",
};

/** @param {Account} account */
export async function homePage(account) {
  const [today, problems, welcome] = [h("a", { href: "/report", className: "muted" }), h("div", "stack"), emptyState()];
  const search = h("input", { type: "search", placeholder: "Search", ariaLabel: "Search dispatches" });
  const nothing = h("p", "empty muted", "No dispatch matches.");
  /** @type {[Section, Group[]][]} */
  const sections = [
    [new Section("Needs you", true), ["needs_you", "ready"]],
    [new Section("Under way", false), ["under_way"]],
    [new Section("Ended", false), ["failed", "done"]],
  ];
  /** @type {import("../parts/board.js").Item[]} */
  let all = [];
  let filter = "All";

  function list(chosen = filter) {
    filter = chosen;
    const terms = search.value.toLowerCase().split(/\s+/);
    const items = all.filter(
      (item) => FILTERS[filter](item) && terms.every((term) => text(item.summary).includes(term)),
    );
    for (const [section, groups] of sections) section.show(items.filter(({ group }) => groups.includes(group)));
    nothing.hidden = items.length > 0;
  }
  search.oninput = () => list();
  const toolbar = h("div", "cluster spread toolbar", choices("Filter", Object.keys(FILTERS), list), search);
  const lists = h("div", "stack groups", toolbar, ...sections.map(([section]) => section.element), nothing);

  await watchBoard((items, report, todayUsd) => {
    all = items;
    [lists.hidden, welcome.hidden] = [!items.length, items.length > 0];
    today.textContent = `${dollars(todayUsd)} spent today`;
    update(problems, report.problems, () => report.problems.map((problem) => notice("warn", problem)));
    list();
  });
  const heading = h("div", "cluster spread", h("h1", {}, "Dispatches"), today);
  show("Dispatches", h("div", "column", h("div", "stack lead", heading, composer(account)), problems, lists, welcome));
  document.querySelector("input")?.focus();
  document.onkeydown = (event) => {
    if (event.key !== "/" || (event.target instanceof Element && event.target.closest("input, textarea, dialog")))
      return;
    event.preventDefault();
    search.focus();
  };
}

/** @param {Summary} summary */
function text(summary) {
  const { id, title, issue, reason, batch } = summary;
  return [id, title, issue, reason, batch, state(summary)[0]].join(" ").toLowerCase();
}

/**
 * One box. An issue is fixed; a repository can be asked about, or fixed from a description.
 * @param {Account} account
 */
function composer(account) {
  const placeholder = account.person ? "Paste an issue or a repository" : "Paste an issue, a repository or a path";
  const target = h("input", { placeholder, ariaLabel: "Issue or repository", required: true, spellcheck: false });
  const words = h("textarea", { placeholder: "Ask a question, or say what to fix", ariaLabel: "Question or task" });
  const model = h("input", { value: account.model, size: 18, required: true, spellcheck: false });
  const [budget, effort, box] = [budgetInput(account.budget_usd), effortSelect(account.effort), alertBox()];
  const [main, fix] = [h("button", "button primary"), h("button", "button", "Fix")];
  const isIssue = () => ISSUE.test(target.value.trim());

  function adapt() {
    const isRepository = target.value.trim() !== "" && !isIssue();
    words.hidden = fix.hidden = !isRepository;
    main.textContent = isRepository ? "Ask" : isIssue() ? "Fix issue" : "Start";
  }
  /** @param {HTMLElement} pressed */
  function submit(pressed) {
    const level = effort.value();
    const options = { budget: budget.valueAsNumber, model: model.value.trim(), ...(level && { effort: level }) };
    if (isIssue()) return start({ issue: target.value.trim(), options });
    return start({ kind: pressed === fix ? "fix" : "ask", repo: target.value.trim(), text: words.value, options });
  }
  target.oninput = adapt;
  adapt();
  const fields = [field("Budget $", budget), field("Model", model), field("Effort", effort.element)];
  const controls = h("div", "cluster", ...fields, h("div", "cluster", main, fix));
  return h("div", "stack", form("card composer", submit, box, target, words, controls), box);
}

function emptyState() {
  return h(
    "section",
    "card empty",
    h("h2", {}, "Nothing has been dispatched yet"),
    h("p", {}, "See a bug fixed and proven in a small bundled repository. It needs no key, and costs nothing."),
    h(
      "div",
      "cluster",
      button("Run the demo", () => start({ demo: true }), "primary"),
      button("Try a question", () => start({ demo: true, kind: "ask" })),
    ),
  );
}
