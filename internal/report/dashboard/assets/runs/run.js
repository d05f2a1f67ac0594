// One run, whatever its suite.

/**
 * @param {RunAccount} account
 * @param {Child} [actions]
 */
function runHead({ run }, actions) {
  const { model, upstream, labels } = run.identity;
  const failed = (run.checks ?? []).filter((check) => check.status === "failed").length;
  const about = [
    h("span", { class: "mono" }, run.run_id),
    model && givenName(model),
    upstream && ["on ", givenName(upstream)],
    runIsDated(run) && dateTime(run.started_at),
    runIsDated(run) && run.ended_at && `took ${runLength(Date.parse(run.ended_at) - Date.parse(run.started_at))}`,
    run.imported && "imported",
  ].filter(Boolean);
  const arms = new Set(run.cells.map((cell) => cell.configuration?.split("/")[0])).size;
  const subject = arms > 1 ? plural(arms, "configuration") : labels?.configuration && givenName(labels.configuration);
  return pageHead([runTitle(run), subject && [" of ", subject], " ",
    h("span", { class: "run-status" }, outcomeWord(run.status)), " ", failed > 0 && badge(plural(failed, "failed check"), "bad")],
  { about: about.map((part, i) => [i > 0 && " · ", part]), actions });
}

/** @param {RunHeadline} run */
function runTitle({ suite }) {
  return `${suite.slice(0, 1).toUpperCase()}${suite.slice(1)} run`;
}

/**
 * @param {RunAccount} account
 * @returns {Child}
 */
function runBody(account) {
  const { run, findings } = account;
  const cells = namedCells(account);
  const checks = run.checks ?? [];
  const measured = [...run.cells, ...run.rungs, ...checks].some((step) => step.attempted > 0);
  const gates = [retrievalCard(run), checksCard(account)];
  return [
    run.error && notice("bad", h("b", null, "The run stopped: "), run.error),
    run.status === "interrupted" && notice("doubt", "The run was interrupted, and keeps what it had finished."),
    runProgress(run),
    measured && runTiles(run, cells),
    findings.length > 0 && runCard(run, "findings", { title: "Findings" }, h("ul", { class: "run-lines run-findings" }, findings.map((text) => h("li", null, prose(text))))),
    Boolean(run.warnings?.length) && runCard(run, "warnings", { title: "Warnings" }, warningLines(run.warnings)),
    run.suite === "gates" && gates,
    run.rungs.length > 0 && contextSections(run),
    cells.length > 0 && (run.suite === "traffic" ? trafficSections(account, cells) : capacitySections(account, cells)),
    !measured && checks.length + cells.length + run.rungs.length === 0 && run.status !== "running" && nothing("Nothing was measured."),
    run.suite !== "gates" && gates,
    readingSections(run),
    cardGrid(runSetupCard(account), runMethodCard(run)),
  ];
}

/** @param {Run} run */
function runProgress({ progress, plan }) {
  if (!progress) return null;
  const total = plan.totals?.requests;
  const done = total ? `${whole(progress.requests)} of ${plural(total, "request")}` : plural(progress.requests, "request");
  const left = progress.seconds_left === null ? "" : `, about ${runLength(1000 * Math.max(progress.seconds_left, 1))} left`;
  return h("section", { class: "card run-progress", key: "progress" },
    h("p", null, h("b", null, progress.step), h("span", { class: "muted" }, done + left)),
    h("progress", { "aria-label": "Requests done", max: total, value: total ? progress.requests : null }));
}

/**
 * Picks figures out of the run, and works none out.
 * @param {Run} run
 * @param {NamedCell[]} cells
 */
function runTiles(run, cells) {
  const checks = (run.checks ?? []).filter((check) => check.status === "passed" || check.status === "failed");
  const failed = checks.filter((check) => check.status === "failed").map((check) => check.name);
  const skipped = (run.checks?.length ?? 0) - checks.length;
  /** @param {string} label @param {string} meaning @param {number | null} tokens */
  const context = (label, meaning, tokens) => (tokens === null ? [] : [{ label: explained(label, meaning), value: whole(tokens), note: "tokens" }]);
  const all = [
    ...contextTiles(run),
    ...(run.suite === "traffic" ? trafficTiles(cells) : capacityTiles(cells)),
    ...context("Usable context", "The largest prompt whose needle was found.", run.usable_context_tokens),
    ...context("Effective context", "The largest size at which retrieval held up.", run.effective_context_tokens),
    ...(checks.length === 0 ? [] : [{
      label: explained("Checks passed", "Of the checks that passed or failed."),
      value: `${checks.length - failed.length} of ${checks.length}`,
      note: [failed.length > 0 && `failed: ${[...new Set(failed)].join(", ")}`, skipped > 0 && `${skipped} unsupported or not run`].filter(Boolean).join("; "),
    }]),
  ];
  return all.length > 0 && tiles(all);
}

/** @param {RunAccount} account */
function runSetupCard({ run, facts: lines }) {
  return runCard(run, "setup", { title: "What was measured" },
    h("div", { class: "run-setup" }, facts(lines.map(({ label, text }) => [label, text]))),
    h("details", null, h("summary", { class: "muted" }, "The plan, with every setting"), codeBlock(JSON.stringify(run.plan, null, 2))));
}
