// A report as internal/report builds it (report.go, table.go and chart.go). Every value in it is already text.

/** @typedef {{label: string, text: string, tone: string}} ReportLine */
/** @typedef {{sign: string, tone: string, tip: string}} ReportMark */
/** @typedef {{at: number | null, low: number | null, high: number | null, band: number}} ReportSpan */
/**
 * @typedef {{
 *   text: string, aside?: string, tone?: Tone, mark?: ReportMark, tip?: string, badge?: boolean, strong?: boolean,
 *   details_title?: string, details?: string[], share?: number, span?: ReportSpan,
 * }} ReportValue
 */
/** @typedef {{title: string, meaning?: string, kind?: "words" | "names" | "prose", group?: string}} ReportColumn */
/** @typedef {{key?: string, values: ReportValue[], continues?: boolean}} ReportRow */
/** @typedef {{title?: string, row_kind?: string, columns: ReportColumn[], rows: ReportRow[]}} ReportTable */
/** @typedef {{label: string, meaning: string, chosen: boolean, tables: ReportTable[]}} ReportGrid */

/** @typedef {Omit<ChartAxis, "unit" | "tick"> & {unit: UnitName, tick?: UnitName}} ReportAxis */
/** @typedef {{label: string, index: number, dashed?: boolean, points?: ChartPoint[]}} ReportSeries */
/**
 * @typedef {{
 *   label: string, x: ReportAxis, y: ReportAxis, series?: ReportSeries[], height?: number, empty?: string,
 * }} ReportChart
 */

/**
 * @typedef {{
 *   name: string, run_ids: string[] | null, requests: number | null,
 *   started_at: string | null, ended_at: string | null,
 * }} ComparedSide
 */
/** @typedef {{word: string, tone: string, reason: string, baseline: ComparedSide, candidate: ComparedSide}} Verdict */

/**
 * @typedef {{
 *   id?: string, title?: string, subject?: string, meaning?: string, about?: string, layout?: string,
 *   verdict?: Verdict, facts?: ReportLine[], tables?: ReportTable[], lines?: ReportLine[], notes?: ReportLine[],
 *   tiles?: {label: string, meaning: string, value: ReportValue, note: string}[],
 *   commands?: ReportLine[], grids?: ReportGrid[], chart?: ReportChart, plan?: object,
 *   progress?: {step: string, text: string, done: number, total: number},
 * }} ReportSection
 */
/**
 * @typedef {{
 *   name: string, title: string, badges?: ReportValue[], about?: string[], started_at?: string,
 *   sections: ReportSection[],
 * }} DrawnReport
 */
