// Draws the document that a report carries.

/**
 * @param {RunDocument} content
 * @param {string} version of the streamgauge that wrote it
 */
function reportPage({ runs, compared }, version) {
  /** @param {RunAccount} account */
  const inFull = (account) => [runHead(account), runBody(account)];
  return [
    h("header", { class: "report-bar" }, h("span", null, h("b", null, "streamgauge"), h("span", { class: "muted" }, " report")), themeButton()),
    !compared ? runs.map(inFull) : [
      comparisonHead(compared),
      comparisonBody(compared, runs),
      runs.map((account) => h("details", { class: "report-run" },
        h("summary", null, `${runTitle(account.run)} ${account.run.run_id} in full`), h("div", null, inFull(account)))),
    ],
    h("footer", { class: "muted" }, `Written by streamgauge ${version}. Times of day are local. This file fetches nothing.`),
  ];
}

addEventListener("DOMContentLoaded", () => {
  const { document: content, version } = JSON.parse(document.getElementById("report-data")?.textContent ?? "");
  document.getElementById("report")?.replaceChildren(...nodesOf(reportPage(content, version)));
  const [subject] = content.compared ? ["Comparison"] : content.runs.map((/** @type {RunAccount} */ { run }) => `${runTitle(run)} ${run.run_id}`);
  document.title = `${subject} · streamgauge report`;
});
