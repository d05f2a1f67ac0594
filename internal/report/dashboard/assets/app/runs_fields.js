// The settings that the form offers. Each is a key of a plan, and takes what its flag does.

/**
 * `usual` is what an empty field means. `more` folds the field away.
 * @typedef {{name: string, label: string, help: string, usual?: string, kind?: "check" | "lines" | "file", options?: string[], more?: boolean}} PlanField
 */

/** @param {string} usual @returns {PlanField} */
const sizesField = (usual) => ({ name: "contexts", label: "Prompt sizes", usual, help: "In tokens, like 2k,16k." });
/** @type {PlanField} */
const repeatField = { name: "repeat", label: "Repeats", usual: "1", help: "A verdict on speed needs 3 or more." };
/** @type {PlanField} */
const outputField = { name: "output_tokens", label: "Output tokens", usual: "128", help: "The length of each reply. 0 lets it end by itself." };
/** @type {PlanField[]} */
const sloFields = [
  { name: "slo", label: "SLO", usual: "none", help: "Like first_output=2s,itl=50ms. Also first_visible and e2e." },
  { name: "find_max", label: "Find the highest load", kind: "check", help: "Search for the most at which 95% of attempts meet the SLO." },
];

/** @type {Record<string, {label: string, about: string, fields: PlanField[]}>} */
const planSuites = {
  context: {
    label: "Context",
    about: "How speed falls as prompts grow.",
    fields: [sizesField("2k, 8k and so on"), { name: "requests", label: "Prompts at each size", usual: "3, or 1 above 16k", help: "Each gets a follow-up turn." }, outputField, repeatField],
  },
  capacity: {
    label: "Capacity",
    about: "Throughput and latency under load.",
    fields: [
      sizesField("2k"),
      { name: "concurrency", label: "Clients", usual: "1,4,16", help: "Each sends when its last request ends." },
      { name: "cache", label: "Cache states", usual: "cold", help: "Any of cold, warm and shared." },
      { name: "requests", label: "Requests in a cell", usual: "20, or twice the clients", help: "A p95 needs 20." },
      outputField, repeatField, ...sloFields,
      { name: "rate", label: "Rates", more: true, help: "Requests a second, like 0.5,2, sent however the engine keeps up." },
      { name: "arrival", label: "Arrivals", options: ["constant", "poisson"], more: true, help: "The spacing at a rate." },
      { name: "duration", label: "Duration", more: true, help: "Of each cell, like 30s, in place of a number of requests." },
      { name: "shared_prefix", label: "Shared prefix", usual: "50%", more: true, help: "Of a prompt, in shared cells." },
      { name: "words", label: "Words", more: true, help: "Ask each reply for exactly this many." },
      { name: "words_policy", label: "A miscount of words", options: ["observe", "strict"], more: true, help: "Strict makes it invalid." },
      { name: "canary", label: "Canaries", kind: "check", more: true, help: "Detect replies that reach the wrong client." },
    ],
  },
  gates: {
    label: "Gates",
    about: "Whether tools, JSON and retrieval work.",
    fields: [
      { name: "gates", label: "Gates", usual: "all", help: "Any of function, session, thinking, retrieval, vision, voice and quality." },
      { ...sizesField("8k and the window"), label: "Sizes for retrieval" },
      { ...repeatField, usual: "3", help: "Each asks other questions." },
      { name: "min_pass_rate", label: "Pass rate", usual: "100%", help: "The share of a gate's attempts that must pass." },
      { name: "stt_upstream", label: "Speech-to-text upstream", usual: "the engine", more: true, help: "For the voice gate, by name." },
      { name: "stt_model", label: "Speech-to-text model", usual: "its first", more: true, help: "" },
      { name: "tts_upstream", label: "Text-to-speech upstream", usual: "the engine", more: true, help: "For the voice gate, by name." },
      { name: "tts_model", label: "Text-to-speech model", usual: "its first", more: true, help: "" },
      { name: "voice", label: "Voice", usual: "alloy", more: true, help: "" },
      { name: "suite_file", label: "Your own questions", kind: "lines", more: true, help: "A suite file's content, as JSON." },
    ],
  },
  traffic: {
    label: "Traffic",
    about: "Your own traffic again, a trace, or coding agents.",
    fields: [
      { name: "since", label: "Recorded traffic since", help: "Like 2h, today or 2026-03-01T14:30." },
      { name: "trace", label: "Or a trace", kind: "file", help: "Mooncake, WEKA, Azure, BurstGPT, Bailian or an OpenAI batch, up to 32 MiB." },
      { name: "agents", label: "Or made-up agents", help: "How many coding agents work at once." },
      { name: "speed", label: "Speed", usual: "1", help: "Divides every pause." },
      repeatField, ...sloFields,
      { name: "until", label: "Until", usual: "now", more: true, help: "The end of the recording." },
      { name: "client", label: "Only this client", more: true, help: "" },
      { name: "conversation", label: "Only this conversation", more: true, help: "" },
      { name: "from_model", label: "Only this model", more: true, help: "" },
      { name: "from_upstream", label: "Only this upstream", more: true, help: "" },
      { name: "limit", label: "Limit", more: true, help: "Take only the first so many requests." },
      { name: "scale", label: "Copies", usual: "1", more: true, help: "Of the recording, run at once." },
      { name: "spread", label: "Spread of the copies", usual: "1s", more: true, help: "Like 1m, to set them out of step as other users are." },
      { name: "max_idle", label: "Longest pause", more: true, help: "Like 10s. Longer ones are cut." },
      { name: "turns", label: "Turns of an agent", usual: "8", more: true, help: "" },
      { ...outputField, more: true, help: "The length of an agent's replies." },
    ],
  },
};

