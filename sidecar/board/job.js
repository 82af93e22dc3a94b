// One job in full: what is expected of it, and a way to each recent result.

import { linkTo } from "./address.js";
import { byId, el, fill, reconcile } from "./dom.js";
import { duration, plain } from "./format.js";
import { notes } from "./jobs.js";
import { badge, describe, tone, wordOfJob } from "./marks.js";
import { facts } from "./sighting.js";
import { relative, stamp } from "./time.js";

/** @typedef {import("./types.js").Job} Job */

/** @param {import("./types.js").Expectation} expect */
function schedule({ every, cron, tz, grace }) {
	const when = [every && `every ${duration(every)}`, cron, cron && tz].filter(Boolean).join(" ");
	return when && `${plain(when)}, ${duration(grace)} grace`;
}

/** @param {import("./types.js").Expectation} expect */
function bounds({ min, max }) {
	return [min && `at least ${duration(min)}`, max && `at most ${duration(max)}`]
		.filter(Boolean).join(", ");
}

/** @param {Job} job */
function drawFacts(job) {
	const { expect, due, missed_since: missed, last_ok: lastOk, usual, muted_until: muted } = job;
	fill(byId("job-facts"),
		el("p", "verdict notes", badge(wordOfJob(job)), ...notes(job)),
		facts("facts", [
			["Last success", lastOk === null ? "none" : relative(lastOk)],
			["Usually takes", usual !== null && duration(usual)],
			["Was due", missed !== null && relative(missed)],
			["Next due", missed === null && due !== null && relative(due)],
			["Expected", expect && schedule(expect)],
			["Should take", expect && bounds(expect)],
			["Muted until", muted !== null && stamp(muted)],
		]));
}

/**
 * Its results and open runs, oldest first.
 * @param {Job} job
 * @param {number} chosen A seq.
 */
function drawResults(job, chosen) {
	const cells = [
		...job.recent.map((result) =>
			({ seq: result.seq, kind: tone(result.health), title: describe(result) })).reverse(),
		...job.open.slice(-5).map(({ seq, start }) =>
			({ seq, kind: tone("running"), title: `running since ${stamp(start)}` })),
	];
	reconcile(byId("job-results"), cells,
		({ seq }) => ({ key: seq, version: seq === chosen }),
		({ seq, kind, title }) =>
			el("a", { href: linkTo({ seq }), title, "aria-current": String(seq === chosen) },
				el("i", kind)));
}

/**
 * @param {Job} job
 * @param {number} chosen The seq of the sighting that is open.
 */
export function drawJob(job, chosen) {
	drawFacts(job);
	drawResults(job, chosen);
}
