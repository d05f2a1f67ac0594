// The document that run views draw (internal/report/document.go), as far as they read it.

/** @typedef {{runs: RunAccount[], compared: ComparedAccount | null}} RunDocument */
/** @typedef {{label: string, text: string, tone: "" | "good" | "bad" | "doubt"}} ReportLine */
/** @typedef {{code: string, message: string}} RunWarning */
/** @typedef {Record<string, Figure | undefined> | null} RunFigures */
/** @typedef {Record<string, {repeats: number[] | null, mean: number, low: number, high: number} | undefined> | null} RunIntervals */
/** @typedef {{attempted: number, valid: number, failures: Record<string, number> | null}} RunCounts */
/** @typedef {{target_tokens: number, actual_tokens: number | null, size_verified: boolean | null}} RunSize */

/** @typedef {{run: Run, facts: ReportLine[], findings: string[], flaws: ReportLine[], cells: {name: string, load: string}[], checks: ReportLine[]}} RunAccount */

/**
 * @typedef {object} RunHeadline
 * @property {string} run_id
 * @property {string} suite
 * @property {string} status
 * @property {string} started_at
 * @property {string | null} ended_at
 * @property {{step: string, requests: number, seconds_left: number | null} | null} progress
 * @property {{upstream: string, model: string | null, engine: string | null, streamgauge_version: string, labels: Record<string, string> | null}} identity
 */

/**
 * @typedef {RunHeadline & {
 *   error: string | null, imported?: {shape: string}, plan: Record<string, any>,
 *   usable_context_tokens: number | null, effective_context_tokens: number | null,
 *   original?: {requests: number, prefix_cache_hit_weighted: number | null, figures: RunFigures},
 *   cells: RunCell[], rungs: RunRung[], checks: RunCheck[] | null, samples: RunSample[] | null, warnings: RunWarning[] | null,
 * }} Run
 */

/**
 * @typedef {RunSize & RunCounts & {
 *   configuration?: string, concurrency: number, rate: number | null, cache: string, cache_verified: boolean | null, eligible: boolean,
 *   throughput_tok_s: number | null, requests_s: number | null, mean_in_flight: number | null, slo_met: number | null,
 *   goodput_requests_s: number | null, prefix_cache_hit_mean: number | null, prefix_cache_hit_weighted: number | null,
 *   figures: RunFigures, figures_by_hit: Record<string, RunFigures> | null, intervals: RunIntervals,
 * }} RunCell
 */
/** @typedef {RunCell & {name: string, load: string, arm: string, workload: string}} NamedCell */

/** @typedef {RunSize & RunCounts & {cold_verified: boolean | null, cached_verified: boolean | null, cold: RunFigures, cached: RunFigures, intervals: RunIntervals}} RunRung */

/**
 * @typedef {RunCounts & {
 *   name: string, status: string, detail: string, group?: string, target_tokens: number | null, depth?: number, pass_rate: number | null,
 *   items?: {distinct: number, passed: number, low: number, high: number}, attempts: {failure?: string, item?: string, note?: string}[] | null,
 * }} RunCheck
 */

/** @typedef {{at_ms: number, gpus: (Record<string, any> & {index: number})[] | null, engine: Record<string, number | null> | null}} RunSample */

/**
 * @typedef {object} ComparedAccount
 * @property {{baseline?: ComparedSide, candidates?: ComparedCandidate[], ranking: Ranking | null, breaches: string[] | null}} result
 * @property {{gates: ReportLine[], speed: ReportLine[], unmatched: ReportLine[]}[]} candidates
 * @property {{lead: ReportLine[], cells: ReportLine[][]}[]} workloads
 * @property {ReportLine[]} left_out
 */
/** @typedef {{name: string, run_ids: string[] | null, requests: number | null, started_at: string | null, ended_at: string | null}} ComparedSide */
/**
 * @typedef {ComparedSide & {
 *   verdict: string, reason: string, warnings: RunWarning[], cells: {name: string, figures: ComparedFigure[]}[],
 *   differences: {kind: string, name: string, baseline: string | null, candidate: string | null}[],
 * }} ComparedCandidate
 */
/**
 * @typedef {{
 *   figure: string, baseline: number | null, candidate: number | null, change: number | null, low: number | null, high: number | null,
 *   repeats: number, verdict: string, confirmed: boolean, withheld: boolean,
 * }} ComparedFigure
 */

/** @typedef {{configurations: {name: string, run_ids: string[], failed_gates: string[]}[], workloads: RankedWorkload[], warnings: RunWarning[]}} Ranking */
/** @typedef {{rank: number, configuration: string, failed_gates: number}} RankedPlace */
/**
 * @typedef {{
 *   name: string, suite: string, by: string, contested_cells: number,
 *   overall: (RankedPlace & {cells: number, wins: number, score: number | null})[] | null, cells: {name: string, entries: RankedEntry[]}[] | null,
 * }} RankedWorkload
 */
/** @typedef {RankedPlace & {share: number, requests: number, throughput_tok_s: number | null, time_to_first_output_ms: number | null, decode_tok_s: number | null, output_tokens: number | null}} RankedEntry */
