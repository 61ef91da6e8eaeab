// Diffs, the file tree, and the file viewer.

import { api } from "../api.js";
import { fill, h, markup } from "../dom.js";
import { alertBox, attempt, badge, button } from "./controls.js";

/** @param {Schemas["DiffFile"][]} files */
export function diffFiles(files) {
  return h("div", "stack files", ...files.map(diffFile));
}

/** @param {Schemas["DiffFile"]} file */
function diffFile({ path, notes, added, removed, hunks, cut }) {
  const size = h("small", {}, h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`));
  const lines = hunks.flatMap((hunk) => [h("div", "hunk clipped", hunk.header), ...hunk.lines.map(diffLine)]);
  return h(
    "details",
    { className: "card file", open: true },
    h("summary", {}, h("code", {}, path), ...notes.map((note) => badge([note, "plain"])), size),
    cut && h("p", "muted", "Too long to show here. ", h("code", {}, "opensrcer diff"), " gives all of it."),
    h("div", "code", ...lines),
  );
}

/** @param {Schemas["DiffLine"]} line */
function diffLine(line) {
  const numbers = [line.old, line.new].map((number) => h("span", "number", String(number ?? "")));
  const className = { "+": "line added", "-": "line removed", " ": "line" }[line.sign];
  return h("div", className, ...numbers, h("span", "sign", line.sign), markup("span", "", line.html));
}

/**
 * One level of the tree. A folder's own level is made when it is first opened.
 * @param {string[]} paths
 * @param {(path: string, opener: HTMLElement) => void} open
 * @returns {HTMLElement}
 */
export function fileTree(paths, open, prefix = "") {
  const name = (/** @type {string} */ path) => path.slice(prefix.length).split("/")[0];
  const files = paths.filter((path) => !path.includes("/", prefix.length));
  const folders = new Set(paths.filter((path) => path.includes("/", prefix.length)).map(name));
  const branches = [...folders].map((folder) => {
    const inside = `${prefix}${folder}/`;
    const branch = h("details", {}, h("summary", "clipped", folder));
    const below = () => paths.filter((path) => path.startsWith(inside));
    branch.addEventListener("toggle", () => branch.append(fileTree(below(), open, inside)), { once: true });
    return branch;
  });
  const leaves = files.map((path) => {
    const leaf = h("button", { type: "button", className: "clipped" }, name(path));
    leaf.onclick = () => open(path, leaf);
    return leaf;
  });
  return h("ul", "tree", ...[...branches, ...leaves].map((entry) => h("li", {}, entry)));
}

/**
 * Show a file of the dispatch's commit in `side`, scrolled to the marked lines. Closing returns to `opener`.
 * @param {HTMLElement} side
 * @param {HTMLElement} opener
 * @param {{id: string, path: string, first?: number, last?: number}} place
 */
export function openViewer(side, opener, { id, path, first = 0, last = first }) {
  const [box, commit] = [alertBox(), h("code", "muted small")];
  const pane = h("div", { className: "pane", tabIndex: 0, role: "group", ariaLabel: path }, box);
  const close = () => {
    document.onkeydown = null;
    viewer.remove();
    opener.focus();
  };
  const heading = h("h2", { className: "clipped", title: path }, path);
  const viewer = h("div", "viewer", h("header", "cluster", heading, commit, button("Close", close, "small")), pane);
  document.onkeydown = (event) => {
    if (event.key === "Escape" && !document.querySelector("dialog")) close();
  };
  side.querySelector(".viewer")?.remove();
  side.append(viewer);
  pane.focus({ preventScroll: true });

  async function load() {
    const source = await api("get", "/api/dispatches/{id}/file", { id, query: { path, around: first } });
    const code = h("div", "code");
    source.lines.forEach((html, index) => {
      const number = source.first + index;
      const className = first <= number && number <= last ? "line marked" : "line";
      code.append(h("div", className, h("span", "number", String(number)), markup("span", "", html)));
    });
    const part = `Lines ${source.first} to ${source.first + source.lines.length - 1} of ${source.total}.`;
    commit.textContent = source.commit.slice(0, 7);
    fill(pane, source.lines.length < source.total && h("p", "notice plain", part), code);
    const marked = code.querySelector(".marked");
    if (marked instanceof HTMLElement) pane.scrollTop = marked.offsetTop - pane.clientHeight / 3;
  }
  attempt(viewer, load, box);
}
