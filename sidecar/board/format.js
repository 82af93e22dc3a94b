// Text and numbers as people read them.

// eslint-disable-next-line no-control-regex
const CONTROLS = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
// eslint-disable-next-line no-control-regex
const TERMINAL_COLOURS = /\x1b\[[\d;]*[mK]/g;
const LONGEST_BRIEF = 200;

/** @param {string} control */
function spellOut(control) {
	const code = control.charCodeAt(0).toString(16).padStart(4, "0");
	return { "\n": "\\n", "\t": "\\t", "\r": "\\r" }[control] ?? `\\u${code}`;
}

/**
 * A reporter's text, with whatever could hide or reorder it spelled out.
 * @param {string} text
 */
export function plain(text) {
	return text.replace(CONTROLS, spellOut);
}

/**
 * The same, but no more than a cell could show.
 * @param {string} text
 */
export function brief(text) {
	return plain(text.length > LONGEST_BRIEF ? `${text.slice(0, LONGEST_BRIEF)}…` : text);
}

/**
 * A command's output: lines and tabs stay, and a terminal's colours go.
 * @param {string} text
 */
export function output(text) {
	return text.replace(TERMINAL_COLOURS, "").replace(/\r\n?/g, "\n")
		.replace(CONTROLS, (control) => ("\n\t".includes(control) ? control : spellOut(control)));
}

/** @param {number} count */
export function number(count) {
	return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
	return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} count Of the small unit.
 * @param {number} per
 * @param {string} large
 * @param {string} small
 */
function pair(count, per, large, small) {
	const rest = count % per === 0 ? "" : String(count % per).padStart(2, "0") + small;
	return Math.floor(count / per) + large + rest;
}

/**
 * As cnctl writes it: 0.4ms, 250ms, 1.5s, 2m30s, 30d.
 * @param {number} ms
 * @returns {string}
 */
export function duration(ms) {
	if (ms < 0) return `-${duration(-ms)}`;
	if (ms > Number.MAX_SAFE_INTEGER) return `${ms.toExponential(0)}ms`;
	if (ms < 10) return `${Math.round(ms * 100) / 100}ms`;
	if (ms < 999.5) return `${Math.round(ms)}ms`;
	if (ms < 10_000) return `${Math.round(ms / 10) / 100}s`;
	if (ms < 59_950) return `${Math.round(ms / 100) / 10}s`;
	if (ms < 3_599_500) return pair(Math.round(ms / 1000), 60, "m", "s");
	if (ms < 86_370_000) return pair(Math.round(ms / 60_000), 60, "h", "m");
	return pair(Math.round(ms / 3_600_000), 24, "d", "h");
}
