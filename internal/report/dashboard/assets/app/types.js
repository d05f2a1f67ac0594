// What the admin API answers, as far as the live views read it. docs/metrics.md defines the fields.

/** @typedef {{version: string, base_url: string, simulated: boolean, replica: string | null}} ServerStatus */

/**
 * @typedef {object} Fleet
 * @property {string} replica
 * @property {string} redis
 * @property {string | null} problem
 * @property {number} max_entries
 * @property {{id: string, version: string, upstreams: string[] | null, unreachable: string[], last_contact: string | null, away: boolean, backlog: number, lag: number | null, skipped: number, other_fingerprint_key: boolean, clock_ahead_ms: number | null}[]} replicas
 * @property {{since: string | null, until: string, records: number}[]} gaps
 */

/**
 * @typedef {object} Summary
 * @property {number} requests
 * @property {Record<string, number | undefined>} outcomes
 * @property {Record<string, number>} error_classes
 * @property {number | null} prefix_cache_hit_weighted
 * @property {Record<string, Figure | undefined>} figures
 * @property {number} percentile_error
 * @property {{code: string, message: string, requests: number}[]} warnings
 */

/**
 * @typedef {object} Overview
 * @property {string} since
 * @property {string} until
 * @property {number} step_ms
 * @property {Summary} total
 * @property {(Summary & {started_at: string})[]} periods
 * @property {Record<string, (Summary & {key: string | null, rest?: boolean})[]>} groups
 * @property {number} [damaged_records]
 * @property {string[]} [damaged_ids]
 * @property {number} dropped_records
 * @property {number} missed_records
 * @property {Explanation} explanation
 * @property {TrafficPoint[]} points
 */

/** @typedef {{part: string, ms: number, source: "engine" | "measured" | "estimated", text: string}} SpentTime */
/** @typedef {{since: string, requests: number, causes: Record<string, number>, partial: boolean, breakdown: SpentTime[], findings: LostTime[], more_findings?: number, shifts: {since: string, upstream: string, text: string}[], changes: EngineChange[], unseen_text: string}} Explanation */
/** @typedef {{upstream: string, since: string, changes: string[]}} EngineChange */
/**
 * @typedef {Record<"id" | "kind" | "cause" | "upstream" | "text" | "evidence_text" | "remedy" | "cost" | "proof" | "example_id", string>
 *   & Record<"requests" | "lost_ms" | "lost_tokens", number>
 *   & {replay: {since: string, until: string, max_idle: string, repeat: number} | null}} LostTime
 */
/** @typedef {{finding: string, cause: string, lost_ms: number}} Lost */
/** @typedef {{id: string, model: string | null, client: string | null, upstream: string, replica: string | null}} Named */
/** @typedef {Named & Record<"prompt_tokens" | "uncached_tokens" | "in_flight" | "time_to_first_output_ms" | "decode_tok_s", number | null>} TrafficPoint */
/** @typedef {Named & {elapsed_ms: number, source: string, stream: boolean, state: "uploading" | "waiting" | "reasoning" | "answering" | "calling_tool"}} OpenRequest */
/** @typedef {{name: string, url: string, reachable: boolean, problem: string | null, engine: string | null, version: string | null, models: {id: string, window: number | null}[] | null}} UpstreamStatus */
/**
 * @typedef {"time_to_first_output_ms" | "ttft_ms" | "time_to_first_tool_call_ms" | "time_to_headers_ms"
 *   | "time_to_first_byte_ms" | "e2e_ms" | "generation_ms" | "reasoning_ms" | "runner_wait_ms" | "unexplained_ms"
 *   | "decode_tok_s" | "mean_inter_token_latency_ms" | "tokens_per_chunk" | "uncached_prefill_tok_s"
 *   | "effective_prefill_tok_s" | "prompt_tokens" | "output_tokens" | "reasoning_tokens" | "cached_tokens"
 *   | "uncached_tokens" | "prefix_cache_hit" | "in_flight"} RecordFigure
 */
/** @typedef {RecordFigure | "chunk_gap_ms"} FigureName */

/**
 * @typedef {object} RunHeadline
 * @property {string} run_id
 * @property {string} suite
 * @property {string} status
 * @property {string} started_at
 * @property {{step: string} | null} progress
 * @property {{upstream: string, url: string, model: string | null, labels: Record<string, string> | null}} identity
 */
/**
 * @typedef {RunHeadline & {
 *   imported?: {shape: string}, plan: Record<string, any>, cells: {configuration?: string}[],
 *   warnings: {message: string}[] | null,
 * }} Run
 */
/** @typedef {RunHeadline & {name: string, failed_checks: number, replica: string | null}} ListedRun */
/** @typedef {{report: DrawnReport, run: Run, facts: ReportLine[]}} RunAccount */

/**
 * @typedef {object} RecordDetails
 * @property {string} started_at
 * @property {string} api
 * @property {boolean} stream
 * @property {string | null} trace_id
 * @property {string | null} conversation_id
 * @property {string | null} conversation_source
 * @property {string} source
 * @property {string | null} run_id
 * @property {number | null} status
 * @property {string | null} finish_reason
 * @property {string} outcome
 * @property {string | null} error_class
 * @property {string | null} error_code
 * @property {number} e2e_ms
 * @property {Figure | null} chunk_gap_ms
 * @property {{phases: {at_ms: number, channel: "reasoning" | "visible" | "tool"}[]} | null} timeline
 * @property {string | null} output_token_source
 * @property {Record<"load_ms" | "queue_ms" | "prefill_ms" | "prefill_tok_s" | "decode_ms" | "decode_tok_s" | "draft_tokens" | "accepted_draft_tokens", number | null> | null} server
 * @property {{cause: string, predicted: boolean, previous_id: string | null, lost_tokens: number | null, lost_ms: number | null} | null} cache
 * @property {{code: string, message: string}[] | null} warnings
 */

/** @typedef {Named & RecordDetails & Record<RecordFigure, number | null>} RequestRecord */
/**
 * @typedef {{
 *   requests: RequestRecord[], next: string | null, cache_breaks?: string[], damaged_records?: number, damaged_ids?: string[],
 *   lost?: Record<string, Lost[] | undefined>, selected?: {since: string, requests: number, lost_ms: number}, finding?: LostTime,
 * }} RequestPage
 */
/** @typedef {{kind: "stall" | "slow_start" | "slow_decode", at_ms: number, length_ms: number, text: string, other: {id: string} | null}} RequestDelay */
/** @typedef {{id: string, client: string | null, source: string, at_ms: number, time_to_first_output_ms: number | null, e2e_ms: number, prompt_tokens: number | null, uncached_tokens: number | null}} Neighbour */
/** @typedef {{request: RequestRecord, breakdown: SpentTime[], breakdown_text: string, broke_cache: boolean, cache_text: string | null, pace_text: string, failure: LostTime | null, delays: RequestDelay[], remedies: string[], beside: Neighbour[], beside_total: number}} RequestStory */
