// Wires the parts to the address, the buttons and the clock.

import { go, pick, ROW_FILTERS } from "./address.js";
import { get } from "./api.js";
import { byId, fill, say } from "./dom.js";
import { Feed } from "./feed.js";
import { showFilters, wireFilters } from "./filters.js";
import { refreshJobs, showMore } from "./jobs.js";
import { onKey } from "./keys.js";
import { checkAge, PATIENCE, showLive, showLost } from "./masthead.js";
import { showSheet } from "./sheet.js";
import { tick } from "./time.js";
import { Chart } from "./traffic.js";

/** @typedef {import("./types.js").Info} Info */

const BEAT = 1000;
const CHART_KEYS = [...ROW_FILTERS, "range"];

let feed = new Feed();
let chart = new Chart();
let charted = pick(CHART_KEYS).toString();
let wake = () => {};

function restartFeed() {
	feed.close();
	fill(byId("feed-rows"));
	feed = new Feed();
}

function restartChart() {
	chart.close();
	chart = new Chart();
}

function followAddress() {
	const toChart = pick(CHART_KEYS).toString();
	if (pick(ROW_FILTERS).toString() !== feed.filters.toString()) restartFeed();
	if (toChart !== charted) {
		charted = toChart;
		restartChart();
		showFilters();
		feed.draw();
		wake();
	}
	showSheet();
}

/**
 * Is what was shown no longer there? Retention takes rows a few at a time; a purge, all.
 * @param {Info} info
 * @param {Info} earlier
 */
function isAnotherHistory(info, earlier) {
	return info.epoch !== earlier.epoch || info.history.rows < earlier.history.rows / 2;
}

/** The page is live only for as long as the jobs keep coming. */
async function beat() {
	/** @type {Info | null} */
	let earlier = null;

	for (;;) {
		const rested = new Promise((resolve) => {
			wake = () => resolve(null);
			setTimeout(wake, BEAT);
		});
		const patience = new AbortController();
		const { signal } = patience;
		setTimeout(() => patience.abort(), PATIENCE);
		try {
			/** @type {Info} */
			const info = await get("/info", signal);
			if (earlier && isAnotherHistory(info, earlier)) {
				restartFeed();
				restartChart();
				go({ job: null, seq: null });
			}
			earlier = info;
			showLive(info, await refreshJobs(signal));
		} catch (error) {
			showLost(error);
		}
		await rested;
	}
}

function wireButtons() {
	byId("job-more").addEventListener("click", () => {
		showMore();
		wake();
	});
	byId("pause").addEventListener("click", () => feed.togglePause());
	byId("older").addEventListener("click", () => feed.pageBack());
	byId("clear").addEventListener("click", async () => (await feed.clear()) && restartFeed());

	// Rows would run out from under the keyboard's focus.
	byId("feed-rows").addEventListener("keyup", ({ key }) => {
		if (key === "Tab" || key.startsWith("Arrow")) feed.pause();
	});

	const sheet = byId("sheet");
	const closeSheet = () => go({ job: null, seq: null });
	byId("sheet-close").addEventListener("click", closeSheet);
	sheet.addEventListener("cancel", closeSheet);
	sheet.addEventListener("pointerdown", ({ target }) => target === sheet && closeSheet());

	for (const button of document.querySelectorAll(".paste button")) {
		button.addEventListener("click", async () => {
			await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
			say(button, "Copied");
		});
	}
}

for (const slot of document.querySelectorAll(".origin")) say(slot, location.origin);
wireButtons();
wireFilters();
addEventListener("keydown", onKey);
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", () => {
	checkAge();
	wake();
});
setInterval(() => {
	checkAge();
	tick();
}, BEAT);
showFilters();
showSheet();
beat();
