// What a person types in or chooses from.

import { h } from "../dom.js";

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return h("label", "field", h("span", {}, label), control);
}

/** @param {number} usd */
export function budgetInput(usd) {
  return h("input", { type: "number", min: "0", step: "any", required: true, value: String(usd) });
}

/** @param {Effort} chosen */
export function effortSelect(chosen) {
  /** @type {Effort[]} */
  const levels = [...(chosen ? [] : [null]), "low", "medium", "high", "max"];
  const options = levels.map((level) => h("option", { selected: level === chosen }, level ?? "auto"));
  const element = h("select", {}, ...options);
  return { element, value: () => levels[element.selectedIndex] };
}

/**
 * Enter submits, and Shift+Enter starts a new line.
 * @param {string} label
 * @param {string} placeholder
 */
export function messageBox(label, placeholder) {
  const box = h("textarea", { ariaLabel: label, placeholder, rows: 2 });
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form?.requestSubmit(box.form.querySelector("button"));
  };
  return box;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @template {string} T
 * @param {string} label
 * @param {T[]} names
 * @param {(name: T) => void} choose
 */
export function choices(label, names, choose) {
  const buttons = names.map((name, index) => h("button", { type: "button", ariaPressed: String(!index) }, name));
  buttons.forEach((pressed, index) => {
    pressed.onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === pressed);
      choose(names[index]);
    };
  });
  return h("div", { className: "choices", role: "group", ariaLabel: label }, ...buttons);
}
