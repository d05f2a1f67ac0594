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
    if (!anyRecords) view.show("Overview", absenceNotices(fleet), welcome(upstreams), cardGrid(now, upstreamsCard(upstreams)));
    else view.show("Overview", absenceNotices(fleet), overviewPage(view, ofAll && overview.explanation.partial ? { ...overview, explanation: ofAll } : overview, now, upstreams));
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
    ofAll = await api("explain", { query: { ...filters, since: overview.since }, slow: true });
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
  // Otherwise the charts are empty, and no flag would fill them.
  const anyEndedWell = Boolean(total.outcomes.ok);
  return [
    head,
    overviewTiles(view, overview),
    h("div", { class: "pair" },
      breakdownCard(explanation.breakdown, `Added up over ${explanation.partial ? "the newest " : ""}${plural(explanation.requests, "request")}.`),
      findingsCard(explanation, { ...filtersOf(view), since: overview.since })),
    h("div", { class: "pair" }, now, changesCard(view, overview)),
    anyEndedWell && trendCards(overview),
    groupsCard(view, overview, by),
    anyEndedWell && curveCards(overview, by),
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
  /** @param {string} outcome */
  const counted = (outcome, n = total.outcomes[outcome] ?? 0) => n > 0 && [" · ", h("a", { href: listHref(view, overview, { outcome }) }, `${whole(n)} ${outcomeLabels[outcome]}`)];
  const failures = Object.keys(outcomeLabels).filter((outcome) => outcome !== "ok" && outcome !== "client_abort").map((outcome) => counted(outcome));
  return tiles([
    { id: "requests", label: explained("Requests", "Requests that began in this window and have ended."), value: whole(total.requests), note: [`${whole(total.outcomes.ok ?? 0)} ok`, counted("client_abort")] },
    medianTile(total, "time_to_first_output_ms"),
    medianTile(total, "ttft_ms"),
    medianTile(total, "decode_tok_s"),
    cacheTile(total),
    { id: "errors", label: explained("Errors", errorsMeaning), value: whole(errors), note: [`${percent(errors / total.requests)} of ${whole(total.requests)}`, failures] },
  ]);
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
  const column = (name, which) => ({ title: [term(name), ` ${which}`], numeric: true, cell: (group) => statisticOf(group, name, which) });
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
