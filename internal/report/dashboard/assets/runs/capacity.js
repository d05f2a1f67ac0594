// The capacity suite: its cells, in charts and in full.

/**
 * A run's cells with their names, by configuration, size, cache state and load.
 * @param {RunAccount} account
 * @returns {NamedCell[]}
 */
function namedCells({ run, cells }) {
  return run.cells.map((cell, i) => {
    const [arm, ...workload] = (cell.configuration ?? "").split("/");
    return { ...cell, ...cells[i], arm, workload: workload.join("/") };
  }).sort((a, b) => a.arm.localeCompare(b.arm) || a.workload.localeCompare(b.workload) || cellOrder(a, b));
}

/** @param {RunCell} a @param {RunCell} b */
function cellOrder(a, b) {
  return a.target_tokens - b.target_tokens || a.cache.localeCompare(b.cache) || cellLoad(a) - cellLoad(b) || a.concurrency - b.concurrency;
}

/** @param {RunCell} cell */
function cellLoad(cell) {
  return cell.rate ?? cell.concurrency;
}

/** @param {RunCell} cell */
function cellPrompts(cell) {
  return `${plannedSize(cell.target_tokens)} ${cell.cache}`;
}

/**
 * A cell's throughput, or its median of any other figure.
 * @param {RunCell} cell
 * @param {string} field
 */
function cellValue(cell, field) {
  return field === "throughput_tok_s" ? cell.throughput_tok_s : cell.figures?.[field]?.p50 ?? null;
}

/**
 * How many samples a cell's figure rests on, or why it has none.
 * @param {RunCell} cell
 * @param {string} field
 */
function cellEvidence(cell, field) {
  if (cellValue(cell, field) === null) {
    const flawed = field === "throughput_tok_s" && !cell.eligible;
    return stepGap(cell) ?? (flawed ? `Throughput needs a whole cell with every attempt valid: ${failuresText(cell) || "this one is unfinished"}.` : `Not observed. ${runFigure(field).needs ?? ""}`);
  }
  const samples = plural(cell.figures?.[field]?.n ?? cell.valid, "sample");
  return cell.cache_verified === false ? `${samples}, not really ${cell.cache}` : samples;
}

/**
 * First output, unless an imported file has only first visible.
 * @param {RunCell[]} cells
 */
function latencyField(cells) {
  return ["time_to_first_output_ms", "ttft_ms"].find((field) => cells.some((cell) => cellValue(cell, field) !== null)) ?? "time_to_first_output_ms";
}

/** @param {NamedCell[]} cells */
function capacityTiles(cells) {
  const sound = cells.filter((cell) => cell.throughput_tok_s !== null && cell.cache_verified !== false);
  // Warm cells are the best case, so cold ones speak for the run where it has any.
  const among = sound.some((cell) => cell.cache === "cold") ? sound.filter((cell) => cell.cache === "cold") : sound;
  /** @type {[string, string, number][]} */
  const extremes = [["throughput_tok_s", "Highest", -1], [latencyField(cells), "Lowest", 1], ["decode_tok_s", "Highest", -1]];
  const best = extremes.flatMap(([field, word, order]) => {
    const [cell] = among.filter((one) => cellValue(one, field) !== null).sort((a, b) => order * (Number(cellValue(a, field)) - Number(cellValue(b, field))));
    const { label, unit, meaning } = runFigure(field);
    return !cell ? [] : [{
      label: explained(among.length > 1 ? `${word} ${among.length < sound.length ? "cold " : ""}${label.toLowerCase()}` : label, meaning),
      value: unit(Number(cellValue(cell, field))),
      note: `${cell.name}, ${cellEvidence(cell, field)}`,
    }];
  });
  const eligible = cells.filter((cell) => cell.eligible).length;
  return cells.length < 2 ? best : [...best, { label: explained("Eligible cells", "Cells that are whole, with every attempt valid."), value: `${eligible} of ${cells.length}` }];
}

/**
 * @param {RunAccount} account
 * @param {NamedCell[]} cells
 */
function capacitySections({ run, flaws }, cells) {
  const arms = Map.groupBy(cells, (cell) => cell.arm);
  return [
    cells.length > 1 && cacheGridCard(run, cells),
    cells.length > 1 && (arms.size > 1 ? rivalCharts(cells) : loadCharts(cells)),
    runCard(run, "cells", { title: cells.length === 1 ? "The cell" : `All ${cells.length} cells`, about: "Times and decode are medians of valid requests." },
      [...arms].map(([arm, rows]) => [
        arm && h("h3", { class: "run-arm" }, givenName(arm)),
        dataTable({ label: `Cells ${arm}`, rows, columns: cellColumns(run, cells), rowAttributes: (cell) => ({ "data-cell": cell.name }) }),
      ]),
      flaws.length > 0 && [h("h3", null, "Cells without a throughput"), reportLines(flaws)]),
    splitsCard(run, cells),
    intervalsCard(run, cells, ["time_to_first_output_ms", "decode_tok_s", "throughput_tok_s"]),
  ];
}

