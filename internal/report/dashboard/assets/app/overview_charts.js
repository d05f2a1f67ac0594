// The overview's charts: figures over time, and speed against what it depends on.

/** @param {number} ms */
function stepText(ms) {
  const [size, unit] = /** @type {const} */ ([[86_400_000, "day"], [3_600_000, "hour"], [60_000, "minute"]]).find(([size]) => ms % size === 0) ?? [1000, "second"];
  return ms === size ? unit : plural(ms / size, unit);
}

/**
 * The charts begin where the traffic does, so that a young install fills them.
 * @param {Overview} overview
 */
function trendCards({ periods: all, step_ms: step, total }) {
  const fewest = 10;
  const periods = all.slice(Math.max(0, Math.min(all.findIndex(({ requests }) => requests > 0), all.length - fewest)));
  const starts = periods.map((period) => Date.parse(period.started_at));
  /** @type {ChartAxis} */
  const x = { label: "Time", time: true, unit: (when) => dateTime(when).slice(5, step < 60_000 ? 19 : 16), min: starts[0] - step / 2, max: starts[starts.length - 1] + step / 2 };
  /**
   * @param {FigureName} name
   * @param {(period: Summary) => number | null | undefined} read
   * @returns {ChartPoint[]}
   */
  const pointsOf = (name, read) => periods.map((period, i) => ({ x: starts[i], y: read(period) ?? null, note: `n = ${whole(period.figures[name]?.n ?? 0)}` }));
  /**
   * @param {FigureName} name
   * @param {Child} title
   * @param {ChartSeries[]} series
   * @param {Partial<ChartAxis>} [y]
   */
  const trend = (name, title, series, y) => {
    const { label, unit, needs } = definitionOf(name);
    return card({ id: `trend-${name}`, title, actions: h("span", { class: "muted small" }, `n = ${whole(total.figures[name]?.n ?? 0)}`) },
      chart({ label: `${label} over time`, x, y: { label, unit, ...y }, series, height: 160, empty: `No request that ended well has it. ${needs ?? ""}` }));
  };
  /** @param {FigureName} name */
  const percentiles = (name) => {
    const tail = pointsOf(name, ({ figures }) => figures[name]?.p95);
    return trend(name, term(name), [
      { label: "p50", points: pointsOf(name, ({ figures }) => figures[name]?.p50) },
      ...(tail.some(({ y }) => y !== null) ? [{ label: "p95", style: /** @type {const} */ ("dashed"), points: tail }] : []),
    ]);
  };
  return h("div", { class: "thirds", key: "trends" },
    percentiles("time_to_first_output_ms"),
    percentiles("ttft_ms"),
    percentiles("decode_tok_s"),
    trend("prefix_cache_hit", explained("Cache hit", weightedHitMeaning),
      [{ label: "by tokens", points: pointsOf("prefix_cache_hit", (period) => period.prefix_cache_hit_weighted) }], { max: 1, ticks: [0, 0.25, 0.5, 0.75, 1] }),
    percentiles("e2e_ms"),
    card({ id: "trend-requests", title: ["Requests and ", explained("errors", errorsMeaning)], actions: h("span", { class: "muted small" }, `per ${stepText(step)}`) }, chart({
      label: "Requests and errors over time",
      x,
      y: { label: "Requests", unit: whole, integer: true },
      height: 160,
      series: [
        { label: "requests", style: "bars", color: "var(--quiet)", points: periods.map((period, i) => ({ x: starts[i], y: period.requests })) },
        { label: "errors", style: "bars", color: "var(--series-5)", points: periods.map((period, i) => ({ x: starts[i], y: errorsIn(period) })) },
      ],
    })));
}

/**
 * The context and capacity curves, with a dot for each request.
 * @param {Overview} overview
 * @param {Dimension} by
 */
function curveCards({ points }, by) {
  const most = 6;
  const groups = [...Map.groupBy(points, (point) => point[by.name] ?? `no ${by.name}`)].sort(([, a], [, b]) => b.length - a.length);
  // In order of name, so that a colour stays with its group as the counts change.
  const named = groups.slice(0, most).sort(([a], [b]) => a.localeCompare(b));
  if (groups.length > most) named.push([plural(groups.length - most, "other"), groups.slice(most).flatMap(([, members]) => members)]);
  /**
   * @param {"time_to_first_output_ms" | "decode_tok_s"} yName
   * @param {"uncached_tokens" | "prompt_tokens" | "in_flight"} xName
   * @param {string} xLabel
   */
  const curve = (yName, xName, xLabel) => {
    const { label, unit, needs } = definitionOf(yName);
    /** @type {ChartSeries[]} */
    const series = named.map(([name, members], index) => ({
      label: name,
      index,
      style: "dots",
      points: members.flatMap(({ id, [xName]: x, [yName]: y }) => (x === null || y === null ? [] : [{ x, y, note: shortID(id), href: requestHref(id) }])),
    }));
    const drawn = series.reduce((sum, one) => sum + one.points.length, 0);
    return card({
      id: `curve-${xName}`,
      title: [term(yName), " by ", term(xName, xLabel.toLowerCase())],
      about: `n = ${whole(drawn)}, of the newest ${whole(points.length)} that ended well.`,
    }, chart({
      label: `${label} by ${xLabel.toLowerCase()}`,
      x: { label: xLabel, unit: whole, log: xName !== "in_flight", integer: true },
      y: { label, unit, log: yName === "time_to_first_output_ms" },
      series: series.filter((one) => one.points.length > 0),
      empty: `No request has both figures. ${needs} ${definitionOf(xName).needs ?? ""}`,
    }));
  };
  return h("div", { class: "thirds", key: "curves" },
    curve("time_to_first_output_ms", "uncached_tokens", "Uncached tokens"),
    curve("decode_tok_s", "prompt_tokens", "Context tokens"),
    curve("decode_tok_s", "in_flight", "Requests in flight"));
}
