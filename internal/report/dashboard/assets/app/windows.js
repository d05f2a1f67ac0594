// One stretch of live traffic against another.

/**
 * What changed in an overview's window, and the ways to set it against another time.
 * @param {View} view
 * @param {Overview} overview
 */
function changesCard(view, { since, explanation: { changes, shifts } }) {
  const most = 4;
  const { since: _, until, ...filters } = filtersOf(view);
  const { client, conversation, model, upstream } = filters;
  const events = [
    ...changes.map((change) => ({ at: change.since, upstream: change.upstream, text: `Upstream ${change.upstream}: ${change.changes.join("; ")}.` })),
    ...shifts.map((shift) => ({ at: shift.since, upstream: shift.upstream, text: shift.text })),
  ].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return card({ id: "changes", title: "Did it get better or worse?", about: "Restarts and changes of speed in this window, newest first." },
    events.length === 0 ? nothing("No engine was seen to change.") : h("ul", { class: "points" }, events.slice(0, most).map(({ at, upstream: name, text }) =>
      h("li", null, h("b", null, `${clock(at)}: `), sentence(text), " ",
        h("a", { href: hrefOf("/windows", { ...filters, upstream: name, window: windowsAround(at, changes.filter((change) => change.upstream === name)) }) }, "Compare before and after")))),
    h("div", { class: "actions" },
      h("a", { id: "against-last-week", class: "button", href: hrefOf("/windows", filters) }, "Today against last week"),
      h("a", { id: "replay-window", class: "button", href: hrefOf("/runs/new", { suite: "traffic", since, until, client, conversation, from_model: model, from_upstream: upstream, upstream, max_idle: "10s" }) }, "Replay this window")));
}

/**
 * Up to a day on either side, and no further than the next change.
 * @param {string} at
 * @param {EngineChange[]} changes oldest first
 */
function windowsAround(at, changes) {
  const [day, moment] = [24 * 3600_000, Date.parse(at)];
  const times = changes.map(({ since }) => Date.parse(since));
  /** @param {number} time */
  const stamp = (time) => new Date(time).toISOString();
  const end = Math.min(moment + day, ...times.filter((time) => time > moment));
  return [`before=${stamp(Math.max(moment - day, ...times.filter((time) => time < moment)))}..${stamp(moment)}`, `after=${stamp(moment)}..${end > Date.now() ? "now" : stamp(end)}`];
}

route("/windows", (view) => {
  const spans = view.query.has("window") ? view.query.getAll("window") : ["last week=7d..today", "today=today..now"];
  const { since: _, until: __, ...filters } = filtersOf(view);
  const query = { ...filters, window: spans };
  /** @type {DrawnReport | null} */
  let report = null;

  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = view.hrefWith({ window: new FormData(/** @type {HTMLFormElement} */ (event.target)).getAll("window").map((span) => String(span).trim()) });
  };
  /** @param {string} label @param {number} i */
  const input = (label, i) => h("div", { class: "field run-field", key: label },
    h("label", { for: `window-${i}` }, label), h("input", { id: `window-${i}`, name: "window", value: spans[i] ?? "", spellcheck: "false", autocapitalize: "off" }));
  /** @param {Child} [message] */
  const show = (message) => view.show("Comparison",
    pageHead(report ? givenName(report.title) : "Compare live traffic", { actions: [filterBar(view, null), report && downloadButton("compare/report", query, "comparison", show)] }),
    h("form", { id: "windows", key: "windows", class: "card", onsubmit },
      h("div", { class: "question-fields" }, ["Baseline", "Candidate"].map(input), h("button", { id: "ask", class: "button primary" }, "Compare")),
      h("small", { class: "muted" }, "Each is FROM..TO, like 4h..2h, yesterday..today or 14:30..now, in the server's time zone. NAME= before it gives it a name.")),
    actionMessage(message),
    report ? reportBody(report) : !message && nothing("Comparing…"));

  show();
  learnRecentNames(view, () => report && show());
  view.load(async () => {
    try {
      ({ report } = (await api("compare/report", { query })).compared);
      show();
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 400)) throw error;
      show(notice("doubt", sentence(`These cannot be compared: ${error.message}.`)));
    }
  });
});
