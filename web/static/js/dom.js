// Making elements. Strings always become text; only `markup` takes HTML, and only the daemon's.

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Partial<HTMLElementTagNameMap[T]>} [properties] A string is the class.
 * @param {...Child} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
  return element;
}

/**
 * HTML that the daemon has rendered and escaped.
 * @param {"div" | "span"} tag
 * @param {string} className
 * @param {string} html
 */
export function markup(tag, className, html) {
  return Object.assign(h(tag, className), { innerHTML: html });
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Fill an element anew only if `state` has changed, so that focus and selection survive every other update.
 * @param {Element} element
 * @param {unknown} state
 * @param {() => Child[]} children
 */
export function update(element, state, children) {
  const key = JSON.stringify(state);
  if (shown.get(element) !== key) fill(element, ...children());
  shown.set(element, key);
}

/**
 * Make `children` an element's children, moving none that is in its place.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function show(title, ...children) {
  document.title = `${title} · opensrcer`;
  fill(byId("page"), ...children);
}
