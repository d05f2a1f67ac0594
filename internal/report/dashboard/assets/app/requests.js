// The list of requests. Filters, order and page are in the URL.

const requestsPerPage = 50;

route("/requests", (view) => {
  // The URL keeps the cursor of every page so far, since the API only pages forward.
  const cursors = view.query.getAll("cursor");
  const [cause, finding, sort] = ["cause", "finding", "sort"].map((name) => view.query.get(name));
  /** That takes an explanation of the whole window, so it is asked for once. */
  const selects = Boolean(cause || finding || sort === "lost");
  const query = { ...filtersOf(view), cause, finding, sort, order: view.query.get("order"), cursor: cursors.at(-1), limit: requestsPerPage, lost: "true" };
  /** @type {RequestPage | null} */
  let page = null;
  const draw = () => page && view.show("Requests",
    pageHead(finding ? "A finding and its requests" : "Requests", {
      about: page.selected ? selectionText(page.selected) : cursors.length === 0 && "It refreshes by itself, except while you are on a row.",
      actions: filterBar(view, selects ? "24h" : "", requestMenus()),
    }),
    damageNotice(page),
    page.finding && findingCard(page.finding),
    h("section", { class: "card flush", id: "request-list" },
      page.requests.length > 0 ? requestTable(view, page)
        : nothing(finding ? "No request of this window has that finding." : "No request matches.", h("a", { class: "button", href: hrefOf("/requests") }, "Remove the filters")),
      pager(view, page, requestsPerPage)));

  view.poll(async () => {
    /** @type {RequestPage} */
    const answer = await api("requests", { query, slow: selects });
    if (answer.requests.length === 0 && view.query.size === 0) {
      view.show("Requests", welcome((await api("upstreams")).upstreams));
      return true;
    }
    learnNames(({ name }) => answer.requests.map((record) => record[name]));
    if (!page || !isReading(document.querySelector("#request-list tbody"))) page = answer;
    draw();
    return cursors.length === 0 && !selects;
  }, 3000);
  learnRecentNames(view, draw);
});

/** @param {NonNullable<RequestPage["selected"]>} selected */
function selectionText({ since, requests, lost_ms: lost }) {
  const most = 10_000;
  return `Since ${clock(since)}, ${plural(requests, "request")} lost ${millis(lost)}.${requests > most ? ` The ${whole(most)} that lost most are listed.` : ""}`;
}

/**
 * Rows must not move from under a mouse, the keyboard's focus or a selection.
 * @param {Element | null} rows
 */
function isReading(rows) {
  const selection = getSelection();
  return rows !== null && ((matchMedia("(hover: hover)").matches && rows.matches(":hover")) || rows.matches(":focus-within") ||
    (selection !== null && !selection.isCollapsed && selection.containsNode(rows, true)));
}

/** @returns {FilterMenu[]} */
function requestMenus() {
  const names = ["cache", "failure", ...causes.map(({ name }) => name)];
  return [
    { name: "cause", label: "Cause of lost time", choices: [["", "All causes"], ...names.map((name) => /** @type {[string, string]} */ ([name, causeLabel(name)]))] },
    { name: "outcome", label: "Outcome", choices: [["", "All outcomes"], ...Object.entries(outcomeLabels)] },
    { name: "source", label: "Source", choices: [["", "Live"], ["replay", "Replayed"], ["all", "Live and replayed"]] },
  ];
}

/**
 * @param {View} view
 * @param {RequestPage} page
 */
function requestTable(view, { requests: records, lost = {} }) {
  const sort = view.query.get("sort") || "started_at";
  const ascending = view.query.get("order") === "asc";
  /**
   * @param {string} field
   * @param {string} label
   * @param {string} meaning
   * @returns {Pick<Column<RequestRecord>, "title" | "sorted">}
   */
  const sortable = (field, label, meaning) => ({
    title: h("a", { class: "sort term", id: `sort-${field}`, "data-tip": meaning, href: view.hrefWith({ sort: field, order: field === sort && !ascending ? "asc" : null, cursor: null }) }, label),
    sorted: field !== sort ? undefined : ascending ? "ascending" : "descending",
  });
  /** @type {RecordFigure[]} */
  const figures = ["time_to_first_output_ms", "ttft_ms", "decode_tok_s", "e2e_ms", "prompt_tokens", "prefix_cache_hit", "output_tokens"];
  return dataTable({
    label: "Requests",
    rows: records,
    rowAttributes: ({ id }) => ({ key: id }),
    columns: [
      { title: "Request", cell: ({ id }) => requestLink(id) },
      { ...sortable("started_at", "Time", "When the proxy began to forward it, in your time zone."), cell: ({ started_at: at }) => h("time", { datetime: at, title: dateTime(at) }, clock(at)) },
      { title: "Outcome", cell: outcomeBadge },
      { ...sortable("lost", "Time lost", "What findings put down to cache breaks, waits, stalls or a failure. Sorting by it lists only those that lost some."), numeric: true, cell: ({ id }) => timeLost(lost[id]) },
      { title: "Cause", cell: ({ id, error_class: failure }) => causeBadges(lost[id]?.filter(({ cause }) => cause !== failure), (cause) => view.hrefWith({ cause, finding: null, cursor: null })) },
      ...figures.map((name) => ({ ...recordColumn(name), ...sortable(name, definitionOf(name).label, definitionOf(name).meaning) })),
      ...dimensions().map((dimension) => ({ title: dimension.label, cell: (/** @type {RequestRecord} */ record) => nameIn(record, dimension) })),
    ],
  });
}

/**
 * @param {View} view
 * @param {RequestPage} page
 * @param {number} size
 */
function pager(view, { requests, next }, size) {
  const cursors = view.query.getAll("cursor");
  const before = cursors.length * size;
  /**
   * @param {string} label
   * @param {string} rel
   * @param {string[] | null} cursor
   */
  const step = (label, rel, cursor) =>
    h("a", { class: "button", rel, href: cursor && view.hrefWith({ cursor }), "aria-disabled": !cursor && "true" }, label);
  return (next !== null || before > 0) && h("nav", { class: "pager", "aria-label": "Paging" },
    h("span", { class: "muted" }, requests.length > 0 && `${whole(before + 1)} to ${whole(before + requests.length)}`),
    step("Previous", "prev", before > 0 ? cursors.slice(0, -1) : null),
    step("Next", "next", next ? [...cursors, next] : null));
}
