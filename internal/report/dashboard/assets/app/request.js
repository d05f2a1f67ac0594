// One request: its timeline, its explanation, and every figure.

route("/requests/:id", (view) => {
  view.poll(async () => {
    /** @type {{requests: OpenRequest[]}} */
    const { requests } = await api("in-flight");
    const open = requests.find(({ id }) => id.startsWith(view.id));
    if (open) return showOpenRequest(view, open);
    /** @type {RequestStory} */
    const story = await api(`requests/${encodeURIComponent(view.id)}/explain`);
    const record = story.request;
    const title = `Request ${shortID(record.id)}`;
    /** @type {RecordFigure[]} */
    const headline = ["time_to_first_output_ms", "ttft_ms", "decode_tok_s", "e2e_ms", "prompt_tokens", "prefix_cache_hit"];
    view.show(title,
      pageHead([title, " ", outcomeBadge(record)], {
        about: [dateTime(record.started_at), namesAfter(record)],
        actions: [
          record.conversation_id && h("a", { class: "button", id: "to-conversation", href: conversationHref(record.conversation_id) }, "Its conversation"),
          record.run_id && h("a", { class: "button", href: hrefOf(`/runs/${encodeURIComponent(record.run_id)}`) }, "Its run"),
        ],
      }),
      tiles(headline.map((name) => ({ id: name, label: term(name), value: recordValue(record, name) }))),
      timelineCard(story),
      h("div", { class: "pair" }, explanationCard(story), engineCard(record)),
      breakdownCard(story.breakdown, "The parts add up to its whole time."),
      h("div", { class: "thirds" }, timesCard(record), tokensCard(story), identityCard(record)));
    // What ran beside it has a record only once that too has ended.
    return Date.now() - Date.parse(record.started_at) - record.e2e_ms < 10 * 60_000;
  }, 2000);
});

/**
 * @param {View} view
 * @param {OpenRequest} request
 */
function showOpenRequest(view, request) {
  const title = `Request ${shortID(request.id)}`;
  view.show(title,
    pageHead([title, " ", badge("in flight", "accent")], { about: [`For ${millis(request.elapsed_ms)} so far`, namesAfter(request)] }),
    h("section", { class: "card", id: "open-request" }, nothing(signed(request.state, { uploading: "Uploading", ...stages }[request.state]), "Its figures and its explanation appear here when it ends.")));
}

/** @param {RequestStory} story */
function explanationCard({ request: record, breakdown_text: breakdownText, broke_cache: broke, cache_text: cacheText, pace_text: paceText, failure, delays, remedies }) {
  const previous = record.cache?.previous_id;
  const ok = record.outcome === "ok";
  return card({ id: "explanation", title: ok ? "Why it took this long" : "What happened" },
    h("ul", { class: "points" },
      failure ? h("li", { class: "bad" }, sentence(failure.text))
        : !ok && h("li", { class: "doubt" }, record.outcome === "client_abort" ? "The client left before the end, as when someone presses Stop. Nothing needs mending." : `${endingOf(record)}.`),
      ok && breakdownText && h("li", { class: "accent" }, breakdownText),
      cacheText && (ok || record.cache) && h("li", { class: broke && "bad" }, cacheText, previous && [" ", h("a", { href: requestHref(previous) }, "See the earlier request")]),
      delays.map(({ text, other }) => h("li", { class: "bad" }, sentence(text), other && [" ", h("a", { href: requestHref(other.id) }, "See the other request")])),
      paceText && h("li", null, prose(paceText)),
      record.warnings?.map(({ message }) => h("li", { class: "doubt" }, prose(message)))),
    remedies.length > 0 && [h("h3", null, "What to do"), h("ul", { class: "points" }, remedies.map((remedy) => h("li", { class: "accent" }, prose(remedy))))]);
}