/**
 * A column of a figure that a cell has one of. It is left out where no cell has it, if it is `optional`.
 * @param {NamedCell[]} cells
 * @param {"requests_s" | "mean_in_flight" | "slo_met" | "goodput_requests_s" | "prefix_cache_hit_mean"} field
 * @param {Definition} definition
 * @param {boolean} optional
 * @returns {Column<NamedCell> | false}
 */
function cellColumn(cells, field, { label, unit, meaning, needs }, optional) {
  return (!optional || cells.some((cell) => cell[field] !== null)) && {
    title: explained(label, meaning),
    numeric: true,
    cell: (cell) => (cell[field] === null ? dash(stepGap(cell) ?? `Not observed. ${needs ?? ""}`) : unit(cell[field])),
  };
}

/** @type {Definition} */
const sloMet = { label: "SLO met", unit: percent, meaning: "The share of all attempts that were valid and kept every limit." };

/**
 * @param {Run} run
 * @param {NamedCell[]} cells
 * @returns {(Column<NamedCell> | false)[]}
 */
function cellColumns(run, cells) {
  const optional = runIsForeign(run);
  const { size, actual, valid } = stepColumns();
  /** @param {string} field @param {{label?: string, which?: Statistic}} [options] */
  const figure = (field, options) => statisticColumn(cells, (cell) => cell.figures, field, { ...options, optional });
  return [
    size,
    { title: explained("Cache", "What the prompts were meant to find in the cache."), cell: (cell) => verifiedMark(cell.cache, cell.valid === 0 || cell.cache_verified, "The cache state") },
    { title: explained("Load", "The number of clients, or the rate at which requests were sent."), cell: (cell) => cell.load },
    cells.some((cell) => cell.workload) && { title: explained("Workload", "A kind of reply other than the usual one."), cell: (cell) => cell.workload && givenName(cell.workload) },
    actual, valid,
    cellColumn(cells, "prefix_cache_hit_mean", { ...definitionOf("prefix_cache_hit"), meaning: "The mean of each request's cached tokens over its prompt tokens." }, optional),
    figure("time_to_first_output_ms"),
    figure("time_to_first_output_ms", { label: "Its p95", which: "p95" }),
    figure("ttft_ms"),
    figure("decode_tok_s"),
    figure("chunk_gap_ms", { label: "Worst gap", which: "max" }),
    { title: term("throughput_tok_s"), numeric: true, cell: (cell) => h("b", null, cellFigure(cell, "throughput_tok_s")) },
    cellColumn(cells, "requests_s", { label: "Req/s", unit: requestRate, meaning: "Valid requests a second." }, optional),
    cellColumn(cells, "mean_in_flight", { label: "In flight", unit: decimal, meaning: "The mean number of requests with the engine." }, optional),
    cellColumn(cells, "slo_met", sloMet, true),
    cellColumn(cells, "goodput_requests_s", { label: "Goodput", unit: requestRate, meaning: "Requests a second that kept the SLO." }, true),
  ];
}

/**
 * @param {RunCell} cell
 * @param {string} field
 */
function cellFigure(cell, field) {
  const [value, evidence] = [cellValue(cell, field), cellEvidence(cell, field)];
  return value === null ? dash(evidence) : h("span", { tabindex: 0, "data-tip": evidence }, runFigure(field).unit(value));
}

/**
 * @param {Run} run
 * @param {NamedCell[]} cells
 */
function splitsCard(run, cells) {
  const rows = cells.flatMap((cell) => Object.entries(cell.figures_by_hit ?? {}).map(([observed, figures]) => ({ name: cell.name, observed, figures })));
  return rows.length > 0 && runCard(run, "splits", { title: "Cells whose hits were not as meant", about: "Their requests, split by the hit that was observed." }, dataTable({
    label: "Cells split by observed hit",
    rows,
    columns: [
      { title: "Cell", cell: (row) => row.name },
      { title: "Observed", cell: (row) => row.observed },
      { title: "Requests", numeric: true, cell: (row) => row.figures?.e2e_ms?.n ?? dash("Not recorded.") },
      ...["prefix_cache_hit", "time_to_first_output_ms", "e2e_ms"].map((field) => statisticColumn(rows, (row) => row.figures, field)),
    ],
  }));
}
