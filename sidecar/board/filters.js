// The filter fields, which only read and write the address.

import { current, go, ROW_FILTERS } from "./address.js";
import { byId, el, fill } from "./dom.js";
import { brief } from "./format.js";
import { stamp } from "./time.js";

/** Those with one value, and a field of the same name. */
const SINGLE = ["service", "name", "run", "since", "until"];

/** @param {string} key */
function field(key) {
	return /** @type {HTMLInputElement} */ (byId(`filter-${key}`));
}

function statusButtons() {
	return [...byId("statuses").querySelectorAll("button")];
}

function chosenStatuses() {
	return current().getAll("status").flatMap((list) => list.split(","));
}

/**
 * @param {string[]} list
 * @param {string} item
 */
function toggled(list, item) {
	return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/**
 * @param {string} key
 * @param {string} value
 */
function buildChip(key, value) {
	const instant = (key === "since" || key === "until") && /^\d{12,}$/.test(value);
	const text = `${key} ${instant ? stamp(Number(value)) : brief(value)}`;
	const chip = el("button", { class: "chip", "aria-label": `Remove the filter ${text}` }, text);
	chip.addEventListener("click", () => go({ [key]: toggled(current().getAll(key), value) }));
	return chip;
}

export function showFilters() {
	const view = current();
	for (const key of SINGLE) field(key).value = view.get(key) ?? "";
	for (const button of statusButtons()) {
		button.setAttribute("aria-pressed", String(chosenStatuses().includes(button.value)));
	}
	fill(byId("chips"), ...[...view].map(([key, value]) =>
		ROW_FILTERS.includes(key) && buildChip(key, value)));
}

export function wireFilters() {
	for (const key of SINGLE) {
		field(key).addEventListener("change", () => go({ [key]: field(key).value }));
	}
	field("attr").addEventListener("change", () => {
		go({ attr: [...new Set([...current().getAll("attr"), field("attr").value])] });
		field("attr").value = "";
	});
	for (const button of statusButtons()) {
		button.addEventListener("click", () =>
			go({ status: toggled(chosenStatuses(), button.value).join(",") }));
	}
	for (const button of byId("ranges").children) {
		button.addEventListener("click", () =>
			go({ range: button.textContent, since: null, until: null }));
	}
	byId("more-filters").addEventListener("click", () => {
		const fields = byId("row-filters");
		fields.hidden = !fields.hidden;
		byId("more-filters").setAttribute("aria-expanded", String(!fields.hidden));
	});
}
