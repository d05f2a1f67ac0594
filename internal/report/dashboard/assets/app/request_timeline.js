// A request's stages, its delays and its neighbours, on one time axis.

/** @typedef {{kind: string, label: string, from: number, to: number, tip?: string}} Span */

/**
 * @param {RequestRecord} record
 * @param {RequestDelay[]} delays
 * @returns {Span[]}
 */
function spansOf({ timeline, stream, e2e_ms: end }, delays) {
  const mostPhases = 32;
  const phases = timeline?.phases ?? [];
  const starts = [
    { kind: "waiting", label: stream ? stages.waiting : "Not streamed", from: 0 },
    ...phases.map(({ at_ms: from, channel }, i) => {
      const kind = /** @type {const} */ ({ reasoning: "reasoning", visible: "answering", tool: "calling_tool" })[channel];
      // A record keeps no change of channel after its last phase.
      return i === mostPhases - 1 ? { kind: "output", label: "Output of any kind", from } : { kind, label: stages[kind], from };
    }),
    // No output follows a stall that lasts to the end, so it belongs to no stage.
    ...delays.filter(({ kind, at_ms: from, length_ms: length }) => kind === "stall" && from + length >= end - 0.001)
      .map(({ at_ms: from }) => ({ kind: "waiting", label: "Silent", from })),
  ];
  return starts.map((start, i) => ({ ...start, to: starts[i + 1]?.from ?? end }));
}

/**
 * @param {Neighbour} other
 * @returns {Span[]}
 */
function neighbourSpans({ at_ms: start, time_to_first_output_ms: first, e2e_ms: length, uncached_tokens: uncached, prompt_tokens: prompt }) {
  const size = uncached !== null ? `, with ${plural(uncached, "uncached token")}` : prompt !== null ? `, with ${plural(prompt, "prompt token")}` : "";
  const tip = first === null ? `Open for ${millis(length)} with no output streamed` : `Waiting or in prefill for ${millis(first)}`;
  const waiting = { kind: "waiting", label: stages.waiting, from: start, to: start + (first ?? length), tip: tip + size };
  return first === null ? [waiting] : [waiting, { kind: "output", label: "Generating", from: start + first, to: start + length, tip: `Generating for ${millis(length - first)}` }];
}

/**
 * Round times from zero, about five of them.
 * @param {number} end
 */
function timelineTicks(end) {
  const power = 10 ** Math.floor(Math.log10(end / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => end / size <= 5.5) ?? end;
  return Array.from({ length: Math.ceil((end * 0.95) / step) }, (_, i) => i * step);
}

/** @param {RequestStory} story */
function timelineCard({ request: record, delays, beside, beside_total: total }) {
  const end = Math.max(record.e2e_ms, 1);
  /** @param {number} ms */
  const share = (ms) => `${(100 * ms) / end}%`;
  /** @param {Span} span */
  const placed = ({ from, to }) => ({ left: share(Math.max(from, 0)), width: share(Math.min(to, end) - Math.max(from, 0)) });
  /**
   * @param {string} kind
   * @param {Child} name
   * @param {Span[]} spans
   */
  const lane = (kind, name, spans) => h("div", { class: `lane ${kind}` },
    h("div", { class: "lane-name" }, name),
    h("div", { class: "track" }, spans.filter(({ from, to }) => to >= 0 && from <= end).map((span) => {
      const tip = span.tip ?? `${span.label} for ${millis(span.to - span.from)}, from ${millis(span.from)}`;
      return h("div", { class: `span ${span.kind}`, tabindex: 0, role: "img", "aria-label": tip, "data-tip": tip, style: placed(span) },
        kind === "own" && h("span", null, `${span.label} ${millis(span.to - span.from)}`));
    })));

  const own = spansOf(record, delays);
  const stalls = delays.filter(({ kind }) => kind !== "slow_decode").map(({ kind, at_ms: from, length_ms: length, text }) => ({ kind: "stalled", label: kind === "stall" ? "Stall" : "Slow start", from, to: from + length, tip: text }));
  const blamed = new Set(delays.map(({ other }) => other?.id));
  return card({
    id: "timeline",
    title: "Timeline",
    about: total === 0 ? "No other request that passed the proxy ran beside it."
      : `${plural(total, "other request")} ran beside it on this upstream${total > beside.length ? `; ${beside.length} are shown` : ""}.`,
    actions: h("div", { class: "legend" },
      [...Map.groupBy([...own, ...stalls], ({ label }) => label)].map(([label, spans]) =>
        signed(spans[0].kind, [label, " ", h("b", null, millis(spans.reduce((sum, { from, to }) => sum + to - from, 0)))])),
      beside.length > 0 && signed("output", "Others generating")),
  }, h("div", { class: "timeline" },
    h("div", { class: "lane ruler", "aria-hidden": "true" }, h("div"), h("div", { class: "track" },
      timelineTicks(end).map((tick) => h("span", { style: { left: share(tick) } }, tickLabel(millis, tick))),
      stalls.map((stall) => h("i", { style: placed(stall) })))),
    lane("own", h("b", null, "This request"), own),
    stalls.length > 0 && lane("stalls", "Its delays", stalls),
    beside.map((other) => lane(blamed.has(other.id) ? "other blamed" : "other", [requestLink(other.id), " ", givenName(other.client ?? "")], neighbourSpans(other)))));
}
