// How a summary of many requests is shown.

/**
 * A client that leaves is no error.
 * @param {Summary} summary
 */
function errorsIn({ requests, outcomes }) {
  return requests - (outcomes.ok ?? 0) - (outcomes.client_abort ?? 0);
}

const errorsMeaning = "Requests that ended in an error or were cut short. A client that leaves is not counted.";
const weightedHitMeaning = "All cached tokens over all prompt tokens, in requests that ended well.";

/**
 * Where all requests failed, no flag would bring the figure back.
 * @param {Summary} summary
 * @param {FigureName} name
 * @param {Statistic} [which]
 */
function statisticOf({ outcomes, figures }, name, which) {
  return outcomes.ok ? statistic(name, figures[name], which) : dash("No request ended well.");
}

/**
 * @param {Summary} summary
 * @returns {Child}
 */
function weightedHit(summary) {
  const { prefix_cache_hit_weighted: hit, figures } = summary;
  if (hit === null) return statisticOf(summary, "prefix_cache_hit");
  return h("span", { class: "statistic", tabindex: 0, "data-tip": `Weighted by tokens, of ${plural(figures.prefix_cache_hit?.n ?? 0, "sample")}` }, percent(hit));
}

/**
 * @param {Summary} summary
 * @param {FigureName} name
 */
function medianTile(summary, name) {
  return {
    id: name,
    label: [term(name), " p50"],
    value: statisticOf(summary, name),
    note: ["p95 ", statisticOf(summary, name, "p95"), ` · n = ${whole(summary.figures[name]?.n ?? 0)}`],
  };
}

/** @param {Summary} summary */
function cacheTile(summary) {
  return {
    id: "prefix_cache_hit",
    label: explained("Cache hit", weightedHitMeaning),
    value: weightedHit(summary),
    note: `by tokens · n = ${whole(summary.figures.prefix_cache_hit?.n ?? 0)}`,
  };
}
