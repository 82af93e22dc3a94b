// Results over time. The sidecar counts them once, and from then on only what is new.

import { current, linkTo, pick, ROW_FILTERS } from "./address.js";
import { get, getRows, repeat, target } from "./api.js";
import { byId, el, fill, say } from "./dom.js";
import { duration, number } from "./format.js";
import { badge, tone } from "./marks.js";
import { clock, date, DAY, HOUR, MINUTE, stamp } from "./time.js";

/** @typedef {import("./types.js").Status} Status */
/** @typedef {import("./types.js").Tally} Tally */
/** @typedef {import("./types.js").Traffic} Traffic */

/** @type {Status[]} From the axis up. */
const STATUSES = ["error", "unknown", "ok"];
const RANGES = new Map([["5m", 5 * MINUTE], ["1h", HOUR], ["24h", DAY], ["7d", 7 * DAY]]);
const MOST_TICKS = 8;
const PITCHES = [1000, 5000, 15_000, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR];

/**
 * The address's range, or else the shortest that reaches back a hundred sightings.
 * @param {AbortSignal} signal
 */
async function chooseRange(signal) {
	const asked = current().get("range") ?? "";
	if (RANGES.has(asked)) return asked;

	/** @type {import("./types.js").Page} */
	const { items } = await getRows(target("/history", { since: "7d" }, pick(ROW_FILTERS)), signal);
	const age = Date.now() - (items.at(-1)?.received ?? Date.now());
	return [...RANGES].find(([, span]) => age < span)?.[0] ?? "7d";
}

/** @param {Tally} tally */
function sum(tally) {
	return tally.ok + tally.error + tally.unknown;
}

/**
 * @param {Tally} tally
 * @param {number} step
 * @param {number} index
 * @param {number} peak
 */
function buildBar(tally, step, index, peak) {
	const counts = STATUSES.map((status) => `${number(tally[status])} ${status}`).join(", ");
	const href = linkTo({ since: tally.at, until: tally.at + step - 1, job: null, seq: null });
	const title = `${stamp(tally.at)}: ${counts}`;
	return el("a", { href, title, tabindex: -1, "--index": index },
		...STATUSES.map((status) => tally[status] > 0 &&
			el("i", { class: tone(status), "--share": tally[status] / peak })));
}

/**
 * Labels at round times of the local day.
 * @param {number} from
 * @param {number} span
 */
function buildAxis(from, span) {
	const least = span / MOST_TICKS;
	const pitch = PITCHES.find((length) => length >= least) ?? Math.ceil(least / DAY) * DAY;
	const offset = new Date(from).getTimezoneOffset() * MINUTE;
	const labels = [];

	for (let at = Math.ceil((from - offset) / pitch) * pitch + offset; at < from + span;) {
		const text = pitch >= DAY ? date(at) : clock(at).slice(0, pitch < MINUTE ? 8 : 5);
		const place = (at - from) / span;
		if (place > 0.04 && place < 0.96) labels.push(el("span", { "--at": place }, text));
		at += pitch;
	}
	return labels;
}

/** @param {Traffic} traffic */
function draw(traffic) {
	const { items, since, until, step } = traffic;
	const first = Math.floor(since / step);
	const steps = Math.max(1, Math.floor(until / step) - first + 1);
	const peak = Math.max(0, ...items.map(sum));
	const bars = byId("bars");

	bars.style.setProperty("--steps", String(steps));
	if (!bars.matches(":active")) {
		fill(bars, ...items.map((tally) => buildBar(tally, step, tally.at / step - first, peak)));
	}
	fill(byId("axis"), ...buildAxis(first * step, steps * step));
	say(byId("peak"), peak ? `Peak ${number(peak)} per ${duration(step)}` : "No results");
	fill(byId("totals"), ...STATUSES.map((status) => {
		const total = items.reduce((count, tally) => count + tally[status], 0);
		return total > 0 && badge(status, `${number(total)} ${status}`);
	}));
}

/**
 * Adds the earlier counts that are still in range to the later ones.
 * @param {Traffic} later
 * @param {Traffic} earlier
 */
function merge(later, earlier) {
	for (const tally of earlier.items.filter(({ at }) => at + later.step > later.since)) {
		const same = later.items.find(({ at }) => at === tally.at);
		if (same) for (const status of STATUSES) same[status] += tally[status];
		else later.items.push(tally);
	}
}

/** @param {string | null} chosen */
function markRange(chosen) {
	for (const button of byId("ranges").children) {
		button.setAttribute("aria-pressed", String(button.textContent === chosen));
	}
}

function blank() {
	for (const id of ["bars", "axis", "peak", "totals"]) fill(byId(id));
}

/** The chart for the present address, kept up to date until it is closed. */
export class Chart {
	/** @type {Traffic | null} */
	shown = null;

	constructor() {
		this.life = new AbortController();
		this.filters = pick(ROW_FILTERS);
		blank();
		markRange(null);
		say(byId("peak"), "Counting…");
		repeat(this.life.signal, 1000, () => this.update(), blank);
	}

	close() {
		this.life.abort();
	}

	async update() {
		const { filters, shown, life: { signal } } = this;
		if (!filters.has("since") && !filters.has("until")) {
			filters.set("since", await chooseRange(signal));
			markRange(filters.get("since"));
		}

		/** @type {Traffic} */
		let traffic = await get(target("/traffic", { from: shown?.seq ?? 0 }, filters), signal);
		if (shown?.step === traffic.step) merge(traffic, shown);
		else if (shown) traffic = await get(target("/traffic", {}, filters), signal);
		this.shown = traffic;
		draw(traffic);
	}
}
