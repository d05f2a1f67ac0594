// Draws a report's tables, and its grids of shaded values.

/**
 * @param {ReportTable} table
 * @param {string} label of its section
 */
function reportTable({ title, row_kind: rowKind, columns, rows }, label) {
  const grouped = rows.some((row) => row.continues);
  return [
    title && h("h3", { class: "run-arm" }, givenName(title)),
    dataTable({
      label: title ?? label,
      rows,
      rowAttributes: (row) => ({
        [`data-${rowKind ?? "row"}`]: row.key,
        class: grouped && (row.continues ? "run-rest" : "run-first"),
      }),
      columns: columns.map((column, i) => ({
        title: column.meaning ? explained(column.title, column.meaning) : column.title,
        numeric: !column.kind,
        wrap: column.kind === "prose",
        cell: ({ values, continues }) => {
          const { share } = values[i];
          const value = reportValue(values[i], column);
          if (continues && i === 0) return h("span", { class: "unseen" }, value);
          return share === undefined ? value : shareBar(share, value);
        },
      })),
    }),
  ];
}

/**
 * @param {ReportValue} value
 * @param {ReportColumn} [column]
 * @returns {Child}
 */
function reportValue(value, column) {
  const { text, aside, tone, mark, tip, details } = value;
  if (value.span) return spanPicture(value.span, tone);
  if (text === "-") return dash(tip ?? "Not observed.");
  if (value.badge) return badge(text, tone);
  if (tip && column?.kind === "words") return explained(text, tip);
  const attributes = { class: tone && `run-toned ${tone}`, tabindex: tip && 0, "data-tip": tip };
  const content = column?.kind === "names" ? givenName(text) : h("bdi", null, text);
  return [
    h(value.strong ? "b" : "span", attributes, content),
    mark && h("span", {
      class: `run-mark ${mark.tone}`, tabindex: 0, role: "img", "aria-label": mark.tip, "data-tip": mark.tip,
    }, mark.sign),
    aside && h("span", { class: "muted" }, ` ${aside}`),
    details && folded(value.details_title ?? "",
      h("ul", { class: "run-lines" }, details.map((detail) => h("li", null, detail)))),
  ];
}

/**
 * @param {number} share
 * @param {Child} value
 */
function shareBar(share, value) {
  const bar = h("i", { style: { "--share": `${100 * Math.min(share, 1)}%` } });
  return h("span", { class: "run-share" }, bar, h("span", null, value));
}

/**
 * @param {ReportSpan} span
 * @param {string} [tone]
 */
function spanPicture({ at, low, high, band }, tone = "") {
  /** @param {number} place */
  const x = (place) => 100 + 94 * place;
  return svg("svg", { class: `run-forest ${tone}`, viewBox: "0 0 200 16", "aria-hidden": "true" },
    svg("path", { class: "run-band", d: `M${x(-band)} -9V25H${x(band)}V-9z` }),
    low !== null && high !== null && svg("path", { class: "run-range", d: `M${x(low)} 8H${x(high)}` }),
    at !== null && svg("circle", { cx: x(at), cy: 8, r: 3.5 }));
}

/**
 * The reader's choice of grid is held by the radio buttons alone, which CSS follows.
 * @param {string} name
 * @param {ReportGrid[]} grids
 */
function gridSwitch(name, grids) {
  return h("div", { class: "run-switch", role: "radiogroup", "aria-label": "The grid's figure" },
    grids.map(({ label, meaning, chosen }, i) => h("label", { "data-tip": meaning },
      h("input", { type: "radio", class: "unseen", name, value: i, checked: chosen }), label)));
}

/**
 * @param {ReportTable} table whose first column names the rows
 * @param {string} label
 */
function gridTable({ columns: [corner, ...columns], rows }, label) {
  const titles = columns.map(({ title }) => h("th", { scope: "col" }, title));
  const groups = neighbours(columns, (column) => column.group).map((own) =>
    h("th", { colspan: own.length, scope: "colgroup", class: "run-group" }, own[0].group));
  const grouped = columns.some((column) => column.group);
  const first = h("th", { rowspan: grouped && 2, scope: "col" }, givenName(corner.title));
  return h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": `${label}: ${corner.title}` },
    h("table", { class: "run-heat" },
      h("thead", null, h("tr", null, first, grouped ? groups : titles), grouped && h("tr", null, titles)),
      h("tbody", null, rows.map(({ values: [name, ...values] }) =>
        h("tr", null, h("th", { scope: "row" }, givenName(name.text)), values.map(gridCell))))));
}

/** @param {ReportValue} value */
function gridCell(value) {
  const { text, tone, mark, share } = value;
  if (text === "") return h("td", { class: "run-absent" }, h("span", { class: "unseen" }, "Not run"));
  const classes = [tone && `run-toned ${tone}`, (tone === "bad" || mark?.tone === "bad") && "run-hatched"];
  return h("td", {
    class: classes.filter(Boolean).join(" "),
    style: share !== undefined && { "--heat": `${Math.round(5 + 45 * share ** 1.5)}%` },
  }, reportValue(value));
}
