// One sighting in full.

import { current, linkToFilter, literal } from "./address.js";
import { el } from "./dom.js";
import { duration, output, plain } from "./format.js";
import { textOf } from "./json.js";
import { badge, tone, wordOfRow } from "./marks.js";
import { stamp } from "./time.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./types.js").Row} Row */

/** The fields that have a place of their own; any others are listed after them. */
const PLACED = ["seq", "received", "service", "name", "status", "state", "start", "duration",
	"run", "attrs"];
const LONGEST_FILTER = 200;

/**
 * A list of the facts that have a value.
 * @param {string} kind
 * @param {[string, Child][]} pairs
 */
export function facts(kind, pairs) {
	return el("dl", kind, ...pairs.map(([name, value]) =>
		value && el("div", "", el("dt", "", name), el("dd", "", value))));
}

/**
 * @param {string} text
 * @param {import("./address.js").Changes} filters
 */
function filterLink(text, filters) {
	return el("a", { href: linkToFilter(filters), title: "Show only these" }, plain(text));
}

/**
 * @param {string} key
 * @param {unknown} value
 */
function attrValue(key, value) {
	const text = textOf(value);
	if (text.length > LONGEST_FILTER || key.includes("=")) return plain(text);

	const attr = [...new Set([...current().getAll("attr"), `${key}=${text}`])];
	return filterLink(text || '""', { attr });
}

/**
 * @param {Row} row
 * @returns {Child[]}
 */
export function buildSighting(row) {
	const word = wordOfRow(row);
	const captured = typeof row.attrs.output === "string" ? row.attrs.output : "";
	const attrs = Object.entries(row.attrs).filter(([key]) => !(key === "output" && captured));
	const others = Object.entries(row).filter(([key]) => !PLACED.includes(key));

	return [
		el("h3", "verdict", badge(word), el("b", "", plain(row.name)),
			row.state !== word && row.state && el("span", `state ${tone(word)}`, plain(row.state))),
		facts("facts", [
			["Started", stamp(row.start)],
			["Took", word !== "started" && word !== "missed" && duration(row.duration)],
			["Received", stamp(row.received)],
		]),
		captured && el("h4", "", "Output"),
		captured && el("pre", { class: "output", tabindex: 0 }, output(captured)),
		attrs.length > 0 && el("h4", "", "Attrs"),
		facts("pairs", attrs.map(([key, value]) => [plain(key), attrValue(key, value)])),
		el("h4", "", "Fields"),
		facts("pairs", [
			["service", filterLink(row.service, { service: literal(row.service) })],
			["name", filterLink(row.name, { name: literal(row.name) })],
			["run", row.run && filterLink(row.run, { run: row.run })],
			["seq", String(row.seq)],
			...others.map(([key, value]) =>
				/** @type {[string, Child]} */ ([plain(key), plain(textOf(value))])),
		]),
	];
}
