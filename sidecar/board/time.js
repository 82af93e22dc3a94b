// Instants, in the browser's zone.

import { el, say } from "./dom.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @param {number[]} parts */
function padded(...parts) {
	return parts.map((part) => String(part).padStart(2, "0"));
}

/** @param {number} instant */
export function clock(instant) {
	const at = new Date(instant);
	return padded(at.getHours(), at.getMinutes(), at.getSeconds()).join(":");
}

/** @param {number} instant */
export function date(instant) {
	const at = new Date(instant);
	return padded(at.getFullYear(), at.getMonth() + 1, at.getDate()).join("-");
}

/** @param {number} instant A reporter's may lie beyond every calendar. */
export function stamp(instant) {
	return isNaN(new Date(instant).getTime()) ? "?" : `${date(instant)} ${clock(instant)}`;
}

/** @param {number} instant */
function distance(instant) {
	const ms = Math.abs(Date.now() - instant);
	if (ms < 2000) return "now";

	const [length, unit] =
		ms < MINUTE ? [1000, "s"] : ms < HOUR ? [MINUTE, "m"] : ms < 2 * DAY ? [HOUR, "h"] :
		[DAY, "d"];
	const span = Math.floor(ms / length) + unit;
	return instant < Date.now() ? `${span} ago` : `in ${span}`;
}

/**
 * "5m ago" or "in 3h", which `tick` keeps true.
 * @param {number} instant
 */
export function relative(instant) {
	return el("time", { "data-at": instant, title: stamp(instant) }, distance(instant));
}

export function tick() {
	for (const time of document.querySelectorAll("time[data-at]")) {
		say(time, distance(Number(time.getAttribute("data-at"))));
	}
}
