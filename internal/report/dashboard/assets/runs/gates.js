// Checks and gates, and retrieval by size and depth.

/** @param {RunCheck} check */
function isRetrievalStep(check) {
  return check.group === "retrieval" && check.target_tokens !== null && check.depth !== undefined;
}

/** @param {RunAccount} account */
function checksCard({ run, checks: lines }) {
  const rows = (run.checks ?? []).map((check, i) => ({ ...check, ...lines[i] }));
  const title = run.suite === "gates" ? "Gates" : "Checks";
  return rows.length > 0 && runCard(run, "checks", { title }, dataTable({
    label: title,
    rows,
    rowAttributes: (check) => ({ "data-check": check.label }),
    columns: [
      { title: "Name", cell: (check) => check.label },
      { title: "Result", cell: (check) => outcomeWord(check.status) },
      rows.some((check) => check.attempted > 0) && {
        title: explained("Attempts", "Attempts that passed, of all attempts."),
        numeric: true,
        cell: (check) => (check.attempted > 0 ? `${check.valid}/${check.attempted}` : dash("It has no attempts of its own.")),
      },
      rows.some((check) => check.items) && {
        title: explained("Questions", "Distinct questions that passed every time, and the 95% interval of the share that would."),
        numeric: true,
        cell: ({ items }) => (items?.distinct
          ? [`${items.passed}/${items.distinct}`, h("span", { class: "muted" }, ` (${percent(items.low)} to ${percent(items.high)})`)] : dash("No questions were counted.")),
      },
      rows.some((check) => checkDetail(check).some(Boolean)) && { title: "Detail", wrap: true, cell: checkDetail },
    ],
  }));
}

/** @param {RunCheck & ReportLine} check */
function checkDetail(check) {
  const notes = [...new Set((check.attempts ?? []).filter((attempt) => attempt.failure && attempt.note).map(({ item, note }) => (item ? `${item}: ${note}` : note)))];
  const detail = check.text.slice(check.text.indexOf(": ") + 2); // after the status, which has its own column
  return [
    detail !== `${check.valid} of ${check.attempted}` && h("span", { class: check.status === "failed" ? null : "muted" }, detail),
    check.status === "failed" && notes.length > 0 &&
      h("details", null, h("summary", { class: "muted" }, "What failed"), h("ul", { class: "run-lines" }, notes.map((note) => h("li", null, note)))),
  ];
}

/** @param {Run} run */
function retrievalCard(run) {
  const steps = (run.checks ?? []).filter(isRetrievalStep);
  const sizes = [...new Set(steps.map((check) => Number(check.target_tokens)))].sort((a, b) => a - b);
  const depths = [...new Set(steps.map((check) => Number(check.depth)))].sort((a, b) => a - b);
  /** @param {RunCheck | undefined} check */
  const cell = (check) => (check?.pass_rate == null
    ? h("td", null, dash(check?.detail || "Not run."))
    : h("td", { class: check.status === "passed" ? "run-toned good" : "run-toned run-hatched bad" },
      h("span", { tabindex: 0, "data-tip": `${words(check.status)}: ${check.detail}` }, check.status === "passed" ? "✓ " : "✗ ", percent(check.pass_rate)),
      h("small", null, ` ${check.valid}/${check.attempted}`)));
  return steps.length > 0 && runCard(run, "retrieval", { title: "Retrieval by size and depth", about: "The share of questions answered rightly. Depth is how far into the prompt their facts were." },
    h("div", { class: "run-grid" }, h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": "Retrieval by size and depth" }, h("table", { class: "run-heat" },
      h("thead", null, h("tr", null, h("th", { scope: "col" }, "Depth"), sizes.map((size) => h("th", { scope: "col" }, `${plannedSize(size)} tokens`)))),
      h("tbody", null, depths.map((depth) => h("tr", null, h("th", { scope: "row" }, percent(depth)),
        sizes.map((size) => cell(steps.find((check) => check.target_tokens === size && check.depth === depth))))))))));
}
