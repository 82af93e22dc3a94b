// How health is shown. A colour never stands alone: it has a word or a shape.

import { el, svg } from "./dom.js";
import { brief, duration } from "./format.js";
import { stamp } from "./time.js";

/** @typedef {import("./types.js").Job} Job */
/** @typedef {import("./types.js").Result} Result */
/** @typedef {import("./types.js").Row} Row */
/** @typedef {import("./types.js").Word} Word */

/** @type {Word[]} */
const VERDICTS = ["missed", "overdue", "lost"];
const TREND = { width: 80, height: 18, margin: 2 };

/**
 * The class that colours it. Only "ok" is green.
 * @param {Word} word
 */
export function tone(word) {
	if (word === "ok" || word === "unknown") return word;
	return word === "started" || word === "running" ? "busy" : "bad";
}

/**
 * @param {Row} row
 * @returns {Word}
 */
export function wordOfRow(row) {
	const own = row.status === "error" && row.attrs.origin === "crowsnestd";
	const verdict = VERDICTS.find((word) => own && word === row.state);
	return verdict ?? (row.attrs["crowsnest.open"] === true ? "started" : row.status);
}

/**
 * @param {Job} job
 * @returns {Word}
 */
export function wordOfJob(job) {
	return job.health === "unknown" && !job.last && job.running > 0 ? "running" : job.health;
}

/** @param {Word} word */
export function icon(word) {
	const shape = tone(word) === "busy" ? "busy" : word;
	return svg("svg", { class: `icon ${tone(word)}`, "aria-hidden": "true" },
		svg("use", { href: `#icon-${shape}` }));
}

/**
 * @param {Word} word
 * @param {string} [text]
 */
export function badge(word, text = word) {
	return el("span", `badge ${tone(word)}`, icon(word), text);
}

/**
 * The reporter's own label, unless the word has said it.
 * @param {Word} word
 * @param {string | null | undefined} state
 */
export function label(word, state) {
	const repeats = state === word || (word === "started" && state === "running");
	return state && !repeats ? el("span", `label ${tone(word)}`, brief(state)) : null;
}

/** @param {Result} result */
export function describe(result) {
	return `${result.health}, ${duration(result.duration)}, ${stamp(result.ended)}`;
}

/**
 * Recent results, oldest first: short for ok, hollow for unknown, and tall for bad.
 * @param {Result[]} recent
 */
export function strip(recent) {
	const good = recent.filter((result) => result.health === "ok").length;
	const summary = `${good} of the last ${recent.length} ok`;
	return el("span", { class: "strip", role: "img", "aria-label": summary },
		...recent.map((result) => el("i", { class: tone(result.health), title: describe(result) }))
			.reverse());
}

/**
 * Recent durations, oldest first, on a scale from zero so that noise looks like noise.
 * @param {Result[]} recent
 */
export function trend(recent) {
	const { width, height, margin } = TREND;
	const lengths = recent.filter((result) => !VERDICTS.includes(result.health))
		.map((result) => Math.max(result.duration, 0)).reverse();
	const longest = Math.max(...lengths);
	if (lengths.length < 2 || longest === 0) return el("span", "trend");

	const points = lengths.map((length, index) => [
		margin + (index / (lengths.length - 1)) * (width - 2 * margin),
		height - margin - (length / longest) * (height - 2 * margin),
	]);
	const [cx, cy] = points[points.length - 1];
	return el("span", "trend", svg("svg", { width, height, role: "img" },
		svg("title", "", `took ${duration(Math.min(...lengths))} to ${duration(longest)}`),
		svg("polyline", { points: points.join(" ") }),
		svg("circle", { cx, cy, r: margin })));
}
