// The sidecar's public routes. The board uses no others.

import { parseRows } from "./json.js";

/** @typedef {Record<string, string | number>} Extras */

/** The sidecar answered, and said no. */
export class Refusal extends Error {
	/** @param {{code: string, message: string}} error */
	constructor({ code, message }) {
		super(message);
		this.code = code;
	}
}

/**
 * @param {string} path
 * @param {Extras} extras
 * @param {URLSearchParams} [filters]
 */
export function target(path, extras, filters) {
	const query = new URLSearchParams(filters);
	for (const [key, value] of Object.entries(extras)) query.set(key, String(value));
	return `${path}?${query}`;
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options) {
	const response = await fetch(url, options);
	if (!response.ok) throw new Refusal((await response.json()).error);
	return response;
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function get(url, signal) {
	return (await request(url, { signal })).json();
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function getRows(url, signal) {
	return parseRows(await (await request(url, { signal })).text());
}

/**
 * Hands over a stream's events, unparsed and in batches, until it ends. Unlike an
 * EventSource this reads no faster than it is consumed, so nothing piles up.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(events: string[], seq: number) => void} take `seq` is where to resume.
 */
export async function follow(url, signal, take) {
	const { body } = await request(url, { signal });
	const reader = /** @type {ReadableStream} */ (body)
		.pipeThrough(new TextDecoderStream()).getReader();
	let partial = "";

	for (let piece; !(piece = await reader.read()).done;) {
		const blocks = (partial + piece.value).split("\n\n");
		partial = blocks.pop() ?? "";

		const events = blocks.filter((block) => block.startsWith("id: "));
		if (events.length === 0) continue;
		take(
			events.map((event) => event.slice(event.indexOf("\n") + "\ndata: ".length)),
			parseInt(events[events.length - 1].slice("id: ".length), 10),
		);
	}
}

/**
 * Runs a task again and again, resting between, until the signal or a result of "done". A
 * refusal is passed on; no answer at all is not, because the masthead says that for everyone.
 * @param {AbortSignal} signal
 * @param {number} rest
 * @param {() => Promise<"done" | void>} task
 * @param {(refusal: Refusal) => void} refused
 */
export async function repeat(signal, rest, task, refused) {
	while (!signal.aborted) {
		try {
			if ((await task()) === "done") return;
		} catch (error) {
			if (signal.aborted) return;
			if (error instanceof Refusal) refused(error);
			else console.debug(error);

			// Asking again would not mend it.
			if (error instanceof Refusal && error.code === "bad_request") return;
		}
		await new Promise((resolve) => setTimeout(resolve, rest));
	}
}
