// The parts that pages are made of.

/** @typedef {"plain" | "good" | "doubt" | "bad" | "accent" | "muted"} Tone */

/**
 * @param {Child} title
 * @param {{about?: Child, actions?: Child}} [more]
 */
function pageHead(title, { about, actions } = {}) {
  return h("header", { class: "page-head" },
    h("div", null, h("h1", null, title), about && h("p", { class: "muted" }, about)),
    actions && h("div", { class: "actions" }, actions));
}

/**
 * @param {{title: Child, about?: Child, actions?: Child, id?: string}} head
 * @param {Children} content
 */
function card({ title, about, actions, id }, ...content) {
  return h("section", { class: "card", id, key: id },
    h("header", null,
      h("div", null, h("h2", null, title), about && h("p", { class: "muted" }, about)),
      actions && h("div", { class: "actions" }, actions)),
    content);
}

/**
 * Cards side by side, where there is room.
 * @param {Children} cards
 */
function cardGrid(...cards) {
  return h("div", { class: "grid" }, cards);
}

/**
 * A row of headline figures.
 * @param {{label: Child, value: Child, note?: Child, id?: string}[]} all
 */
function tiles(all) {
  return h("dl", { class: "tiles" }, all.map(({ label, value, note, id }) =>
    h("div", { id }, h("dt", null, label), h("dd", { class: "value" }, value), h("dd", { class: "muted" }, note))));
}

/**
 * Labels and their values. Rows that are null or false are left out.
 * @param {([Child, Child] | null | false)[]} rows
 */
function facts(rows) {
  return h("dl", { class: "facts" }, rows.map((row) => row && h("div", null, h("dt", null, row[0]), h("dd", null, row[1]))));
}

/**
 * @param {Child} text which must say what the colour says
 * @param {Tone} [tone]
 */
function badge(text, tone = "plain") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {Tone} tone
 * @param {Children} content
 */
function notice(tone, ...content) {
  return h("div", { class: `notice ${tone}` }, content);
}

/**
 * Stands where there is nothing to show.
 * @param {Children} content
 */
function nothing(...content) {
  return h("div", { class: "nothing" }, content);
}

/**
 * A dash for what was not observed, with the reason at hand.
 * @param {string} reason
 */
function dash(reason) {
  return h("span", { class: "dash", tabindex: 0, role: "img", "aria-label": `Unknown. ${reason}`, "data-tip": reason }, "–");
}

/**
 * A command or other text to copy.
 * @param {string} text
 */
function codeBlock(text) {
  return h("pre", { tabindex: 0 }, h("code", null, text));
}

/**
 * A name that someone else chose, which may be long or run right to left.
 * Where it must be cut it loses its middle, since the end often tells it apart.
 * @param {string} name
 */
function givenName(name) {
  const kept = 12;
  const letters = name.length > 2 * kept ? [...letterSegments.segment(name)].map(({ segment }) => segment) : [];
  return h("bdi", { class: "name", title: printable(name) },
    letters.length > 2 * kept ? [h("span", { class: "name-start" }, letters.slice(0, -kept).join("")), letters.slice(-kept).join("")] : name);
}

const letterSegments = new Intl.Segmenter();

/**
 * A sentence that may hold names. One that runs right to left must not draw in the figures after it.
 * @param {string} text
 * @returns {Child}
 */
function sentence(text) {
  const rightToLeft = /([\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc]+(?:[ -][\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+)*)/;
  return text.split(rightToLeft).map((part, i) => (i % 2 ? h("bdi", null, part) : part));
}

/** Backticks make code only of our own commands. Any others may be part of a name, and stay. */
const quotedCommand = /`((?:streamgauge|serve|replay|runs|ollama) [^`]+|--[a-z][^`]*)`/;

/**
 * A sentence of the command line's, whose commands and --flags become code.
 * @param {string} text
 * @returns {Child}
 */
function prose(text) {
  /** @param {string} plain */
  const withFlags = (plain) => plain.split(/(?<=^| )(--[a-z][a-z-]*)/).map((part, i) => (i % 2 ? h("code", { class: "flag" }, part) : sentence(part)));
  return text.split(quotedCommand).map((part, i) => (i % 2 ? h("code", null, part) : withFlags(part)));
}

/**
 * @template Row
 * @typedef {{title: Child, cell: (row: Row, index: number) => Child, numeric?: boolean, wrap?: boolean, sorted?: "ascending" | "descending"}} Column
 */

/**
 * A table that scrolls sideways where it does not fit. Columns that are null or false are left out.
 * @template Row
 * @param {{label: string, columns: (Column<Row> | null | false)[], rows: Row[], rowAttributes?: (row: Row) => Attributes}} table
 */
function dataTable({ label, columns, rows, rowAttributes }) {
  const shown = columns.filter((column) => !!column);
  /** @param {Column<Row>} column */
  const classOf = (column) => (column.numeric ? "numeric" : column.wrap ? "wrap" : null);
  return h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label },
    h("table", { class: "data" },
      h("thead", null, h("tr", null, shown.map((column) => h("th", { scope: "col", class: classOf(column), "aria-sort": column.sorted }, column.title)))),
      h("tbody", null, rows.map((row, i) =>
        h("tr", rowAttributes?.(row), shown.map((column) => h("td", { class: classOf(column) }, column.cell(row, i))))))));
}
