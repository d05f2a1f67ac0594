// Draws any report. What a run or a comparison shows is decided in Go.

/** @typedef {(side: ComparedSide, isBaseline: boolean) => Child} SideActions */

/**
 * @param {DrawnReport} report
 * @param {Child} [actions]
 */
function reportHead({ title, badges = [], about = [], started_at: started }, actions) {
  const parts = started ? [...about, `started ${dateTime(started)}`] : about;
  const status = h("span", { class: "run-status" }, badges.map((value) => [" ", reportValue(value)]));
  return pageHead([h("bdi", { class: "name" }, title), badges.length > 0 && status], {
    about: parts.length > 0 && parts.map((part, i) => [i > 0 && " · ", givenName(part)]),
    actions,
  });
}

/**
 * @param {DrawnReport} report
 * @param {SideActions} [sideActions]
 * @returns {Child}
 */
function reportBody({ sections }, sideActions) {
  return neighbours(sections, (section) => section.layout).map((row) => {
    const drawn = row.map((section) => reportSection(section, sideActions));
    return row[0].layout ? h("div", { class: `run-${row[0].layout}` }, drawn) : drawn;
  });
}

/**
 * Splits a list wherever the key changes.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => unknown} keyOf
 */
function neighbours(items, keyOf) {
  /** @type {T[][]} */
  const groups = [];
  items.forEach((item, i) => {
    if (i === 0 || keyOf(item) !== keyOf(items[i - 1])) groups.push([]);
    groups[groups.length - 1].push(item);
  });
  return groups;
}

/**
 * @param {ReportSection} section
 * @param {SideActions} [sideActions]
 * @returns {Child}
 */
function reportSection(section, sideActions) {
  if (section.verdict) return verdictCard(section, section.verdict, sideActions);
  if (!section.title) return bareSection(section);
  const { id = "", title, subject, meaning, about, tables = [], grids = [], notes = [] } = section;
  const head = {
    id: section.id,
    title: [meaning ? explained(title, meaning) : title, subject && [": ", givenName(subject)]],
    about,
    actions: grids.length > 1 && gridSwitch(id, grids),
  };
  return card(head,
    section.facts && h("div", { class: "run-setup" }, facts(section.facts.map(({ label, text }) => [label, text]))),
    tables.map((table) => reportTable(table, title)),
    grids.map((grid, i) =>
      h("div", { class: `run-grid run-grid-${i}` }, grid.tables.map((table) => gridTable(table, grid.label)))),
    section.chart && reportChart(section.chart),
    reportLines(section.lines ?? []),
    notes.map(({ text, tone }) => h("p", { class: `run-note ${tone}` }, prose(text))),
    section.commands?.map(({ label, text }) => [h("p", { class: "muted" }, label), codeBlock(text)]),
    section.plan && folded("The plan, with every setting", codeBlock(JSON.stringify(section.plan, null, 2))));
}

/**
 * What stands outside any card.
 * @param {ReportSection} section
 */
function bareSection({ notes = [], progress, tiles: all }) {
  return [
    notes.map(({ text, tone }) => h("div", { class: `notice ${tone}` }, sentence(text))),
    progress && h("section", { class: "card run-progress", key: "progress" },
      h("p", null, h("b", null, progress.step), h("span", { class: "muted" }, progress.text)),
      h("progress", {
        "aria-label": "Requests done", max: progress.total || null, value: progress.total ? progress.done : null,
      })),
    all && tiles(all.map(({ label, meaning, value, note }) =>
      ({ label: explained(label, meaning), value: reportValue(value), note }))),
  ];
}

/**
 * @param {ReportSection} section
 * @param {Verdict} verdict
 * @param {SideActions} [sideActions]
 */
function verdictCard({ id, lines = [] }, { word, tone, reason, baseline, candidate }, sideActions) {
  /** @param {ComparedSide} side */
  const when = ({ requests, started_at: started, ended_at: ended }) => {
    if (requests === null) return started && `started ${dateTime(started)}`;
    return `${plural(requests, "request")} from ${dateTime(started ?? 0)} to ${dateTime(ended ?? 0)}`;
  };
  /** @param {string} role @param {ComparedSide} side */
  const describe = (role, side) => h("div", null,
    h("dt", null, role),
    h("dd", null,
      h("b", null, givenName(side.name)),
      h("div", { class: "muted" }, when(side)),
      sideActions?.(side, side === baseline) ?? h("div", { class: "muted mono" }, side.run_ids?.join(", "))));
  return h("section", { class: `card run-verdict ${tone}`, id, key: id },
    h("div", null, h("h2", null, word), h("p", null, sentence(reason)), reportLines(lines)),
    h("dl", null, describe("Baseline", baseline), describe("Candidate", candidate)));
}

/** @param {ReportLine[]} lines */
function reportLines(lines) {
  return lines.length > 0 && h("ul", { class: "run-lines" }, lines.map(({ label, text, tone }) =>
    h("li", { class: tone || null }, label && [h("b", null, givenName(label)), ": "], prose(text))));
}

/**
 * @param {string} title
 * @param {Child} content
 */
function folded(title, content) {
  return h("details", null, h("summary", { class: "muted" }, title), content);
}

/** @param {ReportChart} described */
function reportChart({ x, y, series = [], ...rest }) {
  /** @param {ReportAxis} axis */
  const axisOf = (axis) => ({ ...axis, unit: units[axis.unit], tick: axis.tick && units[axis.tick] });
  return chart({
    ...rest,
    x: axisOf(x),
    y: axisOf(y),
    series: series.map(({ dashed, points = [], ...one }) => ({ ...one, points, style: dashed ? "dashed" : "line" })),
  });
}
