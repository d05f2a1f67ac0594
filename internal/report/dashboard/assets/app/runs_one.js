// One run as it goes on or has ended, and a comparison of several.

route("/runs/:id", (view) => {
  const address = `runs/${encodeURIComponent(view.id)}`;
  const baseline = view.query.get("baseline");
  /** @type {RunAccount} */
  let account;
  /** @type {Child} */
  let message = null;

  /** @param {Child} next */
  const say = (next) => {
    message = next;
    show();
  };
  const remove = attempted(say, async () => {
    await api(address, { method: "DELETE" });
    if (!view.closed) location.replace(hrefOf("/runs"));
  });
  const keep = () => {
    say(null);
    document.getElementById("delete")?.focus();
  };
  // The next run's page replaces this handler.
  document.onkeydown = ({ key }) => {
    if (key === "Escape" && !view.closed && document.getElementById("keep")) keep();
  };
  const askToRemove = () => {
    say(notice("doubt", h("div", { class: "actions" }, "Delete this run and its records? That cannot be undone.",
      h("button", { id: "delete-for-good", class: "button danger", type: "button", onclick: remove }, "Delete"),
      h("button", { id: "keep", class: "button", type: "button", onclick: keep }, "Keep it"))));
    document.getElementById("keep")?.focus();
  };
  /** @param {string} id @param {string} label @param {() => unknown} onclick */
  const dangerButton = (id, label, onclick) => h("button", { id, key: id, class: "button danger", type: "button", onclick }, label);

  const show = () => {
    const { run, report } = account;
    const hasRecords = !run.imported || run.imported.shape === "streamgauge";
    const actions = run.status === "running" ? dangerButton("cancel", "Cancel the run", attempted(say, () => api(`${address}/cancel`, { method: "POST" }))) : [
      run.cells.some((cell) => cell.configuration) && h("a", { id: "rank", class: "button primary", href: hrefOf("/compare", { run: run.run_id }) }, "Rank the configurations"),
      baseline && h("a", { id: "to-comparison", class: "button primary", href: hrefOf("/compare", { run: [baseline, run.run_id] }) }, "Compare with the run before"),
      !run.imported && h("a", { id: "again", class: "button", href: hrefOf("/runs/new", { from: run.run_id }) }, "Run again"),
      hasRecords && h("a", { class: "button", href: hrefOf("/requests", { run: run.run_id }) }, "Requests"),
      downloadButton(`${address}/report`, {}, `run-${run.run_id}`, say),
      dangerButton("delete", "Delete", askToRemove),
    ];
    view.show(report.name, reportHead(report, actions), actionMessage(message), reportBody(reportInFieldWords(report, fieldsOfSuite(run.suite))));
  };

  view.poll(async () => {
    [account] = (await api(`${address}/report`)).runs;
    show();
    return account.run.status === "running";
  }, 1000);
});

route("/compare", (view) => {
  const ids = view.query.getAll("run");
  const query = { run: ids, rank: view.query.get("rank") };
  /** @type {{runs: RunAccount[], compared: {report: DrawnReport}}} */
  let content;

  /** @type {SideActions} */
  const sideActions = (side, isBaseline) => {
    const own = side.run_ids ?? [];
    const others = content.runs.map(({ run }) => run.run_id).filter((id) => !own.includes(id));
    return [
      own.map((id) => h("div", null, h("a", { class: "mono", href: runHref(id) }, id))),
      !isBaseline && h("a", { class: "run-swap", href: hrefOf("/compare", { run: [...own, ...others] }) }, "Make it the baseline"),
    ];
  };
  /** @param {Child} [message] */
  const show = (message) => view.show(content.compared.report.name,
    reportHead(content.compared.report, [
      h("a", { class: "button", href: hrefOf("/runs", { run: ids }) }, "Choose other runs"),
      downloadButton("compare/report", query, "comparison", show),
    ]),
    actionMessage(message),
    reportBody(reportInFieldWords(content.compared.report, fieldsOfSuite(content.runs[0].run.suite)), sideActions));

  view.poll(async () => {
    try {
      content = await api("compare/report", { query });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 400)) throw error;
      view.show("Comparison", pageHead("These runs cannot be compared", { actions: h("a", { class: "button", href: hrefOf("/runs", { run: ids }) }, "Choose other runs") }),
        h("div", { class: "notice doubt run-refusal", role: "alert" }, prose(error.message)));
      return false;
    }
    show();
    return content.runs.some(({ run }) => run.status === "running");
  }, 2000);
});

/** @param {Child} message */
function actionMessage(message) {
  return h("div", { id: "message", key: "message", role: "alert", hidden: !message }, message);
}

/**
 * A handler that does a task and says why it failed, or that nothing did.
 * @param {(message: Child) => void} say
 * @param {() => Promise<unknown>} task
 */
function attempted(say, task) {
  return async () => {
    try {
      await task();
      say(null);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 401) askForToken();
      else say(notice("bad", error.message));
    }
  };
}

/**
 * A plain link could not send the token.
 * @param {string} address of a report
 * @param {Query} query
 * @param {string} name for the file
 * @param {(message: Child) => void} say
 */
function downloadButton(address, query, name, say) {
  const onclick = attempted(say, async () => {
    const page = await api(address, { query: { ...query, format: "html" }, file: true });
    const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
    h("a", { href, download: `streamgauge-${name}.html` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return h("button", { id: "download", key: "download", class: "button", type: "button", onclick }, "Download report");
}
