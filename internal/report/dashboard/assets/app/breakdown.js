// Where the time of a request, a conversation or a window went.

const sourceMeanings = {
  engine: "The engine reported it.",
  measured: "streamgauge timed it.",
  estimated: "streamgauge worked it out from other figures, or from what ran beside it.",
};

/**
 * @param {SpentTime[]} breakdown
 * @param {string} about
 */
function breakdownCard(breakdown, about) {
  const total = breakdown.reduce((sum, { ms }) => sum + ms, 0);
  const largest = Math.max(...breakdown.map(({ ms }) => ms));
  return breakdown.length > 0 && card({ id: "breakdown", title: "Where the time went", about },
    dataTable({
      label: "Parts of the time",
      rows: breakdown,
      rowAttributes: ({ part }) => ({ key: part }),
      columns: [
        { title: "Part", cell: ({ text, ms }) => (ms === largest ? h("b", null, text) : text) },
        { title: "Time", numeric: true, cell: ({ ms }) => millis(ms) },
        { title: "Share", cell: ({ ms }) => h("span", { class: "part-share" }, h("i", { style: { width: `${(85 * ms) / total}%` } }), percent(ms / total)) },
        { title: "Source", cell: ({ source }) => explained(source, sourceMeanings[source]) },
      ],
    }));
}
