// The timeline: the end of a log, kept to a bounded number of entries. Earlier ones are fetched on request.

import { api } from "../api.js";
import { h } from "../dom.js";
import { button } from "./controls.js";
import { clip, entry } from "./entries.js";

const KEPT = 400;
const KEPT_WHILE_READING = 2000;

export class Activity {
  #list = h("ol", "activity");
  /** @type {WeakMap<Element, Line>} */
  #lines = new WeakMap();
  /** The offset before which the page holds nothing. */
  #start = 0;
  #earlier = button("Show earlier", () => this.#loadEarlier(), "small");
  /** Room below the last entry. */
  after = h("div");
  element = h("div", { className: "pane", tabIndex: 0, role: "group", ariaLabel: "Activity" });
  #following = true;
  /** @type {Schemas["ToolCall"][]} */
  #calls = [];

  /**
   * @param {string} id
   * @param {Schemas["Page"]} page
   */
  constructor(id, page) {
    this.id = id;
    this.element.append(this.#earlier, this.#list, this.after);
    this.#startAt(page.start);
    for (const line of page.lines) this.#add(this.#list, line);
    this.#followTheEnd();
  }

  /** @param {Line[]} lines */
  append(lines) {
    for (const line of lines) this.#add(this.#list, line);
    this.#following ||= lines.some(({ event }) => event.type === "question");
    while (this.#list.childElementCount > (this.#following ? KEPT : KEPT_WHILE_READING)) {
      this.#list.children[0].remove();
      this.#startAt(this.#lines.get(this.#list.children[0])?.start ?? 0);
    }
    this.#keepUp();
  }

  /**
   * The text of the answer that holds `element`, after that of its question.
   * @param {Element} element
   */
  exchange(element) {
    const items = [...this.#list.children];
    const events = items.slice(0, items.findIndex((item) => item.contains(element)) + 1).map((i) => this.#event(i));
    const question = events.findLast((event) => event?.type === "question");
    const answer = events.findLast((event) => event?.type === "answer");
    return [question?.text, answer?.text].filter(Boolean).join("\n\n");
  }

  /** Stay at the end, until the person scrolls up or opens something. A new question goes back to it. */
  #followTheEnd() {
    const pane = this.element;
    let top = 0;
    pane.onscroll = () => {
      const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
      this.#following = atEnd || (this.#following && pane.scrollTop >= top);
      top = pane.scrollTop;
    };
    pane.onclick = ({ target }) => {
      const opens = target instanceof Element && target.closest("summary, .citation");
      if (opens && pane.scrollHeight > pane.clientHeight) this.#following = false;
    };
    const sizes = new ResizeObserver(() => this.#keepUp());
    for (const element of [pane, this.after]) sizes.observe(element);
  }

  #keepUp() {
    if (this.#following) this.element.scrollTop = this.element.scrollHeight;
  }

  /** @param {number} offset */
  #startAt(offset) {
    this.#start = offset;
    this.#earlier.hidden = !offset;
  }

  async #loadEarlier() {
    this.#following = false;
    const page = await api("get", "/api/dispatches/{id}/lines", { id: this.id, query: { before: this.#start } });
    const [older, below] = [h("ol"), this.element.scrollHeight - this.element.scrollTop];
    for (const line of page.lines) this.#add(older, line);
    this.#list.prepend(...older.children);
    this.#startAt(page.start);
    this.element.scrollTop = this.element.scrollHeight - below;
  }

  /**
   * @param {HTMLElement} list
   * @param {Line} line
   */
  #add(list, line) {
    const { event } = line;
    if (event.type === "stream") return this.#stream(list, line, event);
    if (["reply", "tool-result", "reserved", "closed"].includes(event.type)) {
      for (const live of list.querySelectorAll(":scope > .streaming")) live.remove();
    }
    if (event.type === "tool-result" && this.#finish(list, event)) return;
    // The answer is the last reply again, with its citations checked.
    if (event.type === "answer" && this.#event(list.lastElementChild)?.type === "reply") {
      list.lastElementChild?.querySelector(".prose")?.remove();
    }
    if (event.type === "reply") this.#calls = event.calls;
    const item = h("li", {}, ...entry(line, this.#calls));
    if (item.childElementCount) this.#lines.set(list.appendChild(item), line);
  }

  /**
   * Streamed text stands in until the event that holds it whole.
   * @param {HTMLElement} list
   * @param {Line} line
   * @param {Schemas["Stream"]} event
   */
  #stream(list, line, { channel, text }) {
    const last = this.#event(list.lastElementChild);
    if (last?.type !== "stream" || last.channel !== channel) {
      const box = channel === "output" ? h("pre", "output") : h("p", channel === "text" ? "live" : "thinking");
      this.#lines.set(list.appendChild(h("li", "streaming", box)), line);
    }
    const box = /** @type {Element} */ (list.lastElementChild?.firstElementChild);
    box.textContent = clip(box.textContent + text);
  }

  /**
   * Put a result in its call's entry, if that is on the page.
   * @param {HTMLElement} list
   * @param {Schemas["ToolResult"]} result
   */
  #finish(list, result) {
    for (let item = list.lastElementChild; item; item = item.previousElementSibling) {
      const event = this.#event(item);
      if (event?.type !== "tool" || event.id !== result.id) continue;
      item.querySelector(".output:last-child")?.replaceChildren(clip(result.text));
      item.querySelector(".step")?.classList.toggle("bad", result.error);
      return true;
    }
    return false;
  }

  /** @param {Element | null} item */
  #event(item) {
    return item ? this.#lines.get(item)?.event : undefined;
  }
}
