// A conversation turn by turn: what the cache served, and where it broke.

const turnsPerPage = 100;

route("/conversations/:id", (view) => {
  const cursors = view.query.getAll("cursor");
  const filters = { conversation: view.id, source: "all" };
  /** @type {{turns: number, explanation: Explanation} | undefined} */
  let explainedSoFar;
  view.poll(async () => {
    /** @type {[RequestPage, Summary & {groups: {started_at: string, wall_ms: number}[]}]} */
    const [page, summary] = await Promise.all([
      api("requests", { query: { ...filters, order: "asc", limit: turnsPerPage, cursor: cursors.at(-1) } }),
      api("summary", { query: { ...filters, by: "conversation" } }),
    ]);
    const [first] = page.requests;
    const [course] = summary.groups;
    if (!first || !course) throw new ApiError(404, "No stored request belongs to this conversation. Retention may have removed them.");
    const span = { ...filters, since: course.started_at, until: new Date(Date.parse(course.started_at) + course.wall_ms + 2).toISOString() };
    // That reads all that ran beside the turns, so it is asked only when there are new ones.
    if (explainedSoFar?.turns !== summary.requests) explainedSoFar = { turns: summary.requests, explanation: await api("explain", { query: span, slow: true }) };
    const { explanation } = explainedSoFar;
    const inferred = first.conversation_source === "inferred";
    const breaks = page.requests.filter(({ id }) => page.cache_breaks?.includes(id));
    const ofCache = explanation.findings.filter(({ kind }) => kind === "cache");
    const [broken, lost] = /** @type {const} */ (["requests", "lost_tokens"]).map((figure) => ofCache.reduce((sum, finding) => sum + finding[figure], 0));
    view.show("Conversation",
      pageHead(["Conversation ", givenName(inferred ? shortID(view.id) : view.id)], {
        about: [inferred ? "Inferred from the history that its requests share" : "Named by its client", namesAfter(first)],
        actions: h("a", { class: "button", href: hrefOf("/requests", filters) }, "List its requests"),
      }),
      tiles([
        { id: "requests", label: explained("Turns", "Its requests, with any retries and side calls."), value: whole(summary.requests), note: plural(errorsIn(summary), "error") },
        cacheTile(summary),
        {
          id: "breaks",
          label: explained("Cache breaks", "Turns that had more than a few tokens processed again, or are predicted to."),
          value: Object.keys(explanation.causes).length > 0 ? whole(broken) : cacheBadge(first, false),
          note: [lost > 0 && `${plural(lost, "token")} lost `, `in ${plural(summary.requests, "turn")}`, broken > 0 && [" · ", h("a", { href: hrefOf("/requests", { ...span, cause: "cache" }) }, "List them")]],
        },
        medianTile(summary, "time_to_first_output_ms"),
        medianTile(summary, "decode_tok_s"),
      ]),
      card({
        id: "turns",
        title: "Turn by turn",
        about: "A healthy conversation grows, and only its end is new.",
        actions: h("div", { class: "legend" }, signed("cached", "Cached"), signed("new", "New"), breaks.length > 0 && signed("stalled", "Processed again"),
          page.requests.some((turn) => turn.prompt_tokens !== null && turn.cached_tokens === null) && signed("waiting", "Cached or not: unknown")),
      }, turnTable(page.requests, breaks, cursors.length * turnsPerPage), pager(view, page, turnsPerPage)),
      h("div", { class: "pair" },
        breakdownCard(explanation.breakdown, `Added up over ${plural(explanation.requests, "turn")}, with the client's pauses between them.`),
        findingsCard(explanation, span)));
  }, 5000);
});

/**
 * @param {RequestRecord[]} turns
 * @param {RequestRecord[]} breaks those of them that broke the cache
 * @param {number} before how many turns earlier pages hold
 */
function turnTable(turns, breaks, before) {
  const longest = Math.max(1, ...turns.map((turn) => turn.prompt_tokens ?? 0));
  return dataTable({
    label: "Turns",
    rows: turns,
    rowAttributes: (turn) => ({ key: turn.id, class: breaks.includes(turn) && "broke" }),
    columns: [
      { title: "Turn", cell: ({ id }, i) => h("a", { href: requestHref(id) }, `Turn ${whole(before + i + 1)}`) },
      { title: term("prompt_tokens", "Prompt"), cell: (turn) => promptBar(turn, breaks.includes(turn), longest) },
      recordColumn("cached_tokens"),
      recordColumn("uncached_tokens"),
      { title: "Cache", cell: (turn) => [cacheBadge(turn, breaks.includes(turn)), breaks.includes(turn) && h("div", { class: "small" }, lossText(turn))] },
      recordColumn("time_to_first_output_ms"),
      recordColumn("output_tokens"),
      { title: "Time", cell: ({ started_at: at }) => clock(at) },
      { title: "Outcome", cell: outcomeBadge },
    ],
  });
}

/** @param {RequestRecord} turn */
function lossText({ cache }) {
  if (cache?.lost_tokens == null) return "Broke the cache";
  return `Broke the cache: ${plural(cache.lost_tokens, "token")}${cache.lost_ms === null ? "" : `, about ${millis(cache.lost_ms)}`}`;
}

/**
 * @param {RequestRecord} turn
 * @param {boolean} broke
 * @param {number} longest prompt, which fills the width
 */
function promptBar(turn, broke, longest) {
  const { prompt_tokens: prompt, cached_tokens: cached } = turn;
  if (prompt === null) return recordValue(turn, "prompt_tokens");
  const again = cached !== null && broke ? Math.min(turn.cache?.lost_tokens ?? 0, prompt - cached) : 0;
  const parts = cached === null ? { waiting: prompt } : { cached, stalled: again, new: prompt - cached - again };
  return h("div", { class: "prompt-bar", role: "img", "aria-label": plural(prompt, "token"), "data-tip": plural(prompt, "token") },
    Object.entries(parts).map(([kind, tokens]) => tokens > 0 && h("i", { class: kind, style: { width: `${(100 * tokens) / longest}%` } })));
}
