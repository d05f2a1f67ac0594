// Draws the document that a report carries.

/** @typedef {{runs: {report: DrawnReport}[], compared: {report: DrawnReport} | null}} CarriedDocument */

/**
 * @param {CarriedDocument} content
 * @param {string} version of the streamgauge that wrote it
 */
function reportPage({ runs, compared }, version) {
  /** @param {{report: DrawnReport}} account */
  const inFull = ({ report }) => [reportHead(report), reportBody(report)];
  /** @param {{report: DrawnReport}} account */
  const foldedAway = (account) => h("details", { class: "report-run" },
    h("summary", null, `${account.report.name} in full`), h("div", null, inFull(account)));
  return [
    h("header", { class: "report-bar" },
      h("span", null, h("b", null, "streamgauge"), h("span", { class: "muted" }, " report")), themeButton()),
    compared ? [inFull(compared), runs.map(foldedAway)] : runs.map(inFull),
    h("footer", { class: "muted" },
      `Written by streamgauge ${version}. Times of day are local. This file fetches nothing.`),
  ];
}

addEventListener("DOMContentLoaded", () => {
  const { document: content, version } = JSON.parse(document.getElementById("report-data")?.textContent ?? "");
  document.getElementById("report")?.replaceChildren(...nodesOf(reportPage(content, version)));
  document.title = `${(content.compared ?? content.runs[0])?.report.name} · streamgauge report`;
});
