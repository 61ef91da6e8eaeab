// Buttons, notices and dialogs, and the one way in which a refusal is shown.

import { Refusal } from "../api.js";
import { fill, h } from "../dom.js";

/**
 * A message of the daemon's, with its `commands` set as code and its https addresses as links.
 * @param {string} text
 */
export function sentence(text) {
  return text.split(/`([^`]+)`|(https:\/\/[^\s`]*[\w/])/).map((part, index) => {
    if (!part || index % 3 === 0) return part;
    return index % 3 === 1 ? h("code", {}, part) : outside(part, part);
  });
}

/** @param {string} text A message, less the advice that only a terminal can follow. */
export function cause(text) {
  return text.split(/Export it in your shell|Set GITHUB_TOKEN/)[0].trimEnd();
}

/**
 * As `sentence`, but where the daemon tells a terminal how to give a key, the page points to its own way.
 * @param {string} text
 */
export function advice(text) {
  const wantsKey = /Export it in your shell|set GITHUB_TOKEN/i.test(text);
  return [...sentence(cause(text)), " ", wantsKey && h("a", { href: "/settings" }, "Add the key in Settings.")];
}

/**
 * @param {string} address
 * @param {string} label
 * @param {string} [className]
 */
export function outside(address, label, className = "") {
  if (!/^https?:\/\//.test(address)) return h("span", {}, label);
  return h("a", { href: address, className, target: "_blank", rel: "noopener noreferrer" }, label);
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function notice(tone, text) {
  return h("p", `notice ${tone}`, ...advice(text));
}

/** @param {[string, Tone]} state */
export function badge([label, tone]) {
  return h("span", `badge ${tone}`, label);
}

/** A place for refusals, which takes no room while it has none. */
export function alertBox() {
  return h("p", { className: "notice bad", role: "alert" });
}

/**
 * Do `work`, but not twice at once. A refusal goes in `box`, or else in a dialog.
 * @param {Element} control
 * @param {() => unknown} work
 * @param {Element} [box]
 */
export async function attempt(control, work, box) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  box?.replaceChildren();
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const words = advice(error.message);
    if (box) fill(box, ...words);
    else dialog("That didn't work", [h("p", {}, ...words)]);
  } finally {
    control.ariaDisabled = null;
  }
}

/**
 * An element that fills itself, or says why it couldn't.
 * @param {(place: HTMLElement) => Promise<unknown>} load
 */
export function loading(load) {
  const box = alertBox();
  const place = h("div", "stack", box);
  attempt(box, () => load(place), box);
  return place;
}

/**
 * @param {string} label
 * @param {() => unknown} work
 * @param {string} [style]
 */
export function button(label, work, style = "") {
  const element = h("button", { type: "button", className: `button ${style}` }, label);
  element.onclick = () => attempt(element, work);
  return element;
}

/**
 * @param {string} className
 * @param {(submitter: HTMLElement) => unknown} work
 * @param {Element} box
 * @param {...Child} children
 */
export function form(className, work, box, ...children) {
  const element = h("form", className, ...children);
  element.onsubmit = (event) => {
    event.preventDefault();
    const submitter = event.submitter ?? element;
    attempt(submitter, () => work(submitter), box);
  };
  return element;
}

/**
 * @param {string} title
 * @param {Child[]} content
 * @param {[string, () => unknown]} [action] The confirming button's label, and what it does.
 */
export function dialog(title, content, action) {
  const box = alertBox();
  const element = h("dialog", { ariaLabel: title, onclose: () => element.remove() });
  const cancel = button(action ? "Cancel" : "Close", () => element.close());
  const buttons = h("div", "cluster", cancel, action && h("button", "button primary", action[0]));
  const confirm = async () => {
    await action?.[1]();
    element.close();
  };
  const body = h("div", { className: "stack", tabIndex: 0 }, ...content);
  fill(element, form("", confirm, box, h("h2", {}, title), body, h("footer", "stack", box, buttons)));
  (body.querySelector("textarea") ?? body.querySelector("input") ?? cancel).autofocus = true;
  document.body.appendChild(element).showModal();
}

/**
 * @param {number} whole
 * @param {...[string, number]} parts Each part's class and amount.
 */
export function bar(whole, ...parts) {
  const pieces = parts.map(([className, amount]) => {
    const piece = h("span", className);
    piece.style.width = `${whole ? (100 * amount) / whole : 0}%`;
    return amount > 0 && piece;
  });
  return h("div", "bar", ...pieces);
}
