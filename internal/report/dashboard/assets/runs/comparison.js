// A baseline against its candidates.

/** @typedef {(side: ComparedSide) => Child} SideActions */
/** @typedef {(part: string, title: string) => {id: string, title: Child}} CandidateHead names a card about one candidate */

/**
 * A change, as a multiple once a percentage is hard to read.
 * @type {Unit}
 */
function signedChange(change) {
  if (change >= 999) return ">1000x";
  if (change >= 9) return `${fixed(change + 1, 0)}x`;
  if (Math.abs(change) < 0.0005) return "0.0%";
  return `${change > 0 ? "+" : ""}${fixed(change * 100, change >= 0.9995 ? 0 : 1)}%`;
}

/**
 * @param {ComparedAccount} compared
 * @param {Child} [actions]
 */
function comparisonHead({ result: { baseline, candidates = [], ranking } }, actions) {
  if (!baseline) return pageHead(`Ranking of ${plural(ranking?.configurations.length ?? 0, "configuration")}`, { actions });
  const names = candidates.length === 1 ? givenName(candidates[0].name) : plural(candidates.length, "candidate");
  return pageHead([names, h("span", { class: "muted" }, " against "), givenName(baseline.name)], { actions });
}

/**
 * @param {ComparedAccount} compared
 * @param {RunAccount[]} accounts
 * @param {SideActions} [sideActions]
 * @returns {Child}
 */
function comparisonBody(compared, accounts, sideActions) {
  const { baseline, candidates = [], ranking, breaches } = compared.result;
  const sides = baseline ? [baseline, ...candidates] : ranking?.configurations ?? [];
  /** @param {Run} run */
  const nameOf = (run) => sides.find((side) => side.run_ids?.includes(run.run_id))?.name ?? run.run_id;
  /** @param {number} i @returns {CandidateHead} */
  const headOf = (i) => (part, title) => ({ id: `${part}-${i}`, title: candidates.length > 1 ? [title, ": ", givenName(candidates[i].name)] : title });
  const warned = accounts.filter(({ run }) => run.warnings?.length);
  return [
    Boolean(breaches?.length) && notice("bad", h("b", null, "It fails --fail-on: "), breaches?.join("; ")),
    baseline && candidates.map((candidate, i) => verdictCard(baseline, candidate, i, sideActions)),
    ranking && overallSections(ranking, compared),
    baseline && candidates.map((candidate, i) => differenceCards(baseline, candidate, compared.candidates[i], headOf(i))),
    comparedCharts(accounts, nameOf),
    candidates.map((candidate, i) => candidate.cells.length > 0 &&
      card(headOf(i)("speed", "Speed"), speedTable(candidate), h("div", { class: "muted" }, reportLines(compared.candidates[i].speed)))),
    ranking && rankedCellSections(ranking, compared),
    warned.length > 0 && card({ title: "Warnings of the runs", id: "run-warnings" }, warned.map(({ run }) =>
      [accounts.length > 1 && h("h3", null, givenName(nameOf(run)), h("span", { class: "muted" }, ` ${run.suite}`)), warningLines(run.warnings)])),
    comparisonMethodCard(compared),
  ];
}

/**
 * @param {RunAccount[]} accounts
 * @param {(run: Run) => string} nameOf
 */
function comparedCharts(accounts, nameOf) {
  const ladders = accounts.filter(({ run }) => run.rungs.length > 1).map(({ run }) => ({ label: nameOf(run), run }));
  const cells = accounts.flatMap((account) => namedCells(account).map((cell) => ({ ...cell, arm: cell.arm || nameOf(account.run) })));
  return [ladders.length > 1 && contextCurves(ladders), rivalCharts(cells.filter((cell) => cell.cache !== "traffic"))];
}

/**
 * @param {ComparedSide} baseline
 * @param {ComparedCandidate} candidate
 * @param {number} index
 * @param {SideActions} [sideActions]
 */
function verdictCard(baseline, candidate, index, sideActions) {
  /** @param {string} role @param {ComparedSide} side */
  const describe = (role, side) => h("div", null,
    h("dt", null, role),
    h("dd", null, h("b", null, givenName(side.name)), h("div", { class: "muted" },
      side.requests === null ? side.started_at && `started ${dateTime(side.started_at)}`
        : `${plural(side.requests, "request")} from ${dateTime(side.started_at ?? 0)} to ${dateTime(side.ended_at ?? 0)}`),
    sideActions ? sideActions(side) : h("div", { class: "muted mono" }, side.run_ids?.join(", "))));
  const tone = { better: "good", worse: "bad", inconclusive: "doubt" }[candidate.verdict] ?? "";
  return h("section", { class: `card run-verdict ${tone}`, id: `verdict-${index}`, key: `verdict-${index}` },
    h("div", null, h("h2", null, candidate.verdict), h("p", null, candidate.reason), warningLines(candidate.warnings)),
    h("dl", null, describe("Baseline", baseline), describe("Candidate", candidate)));
}

