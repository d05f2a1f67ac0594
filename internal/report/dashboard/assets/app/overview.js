// How the engines are doing: now, over a window, and against load.

route("/", (view) => {
  const filters = filtersOf(view);
  /** @type {Overview | null} */
  let overview = null;
  /** @type {OpenRequest[] | null} */
  let inFlight = null;
  /** @type {UpstreamStatus[]} */
  let upstreams = [];
  /** @type {Fleet | null} */
  let fleet = null;
  /** @type {Explanation | null} */
  let ofAll = null;
  let anyRecords = false;

  const draw = () => {
    if (!overview) return;
    const now = inFlightCard(inFlight?.filter((request) => dimensions().every(({ name }) => !filters[name] || filters[name] === request[name])));
    if (!anyRecords) view.show("Overview", fleetProblem(fleet), welcome(upstreams), cardGrid(now, upstreamsCard(upstreams)));
    else view.show("Overview", fleetProblem(fleet), overviewPage(view, ofAll && overview.explanation.partial ? { ...overview, explanation: ofAll } : overview, now, upstreams));
  };

  view.poll(async () => {
    /** @type {Overview} */
    const answer = await api("overview", { query: filters });
    anyRecords ||= answer.total.requests > 0 || (await hasRecords());
    learnNames(({ name }) => namesOf(answer.groups[name]));
    overview = answer;
    if (serverStatus?.replica) fleet = await api("fleet");
    draw();
  }, 3000);
  // An overview explains only its newest requests, which is quick. All of them follow.
  view.poll(async () => {
    if (!overview?.explanation.partial) return;
    ofAll = await api("explain", { query: { ...filters, since: overview.since } });
    draw();
  }, 10_000);
  view.poll(async () => {
    inFlight = (await api("in-flight")).requests;
    draw();
  }, 700);
  view.poll(async () => {
    upstreams = (await api("upstreams")).upstreams;
    draw();
  }, 15_000);
  if (dimensions().some(({ name }) => filters[name])) learnRecentNames(view, draw);
});

/**
 * @param {View} view
 * @param {Overview} overview
 * @param {Child} now
 * @param {UpstreamStatus[]} upstreams
 * @returns {Child}
 */
function overviewPage(view, overview, now, upstreams) {
  const { total, groups, dropped_records: dropped, missed_records: missed } = overview;
  const by = dimensions().find(({ name }) => name === view.query.get("by")) ?? dimensions().find(({ name }) => groups[name].length > 1) ?? dimensions()[0];
  const head = [
    pageHead("Overview", { about: windowText(view, overview), actions: filterBar(view, "1h") }),
    unreachableNotices(upstreams),
    dropped > 0 && notice("doubt", `${plural(dropped, "request")} of this window could not be stored, and no figure counts them. The server's log says why.`),
    damageNotice(overview),
    missed > 0 && notice("doubt", `This replica lacks up to ${plural(missed, "record")} of others from about this window. `, h("a", { href: hrefOf("/fleet") }, "See when")),
  ];
  if (total.requests === 0) {
    return [head, cardGrid(now, card({ id: "no-match", title: "No requests" }, nothing(
      "No finished request matches this window and these filters.", h("a", { class: "button", href: hrefOf("/requests") }, "See all requests")))),
    upstreamsCard(upstreams)];
  }
  const { explanation } = overview;
  return [
    head,
    overviewTiles(view, overview),
    h("div", { class: "pair" }, now, findingsCard(overview)),
    trendCards(overview),
    breakdownCard(explanation.breakdown, `Added up over ${explanation.partial ? "the newest " : ""}${plural(explanation.requests, "request")}.`),
    groupsCard(view, overview, by),
    curveCards(overview, by),
    total.warnings.length > 0 && card({ id: "warnings", title: "Missing or doubtful figures" },
      h("ul", { class: "points" }, total.warnings.map(({ message, requests }) => h("li", null, h("b", null, `${plural(requests, "request")}: `), prose(message))))),
    upstreamsCard(upstreams),
  ];
}

/**
 * @param {View} view
 * @param {Overview} overview
 */
function windowText(view, { since, until, total }) {
  const traffic = view.query.has("run") || view.query.get("source") === "replay" ? "Replayed" : view.query.get("source") === "all" ? "All" : "Live";
  return `${traffic} traffic since ${clock(since)}${view.query.has("until") ? `, until ${clock(until)}` : ""}.` +
    (total.percentile_error > 0 ? ` Percentiles are within ${percent(total.percentile_error)}.` : "");
}

/**
 * The list of an overview's requests. A window that ends now keeps moving.
 * @param {View} view
 * @param {Overview} overview
 * @param {Query} narrower
 */
