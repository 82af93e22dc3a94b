// Making elements. Strings only ever become text nodes or the values of attributes.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {string | Attributes} attributes A string is the class. "--x" is a CSS property.
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
	const named = typeof attributes === "string" ? { class: attributes || null } : attributes;
	for (const [name, value] of Object.entries(named)) {
		if (value === null) continue;
		if (name.startsWith("--")) element.style.setProperty(name, String(value));
		else element.setAttribute(name, String(value));
	}
	fill(element, ...children);
	return element;
}

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string | Attributes} attributes
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function el(tag, attributes, ...children) {
	return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {string | Attributes} attributes
 * @param {Child[]} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
	const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
	return furnish(element, attributes, children);
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
	parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} id */
export function byId(id) {
	const element = document.getElementById(id);
	if (element === null) throw new Error(`the page has no #${id}`);
	return element;
}

/**
 * Sets an element's text only if it differs, which spares selections and screen readers.
 * @param {Element} element
 * @param {string} text
 */
export function say(element, text) {
	if (element.textContent !== text) element.textContent = text;
}

/** @type {WeakMap<Element, {key: unknown, version: unknown}>} */
const drawn = new WeakMap();

/** A row that moved between press and release would swallow the click. */
let pressed = false;
addEventListener("pointerdown", (event) => (pressed = event.button === 0), true);
for (const type of ["pointerup", "pointercancel", "blur"]) {
	addEventListener(type, () => setTimeout(() => (pressed = false)));
}

/**
 * The element itself stays, so that the focus can come back to it from the sheet.
 * @param {HTMLElement} row
 * @param {HTMLElement} model
 */
function renew(row, model) {
	for (const { name, value } of model.attributes) {
		if (name === "style") row.style.cssText = value;
		else row.setAttribute(name, value);
	}
	row.replaceChildren(...model.childNodes);
}

/**
 * Makes a list show these items, building only those whose version has changed and keeping
 * the focus. One row is in the tab order; keys.js moves among the rest.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => {key: unknown, version?: unknown}} identify
 * @param {(item: T) => HTMLElement} build
 * @returns {boolean} False if it must wait for the pointer.
 */
export function reconcile(list, items, identify, build) {
	if (pressed && list.matches(":active")) return false;

	const old = new Map([...list.children].map((row) => [drawn.get(row)?.key, row]));
	const active = document.activeElement;
	const focusedKey = active?.parentNode === list ? drawn.get(active)?.key : undefined;
	const rows = items.map((item) => {
		const { key, version } = identify(item);
		const kept = old.get(key);
		const row = kept instanceof HTMLElement ? kept : build(item);
		if (row === kept && drawn.get(row)?.version !== version) renew(row, build(item));
		drawn.set(row, { key, version });
		return row;
	});

	const wanted = new Set(/** @type {Element[]} */ (rows));
	for (const row of old.values()) if (!wanted.has(row)) row.remove();
	let next = list.firstElementChild;
	for (const row of rows) {
		if (row === next) next = row.nextElementSibling;
		else list.insertBefore(row, next);
	}

	const focused = rows.find((row) => drawn.get(row)?.key === focusedKey);
	for (const row of rows) row.tabIndex = row === (focused ?? rows[0]) ? 0 : -1;
	focused?.focus({ preventScroll: true });
	return true;
}