/**
 * @param {ComparedSide} baseline
 * @param {ComparedCandidate} candidate
 * @param {ComparedAccount["candidates"][number]} text
 * @param {CandidateHead} head
 */
function differenceCards(baseline, candidate, text, head) {
  /** @param {string | null} value */
  const given = (value) => (value === null ? dash("This side has none.") : h("bdi", null, value));
  const alike = baseline.requests === null ? "Nothing that the runs record. A label says what an engine cannot." : "The traffic is alike in sizes, cache hits, load, models and clients.";
  return cardGrid(
    card(head("differences", "What differs"), candidate.differences.length === 0 ? h("p", { class: "muted" }, alike) : h("div", { class: "run-differences" }, dataTable({
      label: "What differs",
      rows: candidate.differences,
      columns: [
        { title: "What", wrap: true, cell: ({ kind, name }) => [(kind === "label" || kind === "plan") && h("span", { class: "muted" }, `${kind} `), h("bdi", null, name)] },
        { title: "Baseline", wrap: true, cell: (difference) => given(difference.baseline) },
        { title: "Candidate", wrap: true, cell: (difference) => given(difference.candidate) },
      ],
    }))),
    text.gates.length > 0 && card(head("gates", "Gates and checks"), reportLines(text.gates)),
    text.unmatched.length > 0 && card(head("unmatched", "Not compared"), reportLines(text.unmatched)));
}

/** @param {ComparedCandidate} candidate */
function speedTable(candidate) {
  const rows = candidate.cells.flatMap(({ name, figures }) => figures.map((change, i) => ({ ...change, name, first: i === 0 })));
  /** @param {"baseline" | "candidate"} side @returns {(row: ComparedFigure) => Child} */
  const value = (side) => (row) => (row[side] === null ? dash(`The ${side} did not observe it.`) : runFigure(row.figure).unit(row[side]));
  return rows.length > 0 && dataTable({
    label: "Speed",
    rows,
    rowAttributes: (row) => ({ class: row.first ? "run-first" : "run-rest", "data-change": `${row.name} ${row.figure}` }),
    columns: [
      { title: "Cell", cell: (row) => h("b", { class: row.first ? null : "unseen" }, givenName(row.name)) },
      { title: "Figure", cell: (row) => runTerm(row.figure) },
      { title: "Baseline", numeric: true, cell: value("baseline") },
      { title: "Candidate", numeric: true, cell: value("candidate") },
      { title: "Change", numeric: true, cell: (row) => (row.change === null ? dash("Only one side observed it.") : h("b", null, signedChange(row.change))) },
      { title: "Verdict", cell: changeVerdict },
      { title: h("span", { class: "run-forest-title" }, explained("slower · faster", "The change and its interval, from half as fast to twice as fast. The band is 3% either way.")), cell: forestRow },
      {
        title: "95% interval",
        numeric: true,
        cell: ({ low, high, withheld }) => (low === null || high === null
          ? dash(withheld ? "The sides did not measure the same thing." : "An interval needs three repeats.") : `${signedChange(low)} to ${signedChange(high)}`),
      },
      { title: explained("Repeats", "The samples that the interval rests on."), numeric: true, cell: (row) => row.repeats || dash("The figures are pooled over all requests.") },
    ],
  });
}

/** @param {ComparedFigure} change */
function changeVerdict({ verdict, withheld, confirmed }) {
  if (withheld) return badge("not judged");
  if (verdict === "inconclusive") return h("span", { class: "muted" }, verdict);
  return verdict === "same" || confirmed ? outcomeWord(verdict) : explained(`${verdict}?`, "It could be chance among so many figures, and does not count in the verdict.");
}

/**
 * Faster is to the right, whether the figure is a time or a rate.
 * @param {ComparedFigure} change
 */
function forestRow({ figure, change, low, high, verdict, confirmed }) {
  /** @param {number} ratio */
  const at = (ratio) => 100 + 94 * Math.max(-1, Math.min(1, Math.log2(1 + ratio) * (figure.endsWith("_ms") ? -1 : 1)));
  const tone = !confirmed ? "" : verdict === "better" ? "good" : "bad";
  return svg("svg", { class: `run-forest ${tone}`, viewBox: "0 0 200 16", "aria-hidden": "true" },
    svg("path", { class: "run-band", d: `M${Math.min(at(-0.03), at(0.03))} -9V25H${Math.max(at(-0.03), at(0.03))}V-9z` }),
    low !== null && high !== null && svg("path", { class: "run-range", d: `M${at(low)} 8H${at(high)}` }),
    change !== null && svg("circle", { cx: at(change), cy: 8, r: 3.5 }));
}
