// The view lives in the address, after the #, so that it can be shared and gone back to.

export const JOB_FILTERS = ["service", "name"];
export const ROW_FILTERS = [...JOB_FILTERS, "status", "run", "attr", "since", "until"];

/** @typedef {Record<string, string | number | string[] | null>} Changes */

export function current() {
	return new URLSearchParams(location.hash.slice(1));
}

/**
 * The address's values for those keys, as the routes take them.
 * @param {string[]} keys
 */
export function pick(keys) {
	return new URLSearchParams([...current()].filter(([key]) => keys.includes(key)));
}

/**
 * A link to this view with some changes. Null and "" remove a key.
 * @param {Changes} changes
 */
export function linkTo(changes) {
	const view = current();
	for (const [key, change] of Object.entries(changes)) {
		view.delete(key);
		for (const value of [change].flat()) {
			if (value !== null && value !== "") view.append(key, String(value));
		}
	}
	return `#${view}`;
}

/**
 * A link that closes the sheet and narrows the view.
 * @param {Changes} filters
 */
export function linkToFilter(filters) {
	return linkTo({ ...filters, job: null, seq: null });
}

/**
 * Setting location.hash would scroll to the top whenever the view came out empty.
 * @param {Changes} changes
 */
export function go(changes) {
	if (linkTo(changes) === linkTo({})) return;
	history.pushState(null, "", linkTo(changes));
	dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * The shell pattern that matches just this text.
 * @param {string} text
 */
export function literal(text) {
	return text.replace(/[*?[\\]/g, "\\$&");
}
