// The range, ticks and labels of a chart's axes.

/**
 * @param {ChartAxis} axis
 * @param {number[]} values
 * @param {boolean} upright
 * @returns {[number, number]}
 */
function axisRange(axis, values, upright) {
  const usable = values.filter((value) => !axis.log || value > 0);
  const least = usable.reduce((a, b) => Math.min(a, b));
  const most = usable.reduce((a, b) => Math.max(a, b));
  if (axis.log) {
    const room = Math.max((most / least) ** 0.04, most / least < 2 ? 1.5 : 1);
    return [axis.min ?? least / room, axis.max ?? most * room];
  }
  if (upright) return [axis.min ?? Math.min(0, least * 1.1), axis.max ?? (most > 0 ? most * 1.1 : 1)];
  const room = (most - least) * 0.04 || 1;
  return [axis.min ?? (least >= 0 ? Math.max(0, least - room) : least - room), axis.max ?? most + room];
}

/**
 * Round values on a log axis, as many as fit.
 * @param {number} min
 * @param {number} max
 * @param {number} most
 */
function logTicks(min, max, most) {
  const first = Math.floor(Math.log10(min));
  const decades = Array.from({ length: Math.ceil(Math.log10(max)) - first + 1 }, (_, i) => first + i);
  const choices = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((steps) =>
    decades.flatMap((power) => steps.map((step) => Number(`${step}e${power}`))).filter((tick) => tick >= min && tick <= max));
  return choices.find((ticks) => ticks.length <= most) ?? choices[3];
}

/**
 * A round value without the zeros that end its fraction.
 * @param {Unit} unit
 * @param {number} value
 */
function tickLabel(unit, value) {
  return value === 0 ? "0" : unit(value).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1");
}

/**
 * @param {number[]} ticks
 * @param {number} step between them, in milliseconds
 */
function timeLabels(ticks, step) {
  return ticks.map(dateTime).map((text) => (step < 60_000 ? text.slice(11) : step >= 86_400_000 || text.endsWith("00:00:00") ? text.slice(5, 10) : text.slice(11, 16)));
}

/**
 * @param {ChartAxis} axis
 * @param {boolean} upright
 * @param {boolean} titled
 * @returns {uPlot.Axis}
 */
function axisOptions(axis, upright, titled) {
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  const space = upright ? 28 : 64;
  const write = axis.tick ?? ((/** @type {number} */ value) => tickLabel(axis.unit, value));
  /** @type {uPlot.Axis} */
  const options = {
    font,
    space,
    stroke: resolvedColor("var(--muted)"),
    grid: { show: upright || !axis.time, stroke: resolvedColor("var(--grid)"), width: 1 },
    ticks: { show: false },
    gap: 6,
    size: upright ? (_, labels) => 16 + 6.8 * Math.max(3, ...(labels ?? []).map((label) => label?.length ?? 0)) : 26,
    filter: (plot, ticks) => {
      let last = Infinity;
      return ticks.map((tick) => {
        const at = plot.valToPos(tick, upright ? "y" : "x");
        if (Math.abs(at - last) < space / 2) return null;
        last = at;
        return tick;
      });
    },
    values: (_plot, ticks, _axis, _space, step) => (axis.time ? timeLabels(ticks, step) : ticks.map((tick) => (tick == null ? null : write(tick)))),
  };
  if (titled) Object.assign(options, { label: axis.label + (axis.log ? " (log)" : ""), labelFont: font, labelSize: 16 });
  if (axis.integer) options.incrs = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));
  if (axis.log) options.splits = (plot, _, min, max) => logTicks(min, max, (upright ? plot.height : plot.width) / space);
  if (axis.ticks) options.splits = (_plot, _, min, max) => (axis.ticks ?? []).filter((tick) => tick >= min && tick <= max);
  return options;
}
