// The side sheet, which shows the address's job, its sighting, and that sighting's run.

import { current } from "./address.js";
import { get, getRows, repeat, target } from "./api.js";
import { byId, el, fill, say } from "./dom.js";
import { brief } from "./format.js";
import { drawJob } from "./job.js";
import { whereabouts } from "./jobs.js";
import { buildSighting } from "./sighting.js";
import { Waterfall } from "./waterfall.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("sheet"));
let life = new AbortController();
/** @type {Waterfall | null} */
let waterfall = null;

/**
 * @param {string} name
 * @param {string} where
 */
function entitle(name, where) {
	say(byId("sheet-name"), brief(name));
	say(byId("sheet-where"), where);
}

/**
 * @param {string} id
 * @param {string} text
 */
function explain(id, text) {
	fill(byId(id), el("p", "aside", text));
}

/** @param {string | undefined} run */
function showRun(run) {
	if (waterfall?.run === run) return;
	waterfall?.close();
	waterfall = run ? new Waterfall(run) : null;
}

/**
 * @param {string} id
 * @param {number} seq
 * @param {AbortSignal} signal
 */
function watchJob(id, seq, signal) {
	repeat(signal, 1000, async () => {
		/** @type {import("./types.js").JobPage} */
		const { items: [job], host } = await get(target("/jobs", { id }), signal);
		if (job) {
			entitle(job.name, whereabouts(job, host));
			drawJob(job, seq);
		} else {
			explain("job-facts", "This job has been forgotten.");
			fill(byId("job-results"));
		}
	}, (refusal) => explain("job-facts", refusal.message));
}

/**
 * @param {number} seq
 * @param {boolean} alone There is no job to give the sheet its title.
 * @param {AbortSignal} signal
 * @returns {Promise<"done">}
 */
async function loadSighting(seq, alone, signal) {
	/** @type {import("./types.js").Page} */
	const { items } = await getRows(target("/history", { before: seq + 1, limit: 1 }), signal);
	const row = items.find((item) => item.seq === seq);

	showRun(row?.run);
	waterfall?.choose(seq);
	if (alone) entitle(row?.name ?? "", brief(row?.service ?? ""));
	if (row) fill(byId("sighting"), ...buildSighting(row));
	else explain("sighting", "This sighting is not in history.");

	// A command says why it failed at the end.
	const captured = dialog.querySelector(".output");
	captured?.scrollTo(0, captured.scrollHeight);
	return "done";
}

function empty() {
	showRun(undefined);
	entitle("", "");
	for (const id of ["job-facts", "job-results", "sighting"]) fill(byId(id));
}

/** Opens, changes or closes the sheet to suit the address. */
export function showSheet() {
	const job = current().get("job");
	const seq = current().get("seq");

	life.abort();
	life = new AbortController();
	if (seq === null) empty();
	if (job === null && seq === null) {
		dialog.close();
		return;
	}
	byId("job").hidden = job === null;

	const { signal } = life;
	if (job !== null) watchJob(job, Number(seq), signal);
	if (seq !== null) {
		repeat(signal, 1000, () => loadSighting(Number(seq), job === null, signal),
			(refusal) => explain("sighting", refusal.message));
	}
	if (!dialog.open) dialog.showModal();
}