/** @param {RequestRecord} record */
function engineCard(record) {
  const { server } = record;
  const head = { id: "engine", title: "The engine's figures beside ours" };
  if (!server && record.outcome !== "ok") return card(head, nothing("The request ended before the engine sent any timings."));
  if (!server) return card(head, nothing(h("p", null, prose("The engine sent no timings with this response. `streamgauge doctor` says whether it can."))));
  /**
   * @param {number | null} value
   * @param {Unit} unit
   */
  const theirs = (value, unit) => (value === null ? dash("The engine did not report it.") : unit(value));
  const unseen = () => dash("The proxy cannot see it. It is part of first output.");
  /** @type {([Child, Child, Child] | false)[]} */
  const rows = [
    server.load_ms !== null && [explained("Model load", "Time that the engine spent loading the model."), unseen(), millis(server.load_ms)],
    [explained("Queue", "Time that the request waited inside the engine."), unseen(), theirs(server.queue_ms, millis)],
    [explained("Prefill", "Ours is first output, so it includes the queue and the network."), recordValue(record, "time_to_first_output_ms"), theirs(server.prefill_ms, millis)],
    [term("uncached_prefill_tok_s"), recordValue(record, "uncached_prefill_tok_s"), theirs(server.prefill_tok_s, decimal)],
    [term("generation_ms"), recordValue(record, "generation_ms"), theirs(server.decode_ms, millis)],
    [term("decode_tok_s"), recordValue(record, "decode_tok_s"), theirs(server.decode_tok_s, decimal)],
    server.draft_tokens !== null && [explained("Draft tokens accepted", "Of the tokens that speculative decoding offered."), dash("Only the engine knows."),
      [theirs(server.accepted_draft_tokens, whole), ` of ${whole(server.draft_tokens)}`]],
  ];
  return card(head,
    dataTable({
      label: head.title,
      rows: rows.filter((row) => row !== false),
      columns: ["Figure", "streamgauge", "Engine"].map((title, i) => ({ title, numeric: i > 0, cell: (/** @type {Child[]} */ row) => row[i] })),
    }),
    h("p", { class: "muted small" }, term("unexplained_ms"), ": ", recordValue(record, "unexplained_ms")));
}

/**
 * @param {RequestRecord} record
 * @param {RecordFigure[]} names
 * @returns {[Child, Child][]}
 */
function recordFacts(record, ...names) {
  return names.map((name) => [term(name), recordValue(record, name)]);
}

/** @param {RequestRecord} record */
function timesCard(record) {
  const gaps = record.chunk_gap_ms;
  return card({ id: "times", title: "Times" }, facts([
    ...(record.runner_wait_ms === null ? [] : recordFacts(record, "runner_wait_ms")),
    ...recordFacts(record, "time_to_headers_ms", "time_to_first_byte_ms", "reasoning_ms", "time_to_first_tool_call_ms", "generation_ms", "mean_inter_token_latency_ms"),
    .../** @type {const} */ (["p50", "p95", "max"]).map((which) =>
      /** @type {[Child, Child]} */ ([[term("chunk_gap_ms"), ` ${which}`], gaps ? statistic("chunk_gap_ms", gaps, which) : figureValue("chunk_gap_ms", null)])),
  ]));
}

/** @param {RequestStory} story */
function tokensCard({ request: record, broke_cache: broke }) {
  return card({ id: "tokens", title: "Tokens" }, facts([
    ...recordFacts(record, "prompt_tokens", "cached_tokens", "uncached_tokens"),
    ["Cache verdict", cacheBadge(record, broke)],
    ...recordFacts(record, "output_tokens", "reasoning_tokens", "tokens_per_chunk", "uncached_prefill_tok_s", "effective_prefill_tok_s"),
  ]));
}

/** @param {RequestRecord} record */
function identityCard(record) {
  /**
   * @param {string} label
   * @param {string | null} text
   * @returns {[Child, Child] | null}
   */
  const ifGiven = (label, text) => (text ? [label, givenName(text)] : null);
  return card({ id: "identity", title: "Who asked what" }, facts([
    ["Id", h("span", { class: "mono" }, record.id)],
    ...dimensions().map((dimension) => /** @type {[Child, Child]} */ ([dimension.label, nameIn(record, dimension)])),
    ["API", `${record.api}, ${record.stream ? "streamed" : "not streamed"}`],
    ["Status", record.status ?? dash("No response came.")],
    ifGiven("Finish reason", record.finish_reason),
    ifGiven("Error class", record.error_class),
    ifGiven("Error code", record.error_code),
    [term("in_flight"), whole(record.in_flight ?? 0)],
    ifGiven("Conversation", record.conversation_id),
    ifGiven("Trace", record.trace_id),
  ]));
}