/** @type {PlanField[]} */
const everySuitesFields = [
  { name: "thinking", label: "Thinking", options: ["on", "off", "none", "minimal", "low", "medium", "high", "xhigh", "max"], more: true, help: "On, off, or a level of effort." },
  { name: "answer_tokens", label: "Answer tokens", usual: "256", more: true, help: "The room for an answer that ends by itself." },
  { name: "reasoning_headroom", label: "Reasoning headroom", usual: "2k", more: true, help: "Further room for its reasoning." },
  { name: "window", label: "Window", usual: "the engine's", more: true, help: "In tokens, if it reports none or a wrong one." },
  { name: "seed", label: "Seed", usual: "0", more: true, help: "Fixes the text and the arrivals." },
  { name: "timeout", label: "Timeout", usual: "30m", more: true, help: "Of one request." },
  { name: "max_silence", label: "Longest silence", usual: "2m or more", more: true, help: "The run stops once the engine has given no output for so long." },
  { name: "extra_body", label: "Extra body", kind: "lines", more: true, help: 'JSON to merge into every request, like {"top_p":0.95}.' },
  { name: "labels", label: "Labels", kind: "lines", more: true, help: "What the engine cannot tell, one a line, like gpu=4090." },
  { name: "when_idle", label: "Wait until idle", kind: "check", more: true, help: "Let live traffic stop before each step." },
  { name: "sample_engine", label: "Sample the engine", kind: "check", more: true, help: "Read its queue and KV use every 2 s." },
];

/** @param {string} suite */
function fieldsOfSuite(suite) {
  return [...planSuites[suite]?.fields ?? [], ...everySuitesFields];
}

/**
 * Calls a setting by its field's label, where the server gives its flag or key. A whole command stays as it is.
 * @param {string} text
 * @param {{name: string, label: string}[]} fields
 */
function inFieldWords(text, fields) {
  /** @param {string} found @param {string | undefined} flag @param {string | undefined} key */
  const labelled = (found, flag, key) => {
    const name = flag?.replaceAll("-", "_").replace(/^label$/, "labels") ?? key;
    const field = fields.find((one) => one.name === name);
    return field ? `“${field.label}”` : found;
  };
  return text.replace(/`[^`]*`|(?<=^| )--([a-z-]+)|(?<=^| )([a-z]+_[a-z_]+)(?![\w=])/g, labelled);
}

/**
 * @param {DrawnReport} report
 * @param {{name: string, label: string}[]} fields
 * @returns {DrawnReport}
 */
function reportInFieldWords(report, fields) {
  /** @param {ReportLine} line */
  const reworded = (line) => ({ ...line, text: inFieldWords(line.text, fields) });
  return {
    ...report,
    sections: report.sections.map(({ lines, notes, verdict, ...section }) =>
      ({ ...section, lines: lines?.map(reworded), notes: notes?.map(reworded), verdict: verdict && { ...verdict, reason: inFieldWords(verdict.reason, fields) } })),
  };
}

/** @typedef {Record<string, string>} PlanValues what the fields hold, by name; a ticked one holds "true" */

/** @param {PlanValues} values */
function planOf(values) {
  const names = ["suite", "upstream", "model", ...fieldsOfSuite(values.suite).map((field) => field.name)];
  const lines = [...(values.labels ?? "").split("\n"), values.configuration?.trim() && `configuration=${values.configuration}`].filter((line) => line?.trim());
  // As an object, since the server would split a line at its commas. It refuses a null.
  const labels = Object.fromEntries(lines.map((line) => line.split(/=(.*)/s)).map(([key, value]) => [key.trim(), value?.trim() ?? null]));
  const plan = Object.fromEntries(names.map((name) => [name, values[name]?.trim()]).filter(([, value]) => value));
  return lines.length > 0 ? { ...plan, labels } : plan;
}

/**
 * A run's plan as someone would type it.
 * @param {Record<string, any>} plan
 * @returns {PlanValues}
 */
function planValuesOf({ labels, slo, contexts, ...plan }) {
  const { configuration = "", ...others } = labels ?? {};
  /** @param {Record<string, string>} all */
  const pairs = (all) => Object.entries(all).map((pair) => pair.join("="));
  const texts = Object.entries(plan).filter(([, value]) => value !== null)
    .map(([name, value]) => [name, typeof value === "object" && !Array.isArray(value) ? JSON.stringify(value) : String(value)]);
  return { ...Object.fromEntries(texts), configuration, labels: pairs(others).join("\n"), slo: pairs(slo ?? {}).join(","), contexts: (contexts ?? []).map(plannedSize).join(",") };
}
