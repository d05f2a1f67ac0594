// Turns a chart's description into uPlot's.

/** Outlines around the origin. Shape tells series apart where colour does not. */
const markerShapes = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  "M-.9-.9h1.8v1.8h-1.8z",
  "M0-1.2L1.15.9h-2.3z",
  "M0-1.3L1.3 0L0 1.3L-1.3 0z",
  "M0 1.2L1.15-.9h-2.3z",
  "M-.4-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
  "M-.9-1.15L1.2 0L-.9 1.15z",
];

/** @param {ChartSeries} series */
function lookOf(series) {
  const index = series.index ?? 0;
  return { color: series.color ?? seriesColor(index), shape: markerShapes[index % markerShapes.length] };
}

/**
 * A series' sign in a legend.
 * @param {ChartSeries} series
 */
function swatch(series) {
  const { color, shape } = lookOf(series);
  const { style = "line" } = series;
  return svg("svg", { class: "swatch", viewBox: "-3 -1.5 6 3", "aria-hidden": "true", style: { color } },
    (style === "line" || style === "dashed") &&
      svg("path", { d: "M-3 0h6", stroke: "currentColor", "stroke-width": 0.5, "stroke-dasharray": style === "dashed" && "1.2 .6" }),
    svg("path", { d: style === "bars" ? "M-1.3-1.3h2.6v2.6h-2.6z" : shape, fill: "currentColor" }));
}

/**
 * @param {ChartSpec} spec
 * @param {ChartPoint} point
 */
function fitsAxes({ x, y }, point) {
  return (!x.log || point.x > 0) && (!y.log || point.y == null || point.y > 0);
}

/**
 * @param {HTMLElement} parent
 * @param {ChartSpec} spec with at least one point to draw
 * @param {number} width
 * @param {number} height
 */
function drawPlot(parent, spec, width, height) {
  const series = spec.series.map((one) => ({ ...one, points: one.points.filter((point) => fitsAxes(spec, point)) }));
  const points = series.flatMap((one) => one.points);
  const xRange = axisRange(spec.x, points.map((point) => point.x), false);
  const yRange = axisRange(spec.y, points.flatMap((point) => [point.y, point.low, point.high]).filter((value) => value != null), true);
  const colors = series.map((one) => resolvedColor(lookOf(one).color));
  return new uPlot({
    width,
    height,
    ms: 1,
    padding: [10, 18, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: Boolean(spec.x.time), distr: spec.x.log ? 3 : 1, range: () => xRange },
      y: { distr: spec.y.log ? 3 : 1, range: () => yRange },
    },
    axes: [axisOptions(spec.x, false, !spec.x.time), axisOptions(spec.y, true, !spec.x.time)],
    series: [{}, ...series.map((one, i) => seriesOptions(one, colors[i]))],
    hooks: { draw: [(plot) => series.forEach((one, i) => drawSeries(plot, one, colors[i])), (plot) => drawTags(plot, points)] },
  }, alignedData(series), parent);
}

/**
 * @param {ChartSeries[]} series
 * @returns {uPlot.AlignedData}
 */
function alignedData(series) {
  const xs = [...new Set(series.flatMap((one) => one.points.map((point) => point.x)))].sort((a, b) => a - b);
  return [xs, ...series.map((one) => {
    const ys = new Map(one.points.map((point) => [point.x, point.y]));
    return xs.map((x) => ys.get(x));
  })];
}

/**
 * @param {ChartSeries} series
 * @param {string} color
 * @returns {uPlot.Series}
 */
function seriesOptions({ style }, color) {
  const points = { show: false };
  if (style === "bars") return { points, fill: color, width: 0, paths: uPlot.paths.bars?.({ size: [0.75, 28] }) };
  return { points, paths: () => null };
}

/**
 * uPlot's own lines only run from left to right, and a curve over load may turn back.
 * @param {uPlot} plot
 * @param {ChartSeries} series
 * @param {string} color
 */
function drawSeries(plot, series, color) {
  if (series.style === "bars") return;
  const { ctx, bbox } = plot;
  const { points, style } = series;
  if (style !== "dots") {
    const line = new Path2D();
    points.forEach(({ x, y, apart }, i) => {
      if (y != null) line[apart || points[i - 1]?.y == null ? "moveTo" : "lineTo"](plot.valToPos(x, "x", true), plot.valToPos(y, "y", true));
    });
    ctx.save();
    ctx.clip(new Path2D(`M${bbox.left} 0h${bbox.width}V${ctx.canvas.height}H${bbox.left}z`));
    ctx.strokeStyle = color;
    ctx.lineJoin = "round";
    ctx.lineWidth = (style === "dashed" ? 1.5 : 2) * uPlot.pxRatio;
    ctx.setLineDash(style === "dashed" ? [5 * uPlot.pxRatio, 4 * uPlot.pxRatio] : []);
    ctx.stroke(line);
    ctx.restore();
  }
  drawMarkers(plot, series, color);
}

/**
 * A tag that would cover an earlier one is left to the tooltip.
 * @param {uPlot} plot
 * @param {ChartPoint[]} points
 */
function drawTags(plot, points) {
  const { ctx } = plot;
  const size = 10 * uPlot.pxRatio;
  /** @type {{left: number, top: number, width: number}[]} */
  const written = [];
  ctx.save();
  ctx.font = `${size}px ${getComputedStyle(document.body).fontFamily}`;
  ctx.fillStyle = resolvedColor("var(--muted)");
  ctx.textAlign = "center";
  ctx.textBaseline = "middle";
  for (const { x, y, tag } of points) {
    if (y == null || !tag) continue;
    const at = { left: plot.valToPos(x, "x", true), top: plot.valToPos(y, "y", true) - 1.1 * size, width: ctx.measureText(tag).width };
    if (written.some(({ left, top, width }) => Math.abs(left - at.left) < (width + at.width) / 2 && Math.abs(top - at.top) < size)) continue;
    written.push(at);
    ctx.fillText(tag, at.left, at.top);
  }
  ctx.restore();
}

/**
 * A crowded line marks only the points that it would not show: those between two gaps.
 * @param {uPlot} plot
 * @param {ChartSeries} series
 * @param {string} color
 */
function drawMarkers(plot, series, color) {
  const { ctx } = plot;
  const { points } = series;
  const dots = series.style === "dots";
  const crowded = points.filter(({ y }) => y != null).length > 24;
  const size = (crowded ? 2.6 : 3.4) * uPlot.pxRatio;
  const shape = new Path2D(lookOf(series).shape);
  ctx.save();
  ctx.fillStyle = ctx.strokeStyle = color;
  ctx.lineWidth = uPlot.pxRatio;
  ctx.globalAlpha = dots && crowded ? 0.7 : 1;
  ctx.setLineDash([]);
  points.forEach(({ x, y, low, high }, i) => {
    if (y == null || (crowded && !dots && (points[i - 1]?.y != null || points[i + 1]?.y != null))) return;
    const left = plot.valToPos(x, "x", true);
    if (low != null && high != null) {
      const [bottom, top] = [low, high].map((value) => plot.valToPos(Math.max(value, plot.scales.y.min ?? value), "y", true));
      ctx.stroke(new Path2D(`M${left - size} ${top}h${2 * size}M${left} ${top}V${bottom}M${left - size} ${bottom}h${2 * size}`));
    }
    const marker = new Path2D();
    marker.addPath(shape, new DOMMatrix([size, 0, 0, size, left, plot.valToPos(y, "y", true)]));
    ctx.fill(marker);
  });
  ctx.restore();
}
