// Why time was lost, what to change, and how to prove it.

/**
 * @param {Explanation} explanation
 * @param {Query} filters that give its window
 */
function findingsCard({ findings, more_findings: more, requests, partial, unseen_text: unseen }, filters) {
  const unfolded = 5;
  /** @param {LostTime[]} some */
  const list = (some) => h("ol", { class: "findings" }, some.map(({ id, text, remedy }) => h("li", { key: id },
    h("p", { class: "finding" }, h("a", { href: hrefOf("/requests", { ...filters, finding: id, sort: "lost" }) }, sentence(text))),
    h("p", { class: "muted" }, prose(remedy)))));
  return card({
    id: "findings",
    title: "Where time was lost",
    about: `In ${partial ? "the newest " : ""}${plural(requests, "request")}, most first.${findings.length > 0 ? " Open one for its requests and its proof." : ""}`,
  },
  findings.length === 0 ? nothing(`${partial ? "In these, no" : "No"} time was lost to failures, cache misses, stalls or waits that streamgauge can see.`) : list(findings.slice(0, unfolded)),
  findings.length > unfolded && h("details", null, h("summary", null, `${whole(findings.length - unfolded)} more`), list(findings.slice(unfolded))),
  more ? h("p", { class: "muted" }, `${plural(more, "finding")} that cost less are left out. A filter shows them.`) : null,
  unseen && h("p", { class: "muted" }, unseen));
}

/** @param {LostTime} finding */
function findingCard(finding) {
  const { text, evidence_text: evidence, remedy, cost, example_id: example } = finding;
  /**
   * @param {string} label
   * @param {Child} content
   */
  const row = (label, content) => [h("dt", null, label), h("dd", null, content)];
  return card({ id: "finding", title: sentence(text) }, h("dl", { class: "advice" },
    row("Evidence", h("p", null, sentence(evidence), " ", h("a", { href: requestHref(example) }, "See the request that lost most"))),
    remedy && row("Change", h("p", null, prose(remedy))),
    cost && row("Cost", h("p", null, cost)),
    remedy && row("Proof", proofOf(finding))));
}

/**
 * @param {LostTime} finding
 * @returns {Child}
 */
function proofOf({ replay, upstream, proof }) {
  if (!replay) {
    return [
      h("p", null, "A replay would not show this, so it takes live traffic. After 15 minutes with the change, it is no longer listed."),
      h("a", { id: "prove", class: "button", href: hrefOf("/", { upstream, since: "15m" }) }, "See the last 15 minutes"),
    ];
  }
  return [
    h("p", null, "Replay this traffic now. Then make the change, restart the engine, and choose Run again. That run offers the comparison."),
    h("a", { id: "prove", class: "button primary", href: hrefOf("/runs/new", { suite: "traffic", upstream, from_upstream: upstream, configuration: "before", ...replay }) }, "Measure before the change"),
    folded("The same on the command line", codeBlock(proof)),
  ];
}

/**
 * @param {Lost[] | undefined} lost
 * @param {(cause: string) => string} hrefOfCause
 * @returns {Child}
 */
function causeBadges(lost, hrefOfCause) {
  return [...new Set(lost?.map(({ cause }) => cause))].map((cause) => [h("a", { class: "badge doubt", href: hrefOfCause(cause) }, causeLabel(cause)), " "]);
}

/** @param {Lost[] | undefined} lost */
function timeLost(lost) {
  if (!lost) return dash("Too much ran beside it to judge it here. Its own page does.");
  const total = lost.reduce((sum, { lost_ms: ms }) => sum + ms, 0);
  return total > 0 && h("b", null, millis(total));
}
