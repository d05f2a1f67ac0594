// What each figure is called, how it is written, and what it means. docs/metrics.md has the long form.

/** @typedef {{n: number, mean: number | null, p50: number | null, p95: number | null, p99: number | null, min: number | null, max: number | null}} Figure */
/** @typedef {"mean" | "p50" | "p95" | "p99" | "min" | "max"} Statistic */
/** @typedef {{label: string, unit: Unit, meaning: string, needs?: string}} Definition */

const needsStream = "It needs a streamed response with output.";
const needsUsage = "It needs the engine's token counts; try serve --ask-usage.";
const needsCacheCount = "It needs the engine to say what was cached; streamgauge doctor names the flag.";

/** @satisfies {Record<string, Definition>} */
const definitions = {
  time_to_first_output_ms: { label: "First output", unit: millis, meaning: "Time to the first reasoning, text or tool call. Most tools call it TTFT.", needs: needsStream },
  ttft_ms: { label: "First visible", unit: millis, meaning: "Time to the first visible text, which follows any reasoning.", needs: "It needs a streamed response with visible text." },
  time_to_first_tool_call_ms: { label: "First tool call", unit: millis, meaning: "Time to the first piece of a tool call.", needs: "It needs a streamed tool call." },
  time_to_headers_ms: { label: "Headers", unit: millis, meaning: "Time to the response's headers.", needs: "It needs a response." },
  time_to_first_byte_ms: { label: "First byte", unit: millis, meaning: "Time to the first byte of the response's body.", needs: "It needs a response with a body." },
  e2e_ms: { label: "End to end", unit: millis, meaning: "Time from forwarding the request to the end of its response." },
  generation_ms: { label: "Generation", unit: millis, meaning: "Time from first output to the end.", needs: needsStream },
  reasoning_ms: { label: "Reasoning", unit: millis, meaning: "Time from the first reasoning to the first output of another kind.", needs: "It needs streamed reasoning." },
  runner_wait_ms: { label: "Runner wait", unit: millis, meaning: "How long after its scheduled time a replayed request was sent.", needs: "Only open-loop replay has it." },
  unexplained_ms: { label: "Unexplained", unit: millis, meaning: "First output less the engine's own load, queue and prefill times.", needs: "It needs the engine's own timings." },
  decode_tok_s: { label: "Decode tok/s", unit: decimal, meaning: "Output tokens after the first, over the time from first output to the end.", needs: "It needs a whole stream of one choice, two output events and the engine's token count." },
  mean_inter_token_latency_ms: { label: "Between tokens", unit: millis, meaning: "The mean time from one output token to the next.", needs: "It needs a decode rate." },
  chunk_gap_ms: { label: "Chunk gap", unit: millis, meaning: "The measured silence between two output events. A chunk may hold several tokens.", needs: "It needs a stream with two output events." },
  tokens_per_chunk: { label: "Tokens per chunk", unit: decimal, meaning: "Output tokens over output events. Speculative decoding raises it above 1.", needs: "It needs a stream and the engine's token count." },
  throughput_tok_s: { label: "Throughput tok/s", unit: decimal, meaning: "Output tokens of all requests, over the time that they took together.", needs: needsUsage },
  uncached_prefill_tok_s: { label: "Prefill tok/s", unit: decimal, meaning: "Uncached prompt tokens over first output. It includes queueing.", needs: "It needs a stream, and the engine to say what was cached." },
  effective_prefill_tok_s: { label: "Effective prefill tok/s", unit: decimal, meaning: "All prompt tokens, cached or not, over first output.", needs: "It needs a stream and the engine's token counts." },
  prompt_tokens: { label: "Tokens in", unit: whole, meaning: "Prompt tokens as the engine counts them, cached ones included.", needs: needsUsage },
  output_tokens: { label: "Tokens out", unit: whole, meaning: "Output tokens, reasoning included. ~ marks an estimate of one token a chunk.", needs: needsUsage },
  reasoning_tokens: { label: "Reasoning tokens", unit: whole, meaning: "Output tokens that the engine counts as reasoning.", needs: "It needs the engine to count them." },
  cached_tokens: { label: "Cached", unit: whole, meaning: "Prompt tokens that the prefix cache served.", needs: needsCacheCount },
  uncached_tokens: { label: "New", unit: whole, meaning: "Prompt tokens that the engine had to process.", needs: needsCacheCount },
  prefix_cache_hit: { label: "Cache hit", unit: percent, meaning: "Cached tokens over prompt tokens.", needs: needsCacheCount },
  in_flight: { label: "In flight", unit: whole, meaning: "Requests on the upstream when this one began, itself included." },
};

/** @typedef {keyof typeof definitions} FigureName */

/**
 * @param {FigureName} name
 * @returns {Definition}
 */
function definitionOf(name) {
  return definitions[name];
}

/**
 * A figure's name, with its definition at hand.
 * @param {FigureName} name
 * @param {string} [label] in place of the usual one
 */
function term(name, label) {
  return explained(label ?? definitionOf(name).label, definitionOf(name).meaning);
}

/**
 * A dash for what was not observed, with the reason at hand.
 * @param {string} reason
 */
function dash(reason) {
  return h("span", { class: "dash", tabindex: 0, role: "img", "aria-label": `Unknown. ${reason}`, "data-tip": reason }, "–");
}

/**
 * One value of a figure, or a dash.
 * @param {FigureName} name
 * @param {number | null | undefined} value
 * @param {string} [reason] why it would be unknown, if not the usual reason
 * @returns {Child}
 */
function figureValue(name, value, reason) {
  const { unit, needs } = definitionOf(name);
  return value == null ? dash(reason ?? `Not observed. ${needs ?? ""}`) : unit(value);
}

/**
 * A statistic of a figure with its sample count at hand, or a dash that says why there is none.
 * @param {FigureName} name
 * @param {Figure | null | undefined} figure
 * @param {Statistic} [which]
 * @returns {Child}
 */
function statistic(name, figure, which = "p50") {
  const { unit, needs } = definitionOf(name);
  const value = figure?.[which];
  if (!figure?.n) return dash(`No request that ended well has it. ${needs ?? ""}`);
  if (value != null) return h("span", { class: "statistic", tabindex: 0, "data-tip": `${which} of ${plural(figure.n, "sample")}` }, unit(value));
  if (which !== "p95" && which !== "p99") return dash(`The ${which} was not recorded.`);
  const least = which === "p95" ? 20 : 100;
  return dash(figure.n < least ? `${which} needs ${least} samples, and there ${figure.n === 1 ? "is" : "are"} ${figure.n}.` : `The ${which} was not recorded.`);
}
