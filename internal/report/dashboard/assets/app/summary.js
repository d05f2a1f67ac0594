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
 * @param {Summary} summary
 * @returns {Child}
 */
function weightedHit({ prefix_cache_hit_weighted: hit, figures }) {
  if (hit === null) return statistic("prefix_cache_hit", null);
  return h("span", { class: "statistic", tabindex: 0, "data-tip": `Weighted by tokens, of ${plural(figures.prefix_cache_hit?.n ?? 0, "sample")}` }, percent(hit));
}

/**
 * @param {Summary} summary
 * @param {FigureName} name
 */
function medianTile({ figures }, name) {
  const figure = figures[name];
  return {
    id: name,
    label: [term(name), " p50"],
    value: statistic(name, figure),
    note: ["p95 ", statistic(name, figure, "p95"), ` · n = ${whole(figure?.n ?? 0)}`],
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