function listHref(view, { since }, narrower) {
  const filters = filtersOf(view);
  return hrefOf("/requests", { since: "1h", ...filters, ...(filters.until && { since }), ...narrower });
}

/**
 * @param {View} view
 * @param {Overview} overview
 */
function overviewTiles(view, overview) {
  const { total } = overview;
  const errors = errorsIn(total);
  const failures = Object.entries(total.outcomes).filter(([outcome, n]) => n && outcome !== "ok" && outcome !== "client_abort")
    .map(([outcome, n = 0]) => [" · ", h("a", { href: listHref(view, overview, { outcome }) },
      outcome.endsWith("_error") ? plural(n, words(outcome).replace("http", "HTTP")) : `${whole(n)} ${words(outcome)}`)]);
  return tiles([
    { id: "requests", label: explained("Requests", "Requests that began in this window and have ended."), value: whole(total.requests), note: `${whole(total.outcomes.ok ?? 0)} ok · ${whole(total.outcomes.client_abort ?? 0)} left early` },
    medianTile(total, "time_to_first_output_ms"),
    medianTile(total, "ttft_ms"),
    medianTile(total, "decode_tok_s"),
    cacheTile(total),
    { id: "errors", label: explained("Errors", errorsMeaning), value: whole(errors), note: [`${percent(errors / total.requests)} of ${whole(total.requests)}`, failures] },
  ]);
}

/** @param {Overview} overview */
function findingsCard({ explanation: { findings, shifts, requests, partial, unseen_text: unseen } }) {
  const most = 3;
  const rest = findings.length - most;
  return card({ id: "findings", title: "Where time was lost", about: `In ${partial ? "the newest " : ""}${plural(requests, "request")}, most first.` },
    findings.length === 0 && nothing(`${partial ? "In these, no" : "No"} time was lost to failures, cache misses, stalls or waits that streamgauge can see.`),
    findings.length > 0 && h("ol", { class: "findings" }, findings.slice(0, most).map(({ text, evidence_text: evidence, remedy, cost, example_id: id }) =>
      h("li", null, h("p", { class: "finding" }, text), h("p", { class: "muted" }, prose([evidence, remedy, cost].filter(Boolean).join(" ")), " ", h("a", { href: requestHref(id) }, "See an example"))))),
    shifts.map(({ since, text }) => h("p", { class: "finding" }, `${clock(since)}: ${text}`)),
    unseen && h("p", { class: "muted" }, unseen),
    rest > 0 && h("p", { class: "muted small" }, prose(`\`streamgauge explain\` has ${whole(rest)} more.`)));
}

/**
 * @param {View} view
 * @param {Overview} overview
 * @param {Dimension} by
 */
function groupsCard(view, overview, by) {
  const most = 20;
  const groups = overview.groups[by.name].filter(({ rest }) => !rest);
  const ofHowMany = groups.length < overview.groups[by.name].length ? "more than " : "";
  /**
   * @param {FigureName} name
   * @param {Statistic} which
   * @returns {Column<Summary>}
   */
  const column = (name, which) => ({ title: [term(name), ` ${which}`], numeric: true, cell: ({ figures }) => statistic(name, figures[name], which) });
  return card({
    id: "groups",
    title: `By ${by.name}`,
    about: groups.length > most && `The ${most} with most requests, of ${ofHowMany}${whole(groups.length)}.`,
    actions: h("nav", { class: "segments", "aria-label": "Split by" },
      dimensions().map(({ name, label }) => h("a", { href: view.hrefWith({ by: name }), "aria-current": name === by.name && "true" }, label))),
  }, dataTable({
    label: `Figures by ${by.name}`,
    rows: groups.slice(0, most),
    rowAttributes: ({ key }) => ({ key }),
    columns: [
      { title: by.label, cell: ({ key }) => (key ? h("a", { href: view.hrefWith({ [by.name]: key }) }, givenName(key)) : dash(by.missing)) },
      { title: "Requests", numeric: true, cell: ({ key, requests }) => (key ? h("a", { href: listHref(view, overview, { [by.name]: key }) }, whole(requests)) : whole(requests)) },
      { title: explained("Errors", errorsMeaning), numeric: true, cell: (group) => whole(errorsIn(group)) },
      column("time_to_first_output_ms", "p50"),
      column("time_to_first_output_ms", "p95"),
      column("ttft_ms", "p50"),
      column("decode_tok_s", "p50"),
      column("e2e_ms", "p50"),
      { title: explained("Cache hit", weightedHitMeaning), numeric: true, cell: weightedHit },
    ],
  }));
}
