// Cold and warm side by side, shaded by one figure at a time.

/**
 * The reader's choice of figure is held by the radio buttons alone, which CSS follows.
 * @param {Run} run
 * @param {NamedCell[]} cells
 */
function cacheGridCard(run, cells) {
  const rivals = cells.some((cell) => cell.arm !== cells[0].arm);
  const fields = [latencyField(cells), "throughput_tok_s", "decode_tok_s"];
  const choices = h("div", { class: "run-switch", role: "radiogroup", "aria-label": "The grid's figure" }, fields.map((field, i) =>
    h("label", { "data-tip": runFigure(field).meaning },
      h("input", { type: "radio", class: "unseen", name: `grid-${run.run_id}`, value: i, checked: i === (rivals ? 1 : 0) }), runFigure(field).label)));
  const workloads = [...Map.groupBy(cells, (cell) => cell.workload)].sort(([a], [b]) => a.localeCompare(b));
  const title = new Set(cells.map((cell) => cell.cache)).size > 1 ? "Cold and warm" : "By size and load";
  const about = `A stronger shade is faster${rivals ? " within its column" : ""}. Hatched cells were not in the cache state that was meant.`;
  return runCard(run, "grid", { title, about, actions: choices }, fields.map((field, i) =>
    h("div", { class: `run-grid run-grid-${i}` }, workloads.map(([workload, own]) => cacheGrid(own, workload, field, rivals)))));
}

/**
 * @param {NamedCell[]} cells
 * @param {string} workload
 * @param {string} field
 * @param {boolean} rivals puts configurations down the side, in place of sizes
 */
function cacheGrid(cells, workload, field, rivals) {
  /** @param {NamedCell} cell */
  const groupOf = (cell) => (rivals ? cellPrompts(cell) : cell.cache);
  /** @param {NamedCell} cell */
  const columnOf = (cell) => `${groupOf(cell)} ${cell.load}`;
  const ordered = cells.toSorted((a, b) => cellOrder(a, rivals ? b : { ...b, target_tokens: a.target_tokens }));
  const columns = [...Map.groupBy(ordered, columnOf).values()];
  const groups = Map.groupBy(columns, ([first]) => groupOf(first));
  const rows = Map.groupBy(cells, (cell) => (rivals ? cell.arm : plannedSize(cell.target_tokens)));
  const { label } = runFigure(field);
  return h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": `${label} ${workload}` }, h("table", { class: "run-heat" },
    h("thead", null,
      h("tr", null, h("th", { rowspan: 2, scope: "col" }, workload ? ["Workload ", givenName(workload)] : rivals ? "Configuration" : "Size"),
        [...groups].map(([group, own]) => h("th", { colspan: own.length, scope: "colgroup", class: "run-group" }, group))),
      h("tr", null, columns.map(([first]) => h("th", { scope: "col" }, first.load)))),
    h("tbody", null, [...rows].map(([name, own]) => h("tr", null, h("th", { scope: "row" }, givenName(name)), columns.map((column) => {
      const cell = own.find((one) => column.includes(one));
      return cell ? shadedCell(cell, field, rivals ? column : cells) : h("td", { class: "run-absent" }, h("span", { class: "unseen" }, "Not run"));
    }))))));
}

/**
 * @param {NamedCell} cell
 * @param {string} field
 * @param {NamedCell[]} peers that set the scale
 */
function shadedCell(cell, field, peers) {
  const value = cellValue(cell, field);
  if (value === null) return h("td", null, cellFigure(cell, field));
  if (cell.cache_verified === false) return h("td", { class: "run-hatched" }, verifiedMark(cellFigure(cell, field), false, "The cache state"));
  /** @param {number} figure */
  const speedOf = (figure) => Math.log(Math.max(figure, 1e-3)) * (field.endsWith("_ms") ? -1 : 1);
  const speeds = peers.filter((peer) => peer.cache_verified !== false).map((peer) => cellValue(peer, field)).filter((figure) => figure !== null).map(speedOf);
  // The scale spans at least a factor of 1.5, or noise would look like a difference.
  const heat = 1 - (Math.max(...speeds) - speedOf(value)) / Math.max(Math.max(...speeds) - Math.min(...speeds), Math.log(1.5));
  return h("td", { style: { "--heat": `${Math.round(5 + 45 * heat ** 1.5)}%` } }, verifiedMark(cellFigure(cell, field), cell.cache_verified, "The cache state"));
}
