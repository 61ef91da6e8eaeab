// The parts of a conversation: its briefing, its starter questions, and the box for the next one.

import { api } from "../api.js";
import { fill, h, update } from "../dom.js";
import { fileTree, openViewer } from "./code.js";
import { alertBox, badge, button, form, loading } from "./controls.js";
import { effortSelect, field, messageBox } from "./fields.js";

/**
 * @param {Detail} first
 * @param {HTMLElement} side
 */
export function conversation({ id, request }, side) {
  const [starters, briefing, files] = [h("div", "stack starters"), h("section", "stack"), h("section", "stack")];
  const [effort, box] = [effortSelect(request.options.effort), alertBox()];
  const message = messageBox("Your question", "Ask about this repository");
  message.required = true;

  /** @param {string} text */
  async function say(text) {
    await api("post", "/api/dispatches/{id}/say", { id, body: { text, effort: effort.value() } });
    if (message.value === text) message.value = "";
    message.focus();
  }
  const controls = h("div", "cluster", field("Effort", effort.element), h("button", "button primary", "Ask"));
  const composer = h(
    "div",
    "stack",
    box,
    form("card composer", () => say(message.value), box, message, controls),
  );

  /** @param {HTMLElement} place */
  async function tree(place) {
    const paths = await api("get", "/api/dispatches/{id}/files", { id });
    fill(
      place,
      fileTree(paths, (path, opener) => openViewer(side, opener, { id, path })),
    );
  }

  /** @param {Detail} detail */
  function show(detail) {
    const fresh = detail.status === "ended" && !detail.turns.length && detail.answer === null;
    const questions = (fresh && detail.briefing?.questions) || [];
    const cloning = detail.status === "running" && !detail.briefing;
    composer.hidden = request.demo || !detail.briefing;
    update(starters, [cloning, questions], () => [
      cloning && h("p", "cluster muted", h("span", "dot accent"), "Cloning the repository…"),
      questions.length > 0 && h("h2", {}, "Questions to start with"),
      ...questions.map((question) => button(question, () => say(question))),
    ]);
    update(briefing, detail.briefing, () => (detail.briefing ? describe(detail.briefing) : []));
    update(files, detail.base?.commit, () => (detail.base ? [h("h2", {}, "Files"), loading(tree)] : []));
  }
  return { starters, briefing, files, composer, show };
}

/** @param {Schemas["Briefed"]} briefing */
function describe({ languages, stack, test_command }) {
  /**
   * @param {string} title
   * @param {string[]} names
   */
  const list = (title, names) =>
    names.length ? [h("h3", {}, title), h("p", "cluster tags", ...names.map((name) => badge([name, "plain"])))] : [];
  const tests = test_command ? [h("h3", {}, "Tests"), h("code", {}, test_command)] : [];
  return [h("h2", {}, "Briefing"), ...list("Languages", languages), ...list("Stack", stack), ...tests];
}
