// The views that share the wide pane: the timeline, the change and the raw log.

import { api, send } from "../api.js";
import { fill, h, update } from "../dom.js";
import { diffFiles } from "./code.js";
import { button, loading } from "./controls.js";
import { choices } from "./fields.js";

const RAW_LINES = 500;
const RAW_CHARACTERS = 2000;

/**
 * @param {Detail} first
 * @param {HTMLElement} activity
 */
export function panes({ id, kind }, activity) {
  const [changes, raw] = ["Changes", "Raw log"].map((name) =>
    h("div", { className: "pane", tabIndex: 0, role: "group", ariaLabel: name, hidden: true }),
  );
  /** @type {Record<string, HTMLElement>} */
  const views = { Activity: activity, ...(kind !== "ask" && { Changes: changes }), "Raw log": raw };
  let diff = "";

  const tabs = choices("View", Object.keys(views), (chosen) => {
    for (const [name, view] of Object.entries(views)) view.hidden = name !== chosen;
    if (!raw.hidden) fill(raw, rawLog(id, raw));
    show(diff);
  });

  /** @param {string} latest */
  function show(latest) {
    diff = latest;
    const files = diff.match(/^diff --git /gm)?.length;
    if (views.Changes) update(tabs.children[1], files, () => ["Changes", files ? ` (${files})` : ""]);
    if (!changes.hidden) update(changes, diff, () => [diff ? change(id) : h("p", "empty muted", "No change yet.")]);
  }
  return { elements: [tabs, ...Object.values(views)], show };
}

/** @param {string} id */
function change(id) {
  return loading(async (place) => fill(place, diffFiles(await api("get", "/api/dispatches/{id}/diff", { id }))));
}

/**
 * @param {string} id
 * @param {HTMLElement} pane
 */
function rawLog(id, pane) {
  return loading(async (place) => {
    const text = await api("get", "/api/dispatches/{id}/log", { id, query: { last: RAW_LINES } });
    const lines = text.trimEnd().split("\n");
    const rows = lines.map((line) => {
      const [words, data = ""] = line.split("\t");
      const rest = data.length > RAW_CHARACTERS ? `${data.slice(0, RAW_CHARACTERS)}…` : data;
      return h("div", {}, words, "\t", h("span", "muted", rest));
    });
    const about = h("p", "muted small", `${lines.length < RAW_LINES ? "All" : "The last"} ${lines.length} lines.`);
    const top = h(
      "div",
      "cluster spread raw-tools",
      about,
      button("Download", () => download(id), "small"),
    );
    fill(place, top, h("pre", "raw", ...rows));
    pane.scrollTop = pane.scrollHeight;
  });
}

/** @param {string} id */
async function download(id) {
  const href = URL.createObjectURL(await (await send(`/api/dispatches/${id}/log`)).blob());
  h("a", { href, download: `${id}.log` }).click();
  URL.revokeObjectURL(href);
}
