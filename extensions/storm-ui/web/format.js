// Numbers as people read them. What was not measured is a dash.

const NONE = "–";
const exact = new Intl.NumberFormat("en");
const precise = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 6,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {(value: number | null | undefined) => string} Format */

/** @type {Format} */
export const count = (value) => (value == null ? NONE : exact.format(value));

/** @type {Format} */
export const brief = (value) => (value == null ? NONE : short.format(value).replace("K", "k"));

/** @type {Format} */
export const rate = (value) => (value == null ? NONE : `${brief(value)}/s`);

/** A gauge may be of any size. @type {Format} */
export const level = (value) => (value == null ? "not finite" : precise.format(value));

/** @type {Format} */
export function bytes(value) {
  if (value == null) return NONE;
  const power = Math.min(Math.floor(Math.log10(Math.max(value / 0.9995, 1)) / 3), 4);
  return `${brief(value / 1e3 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** By the reader's clock, with the date unless it is today. @param {number} seconds Since 1970. */
export function moment(seconds) {
  const date = new Date(seconds * 1e3);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? date.toLocaleTimeString() : date.toLocaleString();
}

/** An event's time, in UTC. @param {number} ms Since 1970. */
export function instant(ms) {
  return new Date(ms).toJSON()?.replace("T", " ").replace("Z", " UTC") ?? `${ms} ms`;
}

/** @type {Format} */
export const ratio = (value) => (value == null ? NONE : value.toFixed(2));

/** @type {Format} */
export const percent = (value) => (value == null ? NONE : `${Math.round(value * 100)}%`);

/** @type {Format} */
export function latency(ms) {
  if (ms == null) return NONE;
  if (ms === 0) return "0";
  if (ms >= 999.5) return `${brief(ms / 1e3)} s`;
  if (ms >= 0.9995) return `${brief(ms)} ms`;
  return ms >= 0.0009995 ? `${brief(ms * 1e3)} µs` : `${brief(ms * 1e6)} ns`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds > 0 && seconds < 0.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return several(Math.round(seconds / 86_400), "day");
}

/** @param {number} number @param {string} noun */
export function several(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} text @param {number} most */
export function clip(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

/**
 * The class that colours a capacity. The runtime calls a bolt a bottleneck from 0.6.
 * @param {number} capacity
 */
export function heat(capacity) {
  if (capacity >= 0.85) return "hot";
  return capacity >= 0.6 ? "warm" : "cool";
}
