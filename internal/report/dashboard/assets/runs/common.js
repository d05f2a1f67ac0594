// What the views of runs share.

/**
 * A size as plans give it.
 * @type {Unit}
 */
function plannedSize(tokens) {
  return tokens > 0 && tokens % 1024 === 0 ? `${tokens / 1024}k` : String(tokens);
}

/** @type {Unit} */
function requestRate(perSecond) {
  return perSecond < 9.995 ? fixed(perSecond, 2) : decimal(perSecond);
}

/** @type {Unit} */
function runLength(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)}m${seconds % 60}s` : `${Math.floor(seconds / 3600)}h${Math.floor(seconds / 60) % 60}m`;
}

/**
 * Says how a run, a check or a comparison came out.
 * @param {string} status
 * @param {string} [text]
 */
function outcomeWord(status, text = words(status)) {
  /** @type {Record<string, Tone>} */
  const tones = { completed: "good", passed: "good", better: "good", running: "accent", interrupted: "doubt", inconclusive: "doubt", failed: "bad", worse: "bad" };
  return badge(text, tones[status] ?? "plain");
}

/**
 * An imported run may not say when it was measured.
 * @param {RunHeadline} run
 */
function runIsDated(run) {
  return !run.started_at.startsWith("0001-");
}

/**
 * Whether the run came from another tool's file, which has few of our figures.
 * @param {Run} run
 */
function runIsForeign(run) {
  return Boolean(run.imported) && run.imported?.shape !== "streamgauge";
}

/**
 * A card whose id is its own even where a page has several runs.
 * @param {Run} run
 * @param {string} part
 * @param {{title: Child, about?: Child, actions?: Child}} head
 * @param {Children} content
 */
function runCard(run, part, head, ...content) {
  return card({ ...head, id: `run-${run.run_id}-${part}` }, content);
}

/**
 * Up to three charts side by side. One that wraps takes the whole width.
 * @param {Children} cards
 */
function chartRow(...cards) {
  return h("div", { class: "run-charts" }, cards);
}

/**
 * Marks what observation contradicts, or could not confirm.
 * @param {Child} content
 * @param {boolean | null} verified
 * @param {string} subject such as "The cache state"
 * @returns {Child}
 */
function verifiedMark(content, verified, subject) {
  if (verified) return content;
  const [sign, tone, meaning] = verified === null ? ["?", "doubt", "could not be verified"] : ["!", "bad", "is not what was meant"];
  const tip = `${subject} ${meaning}.`;
  return [content, h("span", { class: `run-mark ${tone}`, tabindex: 0, role: "img", "aria-label": tip, "data-tip": tip }, sign)];
}

/**
 * The command line's sentences, as a list.
 * @param {ReportLine[]} lines
 */
function reportLines(lines) {
  return lines.length > 0 && h("ul", { class: "run-lines" }, lines.map(({ text, tone }) => h("li", { class: tone || null }, prose(text))));
}

/** @param {RunWarning[] | null} warnings */
function warningLines(warnings) {
  return reportLines((warnings ?? []).map(({ message }) => ({ label: "", text: message, tone: "doubt" })));
}

/**
 * A share as a bar, beside its value.
 * @param {number} share
 * @param {Child} text
 */
function shareBar(share, text) {
  return h("span", { class: "run-share" }, h("i", { style: { "--share": `${100 * Math.min(share, 1)}%` } }), h("span", null, text));
}

/**
 * The engine's own figures have the units of ours.
 * @param {string} field
 * @returns {Definition}
 */
function runFigure(field) {
  if (field === "server.decode_tok_s") return { label: "Engine decode tok/s", unit: decimal, meaning: "The decode rate that the engine reports of itself." };
  if (field === "server.prefill_tok_s") return { label: "Engine prefill tok/s", unit: decimal, meaning: "The prefill rate that the engine reports of itself." };
  return definitionOf(/** @type {FigureName} */ (field));
}

/**
 * @param {string} field
 * @param {string} [label]
 */
function runTerm(field, label) {
  return explained(label ?? runFigure(field).label, runFigure(field).meaning);
}

/**
 * A column of one statistic. It is left out where no row has it, if it is `optional`.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => RunFigures} figuresOf
 * @param {string} field
 * @param {{label?: string, which?: Statistic, optional?: boolean}} [options]
 * @returns {Column<Row> | false}
 */
function statisticColumn(rows, figuresOf, field, { label, which = "p50", optional } = {}) {
  const name = /** @type {FigureName} */ (field.startsWith("server.") ? "decode_tok_s" : field);
  /** @param {Row} row */
  const cell = (row) => (name !== field && !figuresOf(row)?.[field]?.n ? dash("The engine did not report it.") : statistic(name, figuresOf(row)?.[field], which));
  return (!optional || rows.some((row) => figuresOf(row)?.[field]?.[which] != null)) && { title: runTerm(field, label), numeric: true, cell };
}

/**
 * The columns that say what was sent, and how much of it counts. A title is a node, so each table needs its own.
 * @returns {Record<"size" | "actual" | "valid", Column<RunSize & RunCounts>>}
 */
function stepColumns() {
  return {
    size: { title: explained("Size", "The prompt size that was asked for, in tokens. k is 1,024."), cell: (step) => plannedSize(step.target_tokens) },
    actual: {
      title: explained("Actual", "The median of the engine's own counts of the prompts."),
      numeric: true,
      cell: (step) => (step.actual_tokens === null ? dash(stepGap(step) ?? "The engine's counts are not known.") : verifiedMark(whole(step.actual_tokens), step.size_verified, "The size")),
    },
    valid: {
      title: explained("Valid", "Valid attempts of all attempts. The figures are of the valid ones."),
      numeric: true,
      cell: (step) => (step.attempted === 0 ? dash("Not measured.") : step.valid === step.attempted ? `${step.valid}/${step.attempted}`
        : h("b", { class: "run-toned bad" }, explained(`${step.valid}/${step.attempted}`, failuresText(step)))),
    },
  };
}

/** @param {RunCounts} counts */
function failuresText(counts) {
  return Object.entries(counts.failures ?? {}).map(([kind, n]) => `${whole(n)} ${words(kind)}`).join(", ");
}

/**
 * Why a cell or rung has no figures, if it has none.
 * @param {RunCounts} step
 */
function stepGap(step) {
  if (step.attempted === 0) return "Not measured.";
  return step.valid === 0 ? `No attempt was valid: ${failuresText(step)}.` : null;
}

/**
 * Means over the repeats, for the rows that have them.
 * @param {Run} run
 * @param {{name: string, intervals: RunIntervals}[]} all
 * @param {string[]} keys fields, with "cold." or "cached." before those of a rung
 */
function intervalsCard(run, all, keys) {
  const rows = all.filter((row) => keys.some((key) => row.intervals?.[key]));
  return rows.length > 0 && runCard(run, "intervals", { title: "Over the repeats", about: "The mean of each repeat's figure, with its 95% interval." }, dataTable({
    label: "Means over the repeats",
    rows,
    columns: [{ title: "Step", cell: (row) => row.name }, ...keys.map((key) => {
      const [, turn, field] = key.match(/^(cold\.|cached\.)?(.*)$/) ?? [];
      const { label, unit } = runFigure(field);
      /** @param {{intervals: RunIntervals}} row */
      const cell = ({ intervals }) => {
        const interval = intervals?.[key];
        return !interval ? dash("Too few repeats have it.") : [
          h("span", { tabindex: 0, "data-tip": `mean of ${plural(interval.repeats?.length ?? 0, "repeat")}` }, unit(interval.mean)),
          h("span", { class: "muted" }, ` (${unit(interval.low)} to ${unit(interval.high)})`)];
      };
      return { title: runTerm(field, turn ? `${label}, ${turn.slice(0, -1)}` : label), numeric: true, cell };
    })],
  }));
}
