// The traffic suite: each replay beside the original.

/** @param {NamedCell[]} cells */
function trafficTiles(cells) {
  if (cells.length !== 1) return [];
  const [cell] = cells;
  return [
    ...["time_to_first_output_ms", "decode_tok_s", "e2e_ms"].map((field) => ({
      label: runTerm(field), value: cellFigure(cell, field), note: cellValue(cell, field) !== null && `median of ${cellEvidence(cell, field)}`,
    })),
    { label: term("prefix_cache_hit"), value: figureValue("prefix_cache_hit", cell.prefix_cache_hit_weighted), note: `by tokens, of ${plural(cell.valid, "request")}` },
  ];
}

/**
 * @param {RunAccount} account
 * @param {NamedCell[]} unordered
 */
function trafficSections({ run, flaws }, unordered) {
  const cells = unordered.toSorted((a, b) => a.concurrency - b.concurrency);
  const { original } = run;
  /** @type {{name: string, figures: RunFigures, hit: number | null, requests?: number, cell?: NamedCell}[]} */
  const rows = cells.map((cell) => ({ name: cell.name, figures: cell.figures, hit: cell.prefix_cache_hit_weighted, cell }));
  if (original) rows.unshift({ name: "original", figures: original.figures, hit: original.prefix_cache_hit_weighted, requests: original.requests });
  /** @param {string} field @param {{label?: string, which?: Statistic}} [options] */
  const figure = (field, options) => statisticColumn(rows, (row) => row.figures, field, options);
  const { valid } = stepColumns();
  const series = [{ label: "replay", cells, index: 0 }];
  const load = run.plan.agents ? "Agents" : "Copies";
  return [
    cells.length > 1 && chartRow(tradeoffCard(series, "Throughput against latency"),
      byLoadCard(series, "time_to_first_output_ms", { load, log: true }), byLoadCard(series, "decode_tok_s", { load })),
    runCard(run, "cells", { title: original ? "The replay beside the original" : "The replay", about: "Times and decode are medians of valid requests. The cache hit is by tokens." }, dataTable({
      label: "Traffic",
      rows,
      rowAttributes: (row) => ({ "data-cell": row.name }),
      columns: [
        { title: "Traffic", cell: (row) => row.name },
        { ...valid, cell: (row, i) => (row.cell ? valid.cell(row.cell, i) : whole(row.requests ?? 0)) },
        figure("prompt_tokens", { label: "Mean in", which: "mean" }),
        figure("output_tokens", { label: "Mean out", which: "mean" }),
        { title: term("prefix_cache_hit"), numeric: true, cell: (row) => figureValue("prefix_cache_hit", row.hit) },
        figure("time_to_first_output_ms"),
        figure("time_to_first_output_ms", { label: "Its p95", which: "p95" }),
        figure("decode_tok_s"),
        figure("chunk_gap_ms", { label: "Worst gap", which: "max" }),
        figure("e2e_ms"),
        cells.some((cell) => cell.slo_met !== null) && {
          title: explained(sloMet.label, sloMet.meaning),
          numeric: true,
          cell: ({ cell }) => (cell?.slo_met == null ? dash(cell ? "Not measured." : "The original was not held to the SLO.") : percent(cell.slo_met)),
        },
      ],
    }), reportLines(flaws)),
    intervalsCard(run, cells, ["time_to_first_output_ms", "decode_tok_s", "e2e_ms"]),
  ];
}
