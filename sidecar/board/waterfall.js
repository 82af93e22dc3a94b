// A run as a waterfall, which grows while the run does.

import { linkTo, linkToFilter } from "./address.js";
import { getRows, repeat, target } from "./api.js";
import { byId, el, fill, reconcile, say } from "./dom.js";
import { brief, counted, duration } from "./format.js";
import { icon, tone } from "./marks.js";
import { stepsOf } from "./steps.js";

/** @typedef {import("./steps.js").Step} Step */
/** @typedef {import("./types.js").Row} Row */

const MOST_ROWS = 500;
const DEEPEST_INDENT = 6;

/**
 * Where a step lies, as fractions of the run, and how far up is the step that it follows.
 * @param {Step} step
 * @param {Step[]} steps
 * @param {(instant: number) => number} scale
 */
function geometry(step, steps, scale) {
	const { follows } = step;
	return {
		"--depth": Math.min(step.depth, DEEPEST_INDENT),
		"--start": scale(step.start),
		"--end": scale(step.end),
		"--from": scale(Math.min(follows?.end ?? 0, step.start)),
		"--rise": follows ? Math.max(0, steps.indexOf(step) - steps.indexOf(follows)) : 0,
	};
}

/**
 * @param {Step} step
 * @param {ReturnType<geometry>} place
 * @param {boolean} chosen
 */
function buildStep(step, place, chosen) {
	const { row, word, follows } = step;
	const title = [word, row.state !== word && row.state, follows && `after ${follows.row.name}`]
		.flatMap((part) => (part ? [brief(part)] : [])).join(", ");
	const href = linkTo({ seq: row.seq });
	return el("a", { class: "row", href, title, "aria-current": String(chosen), ...place },
		el("span", "who", icon(word), el("b", "", brief(row.name)), " ",
			el("span", "aside", brief(row.service))),
		el("span", "track", place["--rise"] > 0 && el("span", "elbow"), el("i", tone(word))),
		el("span", "took", duration(step.end - step.start)));
}

export class Waterfall {
	/** @type {Row[]} Newest first. */
	rows = [];

	cut = false;

	/** The seq of the sighting that is open. */
	chosen = 0;

	/** @param {string} run */
	constructor(run) {
		this.run = run;
		this.life = new AbortController();
		fill(byId("steps"));
		say(byId("run-name"), brief(run));
		say(byId("run-size"), "Searching history…");
		byId("run").className = "searching";
		repeat(this.life.signal, 1000, () => this.fetch(), (refusal) => {
			say(byId("run-size"), refusal.message);
		});
	}

	close() {
		this.life.abort();
		byId("run").className = "";
	}

	/** Only the first search reads all of history. */
	async fetch() {
		const newest = this.rows[0];
		const query = { run: this.run, limit: MOST_ROWS, since: newest?.received ?? 0 };
		/** @type {import("./types.js").Page} */
		const page = await getRows(target("/history", query), this.life.signal);
		const rows = [...page.items.filter((row) => row.seq > (newest?.seq ?? 0)), ...this.rows];

		this.cut ||= page.next !== null || rows.length > MOST_ROWS;
		this.rows = rows.slice(0, MOST_ROWS);
		this.draw();
	}

	/** @param {number} seq */
	choose(seq) {
		this.chosen = seq;
		if (this.rows.length > 0) this.draw();
	}

	draw() {
		const steps = stepsOf(this.rows, Date.now());
		const start = Math.min(...steps.map((step) => step.start));
		const length = Math.max(...steps.map((step) => step.end)) - start;
		const scale = (/** @type {number} */ instant) => (instant - start) / length || 0;
		const items = steps.map((step) => ({
			step,
			place: geometry(step, steps, scale),
			chosen: step.rows.some((row) => row.seq === this.chosen),
		}));

		byId("run").className = steps.length > 1 ? "found" : "";
		byId("run-name").setAttribute("href", linkToFilter({ run: this.run }));
		const size = `${counted(steps.length, "step")} in ${duration(length)}`;
		say(byId("run-size"), this.cut ? `the last ${size}` : size);
		reconcile(byId("steps"), items,
			({ step, place, chosen }) => ({
				key: step.rows[0].seq,
				version: JSON.stringify([step.row.seq, length, place, chosen]),
			}),
			({ step, place, chosen }) => buildStep(step, place, chosen));
	}
}
