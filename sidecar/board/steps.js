// A run's rows as steps: each opening joined to its result, and set under its parent.

import { textOf } from "./json.js";
import { wordOfRow } from "./marks.js";

/** @typedef {import("./types.js").Row} Row */

/**
 * @typedef {object} Step
 * @property {Row} row The last word on it.
 * @property {Row[]} rows All that tell of it, oldest first.
 * @property {import("./types.js").Word} word
 * @property {number} start
 * @property {number} end
 * @property {number} depth
 * @property {Step} [follows]
 */

/** @param {Row} row */
function jobOf(row) {
	const user = /** @type {Record<string, unknown>} */ (row)["crowsnest.user"];
	return JSON.stringify([row.service, row.name, row.attrs.host, user]);
}

/** @param {Row} row */
function parentOf(row) {
	return textOf(row.attrs["crowsnest.parent"] ?? "");
}

/**
 * @param {Step} step
 * @param {Row} row
 * @param {number} now
 */
function tell(step, row, now) {
	const word = wordOfRow(row);
	const open = word === "started" || word === "overdue";
	step.rows.push(row);
	step.row = row;
	step.word = word === "started" ? "running" : word;
	step.start = row.start;
	step.end = Math.max(row.start, open ? now : row.start + row.duration);
}

/**
 * A result closes the opening of its own job that it names. The sidecar's "overdue" names
 * that as its parent instead. Either may be stored first, when one of them was spooled.
 * @param {Row[]} rows
 * @param {number} now
 */
function join(rows, now) {
	/** @type {Map<string, Step>} */
	const openings = new Map();
	/** @type {Step[]} */
	const steps = [];
	const rank = (/** @type {Row} */ row) => ["lost", "overdue", "started"].indexOf(wordOfRow(row));

	for (const row of [...rows].sort((a, b) => rank(b) - rank(a) || a.seq - b.seq)) {
		const word = wordOfRow(row);
		const named = word === "overdue" ? parentOf(row) : row.after;
		let step = word === "started" ? undefined : openings.get(jobOf(row) + named);
		if (!step || !["running", "overdue", "lost"].includes(step.word)) {
			step = { row, rows: [], word, start: 0, end: 0, depth: 0 };
			steps.push(step);
		}
		if (word === "started") openings.set(jobOf(row) + row.id, step);
		tell(step, row, now);
	}
	return steps;
}

/**
 * In the order of a waterfall: by start, each followed by those within it.
 * @param {Row[]} rows
 * @param {number} now
 */
export function stepsOf(rows, now) {
	const steps = join(rows, now)
		.sort((a, b) => a.start - b.start || a.rows[0].seq - b.rows[0].seq);
	const named = new Map(steps.flatMap((step) => step.rows.map((row) => [row.id, step])));
	const parents = new Map(steps.map((step) => [step, named.get(parentOf(step.rows[0]))]));
	/** @type {Set<Step>} */
	const placed = new Set();

	/**
	 * @param {Step} step
	 * @param {number} depth
	 */
	function place(step, depth) {
		if (placed.has(step)) return;
		placed.add(step);
		step.depth = depth;
		step.follows = named.get(step.rows[0].after ?? "");
		for (const child of steps) if (parents.get(child) === step) place(child, depth + 1);
	}

	// Ids are the reporters', so parents can go in a circle: the second pass takes those.
	for (const step of steps) if (!parents.get(step)) place(step, 0);
	for (const step of steps) place(step, 0);
	return [...placed];
}
