// The figures of live traffic, as internal/report/figure.go defines them.

/** @typedef {{n: number, mean: number | null, p50: number | null, p95: number | null, p99: number | null, min: number | null, max: number | null}} Figure */
/** @typedef {"mean" | "p50" | "p95" | "p99" | "min" | "max"} Statistic */

/** @param {FigureName} name */
function definitionOf(name) {
  const figure = reportFigures.find(({ field }) => field === name);
  if (!figure) throw new Error(`no figure is called ${name}`);
  return { ...figure, unit: units[figure.unit] };
}

/**
 * A figure's name, with its definition at hand.
 * @param {FigureName} name
 * @param {string} [label] in place of the usual one
 */
function term(name, label) {
  return explained(label ?? definitionOf(name).label, definitionOf(name).meaning);
}

/**
 * One value of a figure, or a dash.
 * @param {FigureName} name
 * @param {number | null | undefined} value
 * @param {string} [reason] why it would be unknown, if not the usual reason
 * @returns {Child}
 */
function figureValue(name, value, reason) {
  const { unit, needs } = definitionOf(name);
  return value == null ? dash(reason ?? `Not observed. ${needs}`) : unit(value);
}

/**
 * A statistic of a figure with its sample count at hand, or a dash that says why there is none.
 * @param {FigureName} name
 * @param {Figure | null | undefined} figure
 * @param {Statistic} [which]
 * @returns {Child}
 */
function statistic(name, figure, which = "p50") {
  const { unit, needs } = definitionOf(name);
  const value = figure?.[which];
  if (!figure?.n) return dash(`No request that ended well has it. ${needs}`);
  if (value != null) return h("span", { class: "statistic", tabindex: 0, "data-tip": `${which} of ${plural(figure.n, "sample")}` }, unit(value));
  if (which !== "p95" && which !== "p99") return dash(`The ${which} was not recorded.`);
  const least = which === "p95" ? 20 : 100;
  return dash(figure.n < least ? `${which} needs ${least} samples, and there ${figure.n === 1 ? "is" : "are"} ${figure.n}.` : `The ${which} was not recorded.`);
}
