// The list of runs, from which some are chosen to compare.

route("/runs", (view) => {
  /** @type {ListedRun[]} */
  let runs = [];
  /** In the order of choosing, so the first is the baseline. */
  let chosen = view.query.getAll("run");
  const replica = view.query.get("replica");

  /** @param {string} id */
  const toggle = (id) => {
    chosen = chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id];
    rewriteAddress(hrefOf("/runs", { run: chosen, replica }));
    show();
  };
  const show = () => view.show("Runs",
    pageHead("Runs", {
      about: "Suites of made-up requests that measure an engine, or check that it works.",
      actions: [
        replica && h("a", { class: "button set", href: hrefOf("/runs"), "aria-label": "Remove the filter on replica" }, "replica: ", givenName(replica), " ×"),
        runs.length > 0 && [compareButton(chosen), newRunButton()],
      ],
    }),
    runs.length === 0 ? noRuns() : card({ id: "runs", title: plural(runs.length, "run"), about: "Tick runs to compare them. The first that you tick is the baseline." },
      runsTable(runs, chosen, toggle)));

  view.poll(async () => {
    ({ runs } = await api("runs", { query: { replica } }));
    chosen = chosen.filter((id) => runs.some((run) => run.run_id === id));
    show();
  }, 2000);
});

function newRunButton() {
  return h("a", { id: "new-run", key: "new-run", class: "button primary", href: hrefOf("/runs/new") }, "Start a run");
}

/** @param {string[]} chosen */
function compareButton(chosen) {
  const ready = chosen.length > 1;
  return h("a", { id: "compare", key: "compare", class: "button", role: "link", href: ready && hrefOf("/compare", { run: chosen }), "aria-disabled": !ready && "true" },
    ready ? `Compare ${chosen.length} runs` : "Compare");
}

function noRuns() {
  return h("section", { class: "card", id: "no-runs" }, nothing(
    h("h2", null, "No runs yet"),
    h("p", null, "A run shows how speed falls with context, how much load the engine takes, or whether tool calls and retrieval work."),
    newRunButton(),
    h("p", null, prose("Runs from `streamgauge replay` and `streamgauge runs import` in this data directory appear here too."))));
}

/** @type {Record<string, Tone | undefined>} */
const statusTones = { completed: "good", running: "accent", interrupted: "doubt", failed: "bad" };

/** @param {RunHeadline} run */
function startOf({ started_at: started }) {
  return started.startsWith("0001-") ? dash("Its file does not say when it was measured.") : clock(started);
}

/** @param {string} id */
function runHref(id) {
  return hrefOf(`/runs/${encodeURIComponent(id)}`);
}

/**
 * @param {ListedRun[]} runs
 * @param {string[]} chosen
 * @param {(id: string) => void} toggle
 */
function runsTable(runs, chosen, toggle) {
  return dataTable({
    label: "Runs",
    rows: runs,
    rowAttributes: (run) => ({ key: run.run_id, class: chosen.includes(run.run_id) ? "run-chosen" : null }),
    columns: [
      {
        title: h("span", { class: "unseen" }, "Compare"),
        cell: ({ run_id: id }) => h("label", { class: "run-tick" },
          h("input", { type: "checkbox", "aria-label": `Compare run ${id}`, checked: chosen.includes(id), onchange: () => toggle(id) })),
      },
      { title: "Run", cell: ({ run_id: id }) => [h("a", { class: "mono", href: runHref(id) }, id), id === chosen[0] && [" ", badge("baseline", "accent")]] },
      { title: "Name", wrap: true, cell: ({ name }) => givenName(name) },
      { title: "Suite", cell: (run) => run.suite },
      {
        title: "Status",
        cell: ({ status, progress, failed_checks: failed }) => [badge(status, statusTones[status]), " ",
          failed ? badge(plural(failed, "failed check"), "bad") : progress && h("span", { class: "muted" }, progress.step)],
      },
      { title: "Started", cell: (run) => startOf(run) },
      { title: "Model", cell: ({ identity }) => (identity.model ? givenName(identity.model) : dash("The run names no model.")) },
      { title: "Upstream", cell: ({ identity }) => (identity.upstream ? givenName(identity.upstream) : dash("The run names no upstream.")) },
      runs.some(({ replica }) => replica) && { title: "Replica", cell: ({ replica }) => replica && h("a", { href: hrefOf("/runs", { replica }) }, givenName(replica)) },
      runs.some(otherLabels) && { title: "Labels", wrap: true, cell: (run) => givenName(otherLabels(run)) },
    ],
  });
}

/** @param {RunHeadline} run */
function otherLabels({ identity }) {
  return Object.entries(identity.labels ?? {}).filter(([key]) => key !== "configuration").map((pair) => pair.join("=")).join(", ");
}
