// The feed: live, or paused on a window that can be paged back through history.

import { linkTo, pick, ROW_FILTERS } from "./address.js";
import { getRows, Refusal, request, target } from "./api.js";
import { byId, el, reconcile, say } from "./dom.js";
import { brief, duration, number } from "./format.js";
import { textOf } from "./json.js";
import { badge, label, wordOfRow } from "./marks.js";
import { PAGE, Tail } from "./tail.js";
import { clock, date, stamp } from "./time.js";

/** @typedef {import("./tail.js").Entry} Entry */
/** @typedef {import("./types.js").Row} Row */

/** Paging further back than this lets go of the newest. */
const LONGEST_WINDOW = 500;
const DRAW_INTERVAL = 400;
const MOST_ATTRS = 8;

/** @param {Row} row */
function preview(row) {
	return Object.entries(row.attrs)
		.filter(([key]) => key !== "output" && !/^(crowsnest|expect)\./.test(key))
		.slice(0, MOST_ATTRS).map(([key, value]) => brief(`${key}=${textOf(value)}`)).join("  ");
}

/** @param {Entry} entry */
function buildRow(entry) {
	if (!("name" in entry)) {
		const { from, to } = entry.gap;
		return el("p", "gap", `Seqs ${from} to ${to} left history before they could be shown.`);
	}

	const { received } = entry;
	const word = wordOfRow(entry);
	const day = date(received) === date(Date.now()) ? "" : `${date(received).slice(5)} `;
	return el("a", { class: "row", href: linkTo({ job: null, seq: entry.seq }) },
		el("time", { class: day ? "dated" : null, title: stamp(received) }, day + clock(received)),
		badge(word),
		el("span", "who", el("b", "", brief(entry.name)), " ",
			el("span", "aside", brief(entry.service))),
		el("span", "took", word !== "started" && word !== "missed" && duration(entry.duration)),
		el("span", "notes", label(word, entry.state), el("span", "attrs", preview(entry))));
}

/** @param {Entry} entry */
function seqOf(entry) {
	return "name" in entry ? entry.seq : entry.gap.from;
}

/** One view of the feed. New filters, or a new database, get a new one. */
export class Feed {
	/** @type {{entries: Entry[], more: boolean, before: number, arrived: number} | null} */
	paused = null;

	/** What went wrong with the last thing that was asked for. */
	failure = "";

	paging = false;
	timer = 0;

	constructor() {
		this.life = new AbortController();
		this.filters = pick(ROW_FILTERS);
		this.tail = new Tail(this.filters, this.life.signal, () => this.drawSoon());
		this.draw();
	}

	close() {
		this.life.abort();
	}

	pause() {
		const { entries, more, cursor, arrived } = this.tail;
		const oldest = entries.at(-1);
		this.paused ??= { entries, more, before: oldest ? seqOf(oldest) : cursor + 1, arrived };
		this.draw();
		return this.paused;
	}

	togglePause() {
		if (this.paused) this.paused = null;
		else if (this.tail.cursor >= 0) this.pause();
		this.draw();
	}

	async pageBack() {
		if (this.paging) return;

		const view = this.pause();
		const url = target("/history", { before: view.before, limit: PAGE }, this.filters);
		this.paging = true;
		await this.attempt(async () => {
			/** @type {import("./types.js").Page} */
			const { items, next } = await getRows(url, this.life.signal);
			view.entries = [...view.entries, ...items].slice(-LONGEST_WINDOW);
			view.more = next !== null;
			view.before = next ?? 0;
		});
		this.paging = false;
	}

	/** Empties the ring, and says whether it could. */
	clear() {
		return this.attempt(() => request("/sightings", { method: "DELETE" }));
	}

	/** @param {() => Promise<unknown>} action */
	async attempt(action) {
		try {
			await action();
			this.failure = "";
		} catch (error) {
			this.failure = error instanceof Refusal ? error.message : "The sidecar did not answer";
		}
		this.draw();
		return this.failure === "";
	}

	drawSoon() {
		this.timer ||= setTimeout(() => {
			this.timer = 0;
			this.draw();
		}, DRAW_INTERVAL);
	}

	draw() {
		if (this.life.signal.aborted) return;

		const { tail, paused } = this;
		const { entries, more } = paused ?? tail;
		const version = linkTo({ job: null, seq: null }) + date(Date.now());
		const identify = (/** @type {Entry} */ entry) => ({ key: seqOf(entry), version });
		if (!reconcile(byId("feed-rows"), entries, identify, buildRow)) this.drawSoon();

		const waiting = paused ? tail.arrived - paused.arrived : 0;
		const filtered = this.filters.toString() !== "";
		const resume = waiting ? `Resume · ${number(waiting)} new` : "Resume";
		say(byId("pause"), paused ? resume : "Pause");
		byId("pause").classList.toggle("on", paused !== null);
		byId("clear").hidden = filtered;
		byId("older").hidden = !more;
		say(byId("feed-failure"), this.failure || tail.refusal);
		say(byId("feed-end"), this.ending(entries.length, more, filtered));
	}

	/**
	 * @param {number} count
	 * @param {boolean} more
	 * @param {boolean} filtered
	 */
	ending(count, more, filtered) {
		if (this.tail.cursor < 0) return this.tail.refusal ? "" : "Searching…";
		if (count > 0) return more ? "" : "Nothing older.";
		if (more) return "Cleared. History still has the older sightings.";
		return filtered ? "No sighting matches." : "No sightings.";
	}
}
