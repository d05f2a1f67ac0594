// Writes the values of live traffic and of charts' axes as the command line does (internal/report/number.go).

/** @typedef {(value: number) => string} Unit */

/**
 * Like toFixed, but an exact half goes to the even digit, as in Go.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
  const [, kept, rest] = value.toFixed(digits + 40).match(/^(.*)(\d{40})$/) ?? ["", "", ""];
  return /^50*$/.test(rest) && /[02468]\.?$/.test(kept) ? kept.replace(/\.$/, "") : value.toFixed(digits);
}

/** @type {Unit} */
function millis(ms) {
  const size = Math.abs(ms);
  if (size < 9.95) return `${fixed(ms, 1)}ms`;
  if (size < 999.5) return `${fixed(ms, 0)}ms`;
  return `${fixed(ms / 1000, size < 9995 ? 2 : size < 99950 ? 1 : 0)}s`;
}

/** @type {Unit} */
function decimal(value) {
  return value < 99.95 ? fixed(value, 1) : whole(value);
}

const thousands = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @type {Unit} */
function whole(value) {
  return thousands.format(value);
}

/**
 * Never rounds to none or all, which mean something else.
 * @type {Unit}
 */
function percent(ratio) {
  if (ratio > 0 && ratio < 0.001) return "<0.1%";
  if ((ratio > 0 && ratio < 0.01) || (ratio > 0.99 && ratio < 1)) return `${fixed(Math.min(ratio * 100, 99.9), 1)}%`;
  return `${fixed(ratio * 100, 0)}%`;
}

/** @type {Unit} */
function requestRate(perSecond) {
  return perSecond < 9.995 ? fixed(perSecond, 2) : decimal(perSecond);
}

/**
 * A size as plans give it.
 * @type {Unit}
 */
function plannedSize(tokens) {
  return tokens > 0 && tokens % 1024 === 0 ? `${tokens / 1024}k` : String(tokens);
}

/** @type {Unit} */
function duration(exactSeconds) {
  const seconds = Math.round(exactSeconds);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m${seconds % 60}s` : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

/** The units by the names that Go gives them. */
const units = { millis, decimal, whole, percent, requestRate, plannedSize, duration };

/** @typedef {keyof typeof units} UnitName */

/**
 * @param {number} n
 * @param {string} noun
 */
function plural(n, noun) {
  return n === 1 ? `1 ${noun}` : `${whole(n)} ${noun}s`;
}

/**
 * Enough of an id to find its request.
 * @param {string} id
 */
function shortID(id) {
  return id.slice(0, 8);
}

/**
 * A name of the API, such as client_abort, as words.
 * @param {string} name
 */
function words(name) {
  return name.replaceAll("_", " ");
}

/**
 * Local time, as 2026-03-01 14:30:05.
 * @param {string | number} when
 */
function dateTime(when) {
  const date = new Date(when);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/**
 * The time of day for today, and otherwise the day and minute.
 * @param {string | number} when
 */
function clock(when) {
  const full = dateTime(when);
  return full.startsWith(dateTime(Date.now()).slice(0, 10)) ? full.slice(11) : full.slice(5, 16);
}
