import { api } from "../api.js";
import { h, show, update } from "../dom.js";
import { approval, fixThis } from "../parts/actions.js";
import { Activity } from "../parts/activity.js";
import { conversation } from "../parts/ask.js";
import { openViewer } from "../parts/code.js";
import { evidence } from "../parts/evidence.js";
import { heading } from "../parts/heading.js";
import { panes } from "../parts/panes.js";
import { spendPanel } from "../parts/spend.js";
import { follow } from "../stream.js";

/**
 * @param {string} name
 * @param {Account} account
 */
export async function dispatchPage(name, account) {
  // In this order, whatever the detail lacks comes after the page's end, and so in the stream.
  const page = await api("get", "/api/dispatches/{id}/lines", { id: name });
  const first = await api("get", "/api/dispatches/{id}", { id: name });
  const { id } = first;
  const side = h("aside", { className: "side", tabIndex: 0, ariaLabel: "Details" });
  const [top, spend, activity] = [heading(), spendPanel(), new Activity(id, page)];
  const [proof, question, views] = [h("section", "stack"), h("div"), panes(first, activity.element)];
  const talk = first.kind === "fix" ? null : conversation(first, side);

  /** @param {Detail} detail */
  function render(detail) {
    const { approval: asked, judgement, findings, test_plan, warnings, outcome } = detail;
    document.title = `${detail.title} · opensrcer`;
    top.show(detail);
    spend.show(detail);
    views.show(detail.diff);
    talk?.show(detail);
    update(question, asked, () => [asked && approval(id, asked)]);
    update(proof, [judgement, findings, test_plan, warnings, outcome], () => evidence(detail));
  }

  activity.element.addEventListener("click", (event) => {
    const pressed = event.target instanceof Element && event.target.closest("a.citation, .fix-this");
    if (!(pressed instanceof HTMLElement)) return;
    event.preventDefault();
    const { path, line, end } = pressed.dataset;
    if (path) openViewer(side, pressed, { id, path, first: Number(line), last: Number(end) });
    else fixThis(first, activity.exchange(pressed), account.budget_usd);
  });

  if (talk) activity.after.append(talk.starters);
  side.append(...(talk ? [talk.briefing, spend.element, talk.files] : [proof, spend.element]));
  const work = h("div", "work", ...views.elements, h("footer", "stack", question, talk?.composer));
  render(first);
  show(first.title, h("div", "dispatch", top.element, work, side));
  follow(id, String(page.end), (messages) => {
    activity.append(messages.filter((message) => message.type === "line"));
    const folded = messages.findLast((message) => message.type === "detail");
    if (folded) render(folded.detail);
  });
}
