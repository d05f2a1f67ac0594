// What more load buys, and what it costs.

/** @typedef {{label: string, cells: NamedCell[], index: number, dashed?: boolean}} CellSeries */

/**
 * A line runs through one series' cells from the lightest load to the heaviest, and breaks at one that lacks a figure.
 * @param {CellSeries[]} all
 * @param {Child} title
 */
function tradeoffCard(all, title) {
  const latency = latencyField(all.flatMap((one) => one.cells));
  const mostTagged = 4;
  const series = all.map(({ label, cells, index, dashed }) => {
    const xs = cells.map((cell) => cellValue(cell, latency));
    const points = cells.flatMap((cell, i) => {
      const x = xs[i];
      const tag = all.length <= mostTagged ? cell.load : undefined;
      return x === null ? [] : [{ x, y: cell.throughput_tok_s, tag, apart: xs[i - 1] === null, note: `${cell.load}, ${cellEvidence(cell, "throughput_tok_s")}` }];
    });
    return /** @type {ChartSeries} */ ({ label, index, points, style: dashed ? "dashed" : "line" });
  });
  return card({ title, about: "In order of load. Up and to the left is better." }, chart({
    label: "Throughput against latency",
    x: { ...runFigure(latency), log: true },
    y: runFigure("throughput_tok_s"),
    series,
    empty: "No cell is whole with every attempt valid.",
  }));
}

/**
 * @param {CellSeries[]} all
 * @param {string} field
 * @param {{load?: string, log?: boolean}} [options] load names what is counted, if not clients
 */
function byLoadCard(all, field, { load = "Clients", log } = {}) {
  const cells = all.flatMap((one) => one.cells);
  const rates = cells.some((cell) => cell.rate !== null);
  const { label, unit, needs } = runFigure(field);
  const whiskers = field === "throughput_tok_s" && cells.some((cell) => cell.intervals?.[field]);
  const about = field !== "throughput_tok_s" ? "The median request at each load." : `All requests together${whiskers ? ", with the 95% interval over the repeats" : ""}.`;
  return card({ title: runTerm(field, `${label} by load`), about }, chart({
    label,
    x: { label: rates ? "Requests sent a second" : load, unit: rates ? requestRate : whole, log: true, ticks: [...new Set(cells.map(cellLoad))].sort((a, b) => a - b) },
    y: { label, unit, log },
    series: all.map(({ label: name, cells: own, index, dashed }) => ({
      label: name,
      index,
      style: dashed ? "dashed" : "line",
      points: own.map((cell) => {
        const interval = whiskers ? cell.intervals?.[field] : null;
        return { x: cellLoad(cell), y: cellValue(cell, field), low: interval && Math.max(interval.low, 0), high: interval?.high, note: cellEvidence(cell, field) };
      }),
    })),
    empty: cells.some((cell) => cell.valid > 0) ? `Not observed. ${needs ?? ""}` : "No cell has been measured.",
  }));
}

/**
 * One configuration, with a line for each prompt size and cache state.
 * @param {NamedCell[]} cells
 */
function loadCharts(cells) {
  const caps = new Set(cells.map((cell) => (cell.rate === null ? 0 : cell.concurrency)));
  const groups = Map.groupBy(cells, (cell) => `${cellPrompts(cell)} ${cell.workload} ${caps.size > 1 ? `x${cell.concurrency}` : ""}`.replace(/ +/g, " ").trim());
  const series = [...groups].map(([label, own], index) => ({ label, cells: own, index, dashed: own[0].cache !== "cold" }));
  const loads = new Set(cells.map(cellLoad)).size > 1;
  return chartRow(tradeoffCard(series, "Throughput against latency"), loads && [byLoadCard(series, "throughput_tok_s"), byLoadCard(series, "decode_tok_s")]);
}

/**
 * Several configurations, with a chart for each kind of prompt that two or more were given.
 * As in a ranking, a cell in the wrong cache state has no place among them.
 * @param {NamedCell[]} cells
 */
function rivalCharts(cells) {
  const arms = [...new Set(cells.map((cell) => cell.arm))];
  const ordered = cells.map((cell) => (cell.cache_verified === false ? { ...cell, figures: null, throughput_tok_s: null } : cell))
    .sort((a, b) => a.workload.localeCompare(b.workload) || cellOrder(a, b));
  const cards = [...Map.groupBy(ordered, (cell) => cellPrompts(cell) + (cell.workload && `, ${cell.workload}`))].flatMap(([prompts, own]) => {
    const rivals = Map.groupBy(own, (cell) => cell.arm);
    const series = [...rivals].map(([label, theirs]) => ({ label, cells: theirs, index: arms.indexOf(label) }))
      .filter((one) => one.cells.some((cell) => cell.throughput_tok_s !== null)).sort((a, b) => a.index - b.index);
    return series.length > 1 ? [tradeoffCard(series, `Throughput against latency: ${prompts}`)] : [];
  });
  return cards.length > 0 && h("div", { class: "grid run-pairs" }, cards);
}
