// The context suite: how speed changes as prompts grow.

/** @typedef {{label: string, run: Run}} LabelledRun */

/**
 * One figure against prompt size, with a line for each run and turn. Its first field that any rung has is drawn.
 * @param {LabelledRun[]} all
 * @param {string[]} fields
 * @param {("cold" | "cached")[]} turns
 * @param {boolean} [log]
 */
function contextCurve(all, fields, turns, log) {
  const rungs = all.flatMap(({ run }) => run.rungs);
  const field = fields.find((one) => rungs.some((rung) => rung.cold?.[one]?.n)) ?? fields[0];
  const { label, unit, needs } = runFigure(field);
  const series = all.flatMap(({ label: name, run }, i) => turns.map((turn, j) => ({
    label: name ? `${name}, ${turn}` : turn,
    index: all.length > 1 ? i : j,
    style: /** @type {"line" | "dashed"} */ (turn === "cold" ? "line" : "dashed"),
    points: run.rungs.toSorted((a, b) => a.target_tokens - b.target_tokens).map((rung) => {
      const figure = rung[turn]?.[field];
      const wrong = rung[`${turn}_verified`] === false ? `, not really ${turn}` : "";
      return { x: rung.actual_tokens ?? rung.target_tokens, y: figure?.p50 ?? null, note: figure?.n ? plural(figure.n, "sample") + wrong : stepGap(rung) ?? "Not observed." };
    }),
  })));
  return card({ title: runTerm(field), about: "The median at each prompt size." }, chart({
    label,
    x: { label: "Prompt tokens", unit: whole, tick: plannedSize, log: true, ticks: sizeTicks(rungs) },
    y: { label, unit, log },
    series: series.filter((one) => one.points.some((point) => point.y !== null)),
    empty: rungs.some((rung) => rung.valid > 0) ? `Not observed. ${needs ?? ""}` : "No size has been measured.",
  }));
}

/**
 * Powers of two, and the sizes themselves where those span too few.
 * @param {RunSize[]} steps
 */
function sizeTicks(steps) {
  const sizes = steps.map((step) => step.actual_tokens ?? step.target_tokens).sort((a, b) => a - b);
  const powers = Array.from({ length: 18 }, (_, i) => 128 << i).filter((size) => size > sizes[0] * 0.9 && size < sizes[sizes.length - 1] * 1.1);
  return powers.length > 1 ? powers : [...new Set(sizes)];
}

/** @param {LabelledRun[]} all */
function contextCurves(all) {
  return chartRow(
    contextCurve(all, ["time_to_first_output_ms", "ttft_ms"], ["cold", "cached"], true),
    contextCurve(all, ["decode_tok_s", "server.decode_tok_s"], ["cold", "cached"]),
    contextCurve(all, ["uncached_prefill_tok_s", "server.prefill_tok_s"], ["cold"]));
}

/** @param {Run} run */
function contextTiles(run) {
  const rung = run.rungs.filter((one) => one.valid > 0).sort((a, b) => a.target_tokens - b.target_tokens).at(-1);
  /** @type {["cold" | "cached", string][]} */
  const shown = [["cold", "time_to_first_output_ms"], ["cached", "time_to_first_output_ms"], ["cold", rung?.cold?.decode_tok_s?.n ? "decode_tok_s" : "server.decode_tok_s"]];
  return shown.flatMap(([turn, field]) => {
    const figure = rung?.[turn]?.[field];
    return !rung || figure?.p50 == null ? [] : [{
      label: runTerm(field, `${runFigure(field).label}, ${turn}`),
      value: verifiedMark(runFigure(field).unit(figure.p50), rung[`${turn}_verified`], "The cache state"),
      note: `at ${whole(rung.actual_tokens ?? rung.target_tokens)} tokens, ${plural(figure.n, "sample")}`,
    }];
  });
}

/** @param {Run} run */
function contextSections(run) {
  return [
    run.rungs.length > 1 && contextCurves([{ label: "", run }]),
    turnCard(run, "cold", { title: "New prompts", about: "Medians of prompts that the engine had not seen. Valid counts their follow-ups too." },
      ["time_to_first_output_ms", "ttft_ms", "uncached_prefill_tok_s", "decode_tok_s"]),
    turnCard(run, "cached", { title: "The turn after", about: "Medians of the follow-up to each." },
      ["time_to_first_output_ms", "cached_tokens", "uncached_tokens", "decode_tok_s"]),
    intervalsCard(run, run.rungs.map((rung) => ({ name: plannedSize(rung.target_tokens), intervals: rung.intervals })),
      ["cold.time_to_first_output_ms", "cold.decode_tok_s", "cached.time_to_first_output_ms"]),
  ];
}

/**
 * @param {Run} run
 * @param {"cold" | "cached"} turn
 * @param {{title: string, about: string}} head
 * @param {string[]} fields
 */
function turnCard(run, turn, head, fields) {
  const { rungs } = run;
  const { size, actual, valid } = stepColumns();
  const foreign = runIsForeign(run);
  if (foreign && turn === "cached" && !rungs.some((rung) => fields.some((field) => rung.cached?.[field]?.n))) return null;
  return runCard(run, turn, head, dataTable({
    label: head.title,
    rows: rungs,
    columns: [
      size,
      { title: explained("Cache", "What the prompts were meant to find in the cache."), cell: (rung) => verifiedMark(turn, rung.valid === 0 || rung[`${turn}_verified`], "The cache state") },
      turn === "cold" && actual,
      turn === "cold" && valid,
      ...fields.map((field) => statisticColumn(rungs, (rung) => rung[turn], field, { optional: foreign })),
      ...["server.prefill_tok_s", "server.decode_tok_s", "unexplained_ms"].map((field) => statisticColumn(rungs, (rung) => rung[turn], field, { optional: true })),
    ],
  }));
}
