// Configurations in order: overall, and in each cell.

/**
 * @param {string} title
 * @param {RankedWorkload} workload
 */
function inWorkload(title, { name, suite }) {
  return [title, suite === "context" && " in the context suite", name && [" (", givenName(name), ")"]];
}

/** @returns {Column<RankedPlace>[]} */
function placeColumns() {
  return [
    { title: "#", cell: (place) => place.rank },
    { title: "Configuration", cell: (place) => [givenName(place.configuration), " ", place.failed_gates > 0 && badge(`failed ${plural(place.failed_gates, "gate")}`, "bad")] },
  ];
}

/**
 * @param {Ranking} ranking
 * @param {ComparedAccount} compared
 */
function overallSections(ranking, compared) {
  const failing = ranking.configurations.filter((one) => one.failed_gates.length > 0);
  const cards = ranking.workloads.flatMap((workload, i) => (!workload.overall?.length ? [] : [
    card({ id: `overall-${i}`, title: inWorkload(`Overall by ${workload.by === "throughput_tok_s" ? "throughput" : "first output"}`, workload) }, dataTable({
      label: "The overall order",
      rows: workload.overall,
      columns: [
        ...placeColumns(),
        {
          title: explained("Score", "The geometric mean of speed as a share of each cell's fastest."),
          numeric: true,
          cell: ({ score }) => (score === null ? dash("It is ranked in no cell.") : shareBar(score, percent(score))),
        },
        { title: explained("Cells", "The cells in which it is ranked, of those that two or more tried."), numeric: true, cell: (place) => `${place.cells}/${workload.contested_cells}` },
        { title: explained("Wins", "The cells that it leads."), numeric: true, cell: (place) => place.wins },
      ],
    }), reportLines(compared.workloads[i].lead))]));
  return [
    cards.length === 0 ? notice("doubt", "There is no overall order: no cell that two configurations tried can be ranked.") : h("div", { class: "grid run-pairs" }, cards),
    failing.length > 0 && card({ id: "failed-gates", title: "Failed gates", about: "They rank a configuration last, whatever its speed." },
      reportLines(failing.map(({ name, failed_gates }) => ({ label: "", text: `${name}: ${failed_gates.join("; ")}`, tone: "bad" })))),
    ranking.warnings.length > 0 && card({ id: "ranking-warnings", title: "Warnings" }, warningLines(ranking.warnings)),
  ];
}

/**
 * @param {Ranking} ranking
 * @param {ComparedAccount} compared
 */
function rankedCellSections(ranking, compared) {
  /** @param {"throughput_tok_s" | "time_to_first_output_ms" | "decode_tok_s" | "output_tokens"} field @param {string} [label] @returns {Column<RankedEntry>} */
  const figure = (field, label) => ({ title: term(field, label), numeric: true, cell: (entry) => figureValue(field, entry[field]) });
  const cards = ranking.workloads.flatMap((workload, i) => (workload.cells ?? []).map((cell, j) =>
    card({ id: `ranked-${i}-${j}`, title: inWorkload(cell.name, workload) }, dataTable({
      label: `The order in ${cell.name}`,
      rows: cell.entries,
      columns: [
        ...placeColumns(),
        { title: explained("Of best", "Its speed over the fastest's."), numeric: true, cell: (entry) => h("b", null, percent(entry.share)) },
        workload.suite !== "context" && figure("throughput_tok_s", "Total tok/s"),
        figure("time_to_first_output_ms"),
        figure("decode_tok_s", "Decode"),
        figure("output_tokens", "Out"),
        { title: explained("n", "The number of requests that its figures rest on."), numeric: true, cell: (entry) => whole(entry.requests) },
      ],
    }), reportLines(compared.workloads[i].cells[j]))));
  return [
    cards.length > 0 && h("div", { class: "grid run-pairs" }, cards),
    compared.left_out.length > 0 && card({ id: "left-out", title: "Left out of the ranking" }, reportLines(compared.left_out)),
  ];
}
