// The newest rows that match, kept up to date through restarts with no gap or repeat.

import { follow, get, getRows, repeat, target } from "./api.js";
import { parseRows } from "./json.js";

/** @typedef {import("./types.js").Row | import("./types.js").Gap} Entry */

export const PAGE = 100;

/** Further behind than this many seqs, the newest page is fetched instead of all between. */
const FAR_BEHIND = 250_000;

export class Tail {
	/** @type {Entry[]} Newest first. */
	entries = [];

	/** The seq up to which all has been seen; -1 before the first page. */
	cursor = -1;

	/** How many entries have come in all. */
	arrived = 0;

	/** Might history hold matches older than the entries? */
	more = false;

	/** Why the sidecar will not give these rows. */
	refusal = "";

	/**
	 * @param {URLSearchParams} filters
	 * @param {AbortSignal} signal Ends it.
	 * @param {() => void} changed
	 */
	constructor(filters, signal, changed) {
		this.filters = filters;
		this.signal = signal;
		this.changed = changed;
		repeat(signal, 500, () => this.connect(), (refusal) => {
			this.refusal = refusal.message;
			changed();
		});
	}

	/** A browser allows a host six connections, so a hidden tab gives its own up. */
	async connect() {
		if (document.hidden && this.cursor >= 0) return;

		const connection = new AbortController();
		const { signal } = connection;
		const hangUp = () => connection.abort();
		this.signal.addEventListener("abort", hangUp, { signal });
		document.addEventListener("visibilitychange", hangUp, { signal });
		try {
			const info = await get("/info", signal);
			const afresh = this.cursor < 0 || info.seq - this.cursor > FAR_BEHIND;
			if (afresh) await this.load(info, signal);
			this.refusal = "";
			this.changed();
			if (document.hidden) return;
			await follow(target("/stream", { from: this.cursor }, this.filters), signal,
				(events, seq) => this.take(events, seq));
		} finally {
			hangUp();
		}
	}

	/**
	 * With no filter the feed starts from the ring, which is what Clear empties.
	 * @param {import("./types.js").Info} info
	 * @param {AbortSignal} signal
	 */
	async load(info, signal) {
		/** @type {import("./types.js").Row[]} */
		let rows;
		if (this.filters.toString()) {
			const page = await getRows(target("/history", { limit: PAGE }, this.filters), signal);
			rows = page.items;
			this.more = page.next !== null;
		} else {
			rows = (await getRows("/sightings", signal)).slice(0, PAGE);
			this.more = info.history.rows > rows.length;
		}
		this.arrived += rows.filter((row) => row.seq > this.cursor).length;
		this.entries = rows;
		this.cursor = Math.max(info.seq, rows[0]?.seq ?? 0);
	}

	/**
	 * Only those that could be shown are parsed.
	 * @param {string[]} events
	 * @param {number} seq
	 */
	take(events, seq) {
		const fresh = events.slice(-PAGE).map(parseRows)
			.filter((event) => "name" in event || "gap" in event).reverse();
		this.more ||= this.entries.length + events.length > PAGE;
		this.entries = [...fresh, ...this.entries].slice(0, PAGE);
		this.arrived += events.length;
		this.cursor = seq;
		this.changed();
	}
}
