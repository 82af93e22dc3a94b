// The jobs, worst first, under a headline that sums them up.

import { JOB_FILTERS, linkTo, pick } from "./address.js";
import { get, Refusal, target } from "./api.js";
import { byId, el, fill, reconcile, say } from "./dom.js";
import { brief, counted, duration, number } from "./format.js";
import { badge, label, strip, tone, trend, wordOfJob } from "./marks.js";
import { relative } from "./time.js";

/** @typedef {import("./types.js").Job} Job */
/** @typedef {import("./types.js").JobPage} JobPage */
/** @typedef {import("./types.js").Word} Word */

/** How many are listed, at first and after each "Show more". Past that, filter. */
const LENGTHS = [12, 50, 200];

/** @type {Word[]} */
const WORST_FIRST = ["error", "missed", "overdue", "lost", "unknown", "running", "ok"];

let length = 0;

export function showMore() {
	length = (length + 1) % LENGTHS.length;
}

/**
 * Its service, and its host and user where they are not the sidecar's.
 * @param {Job} job
 * @param {string} ownHost
 */
export function whereabouts(job, ownHost) {
	return [job.service, job.host !== ownHost && job.host, job.user]
		.flatMap((part) => (part ? [brief(part)] : [])).join(" · ");
}

/** @param {Job} job */
export function notes(job) {
	const { last, open, running } = job;
	return [
		job.problem && label("error", job.problem),
		last && label(last.health, last.state),
		running > 0 && el("span", "label busy",
			running > 1 ? `${number(running)} running, first started ` : "started ",
			relative(open[0].start)),
		job.failures > 1 && el("span", "aside", `${number(job.failures)} in a row`),
		last?.remark !== last?.state && last?.remark && el("span", "aside", last.remark),
		job.muted && el("span", "label", "muted"),
	];
}

/**
 * @param {Job} job
 * @param {string} ownHost
 */
function buildRow(job, ownHost) {
	const word = wordOfJob(job);
	const ran = job.recent.find(({ health }) => health !== "missed");
	const due = job.missed_since ?? job.due;
	const seq = (job.open.find((run) => run.overdue) ?? job.last ?? job.open[0])?.seq ?? null;
	const alarming = tone(word) === "bad" && !job.muted;

	return el("a", { class: alarming ? "row alarming" : "row", href: linkTo({ job: job.id, seq }) },
		badge(word),
		el("span", "who", el("b", "", brief(job.name)), " ",
			el("span", "aside", whereabouts(job, ownHost))),
		el("span", "notes", ...notes(job)),
		el("span", "ran", ran && relative(ran.ended)),
		el("span", job.missed_since ? "due late" : "due", due !== null && relative(due)),
		strip(job.recent),
		el("span", "took", ran && duration(ran.duration)),
		trend(job.recent));
}

/**
 * @param {JobPage} page
 * @param {number} total
 * @param {number} unknown
 */
function headlineOf({ bad, counts }, total, unknown) {
	if (total === 0) return pick(JOB_FILTERS).toString() ? "No job matches" : "No jobs yet";
	if (bad > 0) return `${counted(bad, "job")} ${bad === 1 ? "needs" : "need"} attention`;
	if (unknown > 0) return `${counted(unknown, "job")} ${unknown === 1 ? "is" : "are"} unknown`;
	if (counts.ok < total) return "Nothing needs attention";
	return total === 1 ? "The one job is ok" : `All ${number(total)} jobs are ok`;
}

/** @param {JobPage} page */
function draw(page) {
	const { items, host } = page;
	const total = Object.values(page.counts).reduce((sum, count) => sum + count);
	const running = items.filter((job) => wordOfJob(job) === "running").length;
	/** @type {Partial<Record<Word, number>>} */
	const counts = { ...page.counts, running, unknown: page.counts.unknown - running };
	const headline = headlineOf(page, total, counts.unknown ?? 0);

	say(byId("headline"), headline);
	fill(byId("census"), ...WORST_FIRST.map((word) => {
		const count = counts[word] ?? 0;
		return count > 0 && badge(word, `${number(count)} ${word}`);
	}));
	reconcile(byId("job-rows"), items,
		(job) => ({ key: job.id, version: linkTo({ job: null, seq: null }) + JSON.stringify(job) }),
		(job) => buildRow(job, host));

	const longest = length === LENGTHS.length - 1;
	const all = items.length === total;
	byId("job-table").hidden = total === 0;
	byId("job-foot").hidden = total <= LENGTHS[0];
	say(byId("job-count"), all ? counted(total, "job") :
		`The worst ${items.length} of ${number(total)}${longest ? "; filter to find others" : ""}`);
	if (all && total > LENGTHS[0]) length = LENGTHS.length - 1;
	say(byId("job-more"), all || longest ? "Show fewer" : "Show more");
	return headline;
}

/**
 * Returns the headline.
 * @param {AbortSignal} signal
 */
export async function refreshJobs(signal) {
	const url = target("/jobs", { worst: LENGTHS[length] }, pick(JOB_FILTERS));
	try {
		return draw(await get(url, signal));
	} catch (error) {
		if (!(error instanceof Refusal) || error.code !== "bad_request") throw error;
		const counts = { ok: 0, error: 0, unknown: 0, missed: 0, overdue: 0, lost: 0 };
		return draw({ items: [], host: "", bad: 0, counts });
	}
}
