// Whether what the page shows is current. When it is not, the style sheet drains all colour.

import { Refusal } from "./api.js";
import { byId, say } from "./dom.js";
import { plain } from "./format.js";
import { stamp } from "./time.js";

/** @typedef {import("./types.js").Info} Info */

/** No answer for this long, as after a suspend, and nothing is current. */
export const PATIENCE = 5000;

let heard = 0;

/**
 * @param {"live" | "lost" | "forbidden"} link
 * @param {string} word
 * @param {string} title
 * @param {string} warning
 */
function show(link, word, title, warning) {
	document.documentElement.dataset.link = link;
	document.title = `${title} · crowsnest`;
	say(byId("link"), word);
	say(byId("warning"), warning);
}

/**
 * @param {Info} info
 * @param {string} headline
 */
export function showLive(info, headline) {
	const { host, trouble } = info.sidecar;
	heard = Date.now();
	document.documentElement.toggleAttribute("data-empty", !info.history.rows && !info.jobs.count);
	say(byId("host"), plain(host));
	show("live", "Live", headline, trouble ? `The sidecar is in trouble: ${trouble}.` : "");
}

/** @param {unknown} [error] */
export function showLost(error) {
	if (error instanceof Refusal && error.code === "forbidden") {
		say(byId("refusal"), error.message);
		show("forbidden", "No access", "No access", "");
		return;
	}

	const cause = error instanceof Refusal ?
		`The sidecar cannot answer: ${error.message}.` : "Lost the sidecar.";
	const age = heard ? ` What you see is from ${stamp(heard)}, and may no longer be true.` : "";
	show("lost", "Reconnecting", "Not connected", cause + age);
}

export function checkAge() {
	const live = document.documentElement.dataset.link === "live";
	if (live && Date.now() - heard > 2 * PATIENCE) showLost();
}
