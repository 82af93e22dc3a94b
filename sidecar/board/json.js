// Rows, with numbers as they were spelled: a 19-digit id must not be shown rounded.

/** @typedef {import("./types.js").Row} Row */

/** A number that JavaScript would print differently. */
class Numeral {
	/** @param {string} source */
	constructor(source) {
		this.source = source;
	}

	valueOf() {
		return Number(this.source);
	}
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source: string}} [context] Older browsers give none, and so round.
 */
function keepSpelling(_key, value, context) {
	const differs = typeof value === "number" && context && context.source !== String(value);
	return differs ? new Numeral(context.source) : value;
}

/**
 * Parses a row, a notice, or a list or page of rows.
 * @param {string} text
 * @returns {any}
 */
export function parseRows(text) {
	const value = JSON.parse(text, keepSpelling);
	const rows = Array.isArray(value) ? value : "name" in value ? [value] : value.items ?? [];
	for (const row of rows) {
		row.start = Number(row.start);
		row.duration = Number(row.duration);
	}
	return value;
}

/**
 * A string's content, or any other value's JSON: what the attr filter compares.
 * @param {unknown} value
 */
export function textOf(value) {
	return typeof value === "string" ? value : spell(value);
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function spell(value) {
	if (value instanceof Numeral) return value.source;
	if (Array.isArray(value)) return `[${value.map(spell).join(",")}]`;
	if (value === null || typeof value !== "object") return JSON.stringify(value);
	return `{${Object.entries(value).map(([key, item]) => `${spell(key)}:${spell(item)}`)}}`;
}
