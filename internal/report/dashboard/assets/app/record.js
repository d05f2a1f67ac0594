// How the fields of one record are shown, wherever it appears.

/** @param {string} id */
function requestHref(id) {
  return hrefOf(`/requests/${encodeURIComponent(id)}`);
}

/** @param {string} id */
function requestLink(id) {
  return h("a", { class: "mono", href: requestHref(id) }, shortID(id));
}

/** @param {string} id */
function conversationHref(id) {
  return hrefOf(`/conversations/${encodeURIComponent(id)}`);
}

/**
 * @param {Named} request
 * @param {Dimension} dimension
 */
function nameIn(request, { name, missing }) {
  const given = request[name];
  return given ? givenName(given) : dash(missing);
}

/**
 * Who sent a request where, to follow a page's title.
 * @param {Named} request
 * @returns {Child}
 */
function namesAfter(request) {
  return dimensions().map(({ name }) => request[name] && [` · ${name} `, h("b", null, givenName(request[name]))]);
}

/** @type {Record<string, string>} */
const outcomeLabels = { ok: "ok", http_error: "failed at once", stream_error: "failed midway", truncated: "cut short", client_abort: "left early", upstream_error: "unanswered" };

/** @param {string} name */
function causeLabel(name) {
  return { cache: "Any cache break", failure: "Any failure" }[name] ?? causes.find((cause) => cause.name === name)?.label ?? words(name);
}

/** @param {RequestRecord} record */
function endingOf({ outcome, status, error_class: errorClass }) {
  const how = errorClass ? causeLabel(errorClass) : outcomeLabels[outcome];
  return outcome === "http_error" && status ? `${how} (HTTP ${status})` : how;
}

/** @param {RequestRecord} record */
function outcomeBadge(record) {
  return badge(endingOf(record), record.outcome === "ok" ? "good" : record.outcome === "client_abort" ? "doubt" : "bad");
}

/**
 * A record's figure, or a dash with this record's own reason.
 * @param {RequestRecord} record
 * @param {RecordFigure} name
 * @returns {Child}
 */
function recordValue(record, name) {
  const value = record[name];
  if (value == null) return dash(whyUnknown(record, name));
  return (name === "output_tokens" && record.output_token_source === "chunks" ? "~" : "") + definitionOf(name).unit(value);
}

/**
 * The warnings of a record that say why it lacks a figure.
 * @type {Partial<Record<RecordFigure, string[]>>}
 */
const warningsAbout = {
  prompt_tokens: ["usage_missing"],
  output_tokens: ["usage_missing"],
  cached_tokens: ["cached_tokens_missing", "usage_missing"],
  uncached_tokens: ["cached_tokens_missing", "usage_missing"],
  prefix_cache_hit: ["cached_tokens_missing", "usage_missing"],
  decode_tok_s: ["several_choices", "usage_missing"],
};

/**
 * @param {RequestRecord} record
 * @param {RecordFigure} name
 */
function whyUnknown(record, name) {
  const { needs } = definitionOf(name);
  if (record.outcome !== "ok") return `The request did not get that far. ${endingOf(record)}.`;
  if (!record.stream && needs.includes("stream")) return "The response was not streamed.";
  const codes = warningsAbout[name] ?? [];
  return record.warnings?.find(({ code }) => codes.includes(code))?.message ?? `Not observed. ${needs}`;
}

/**
 * @param {RecordFigure} name
 * @returns {Column<RequestRecord>}
 */
function recordColumn(name) {
  return { title: term(name), numeric: true, cell: (record) => recordValue(record, name) };
}

/**
 * @param {RequestRecord} record
 * @param {boolean} broke
 */
function cacheBadge({ cache }, broke) {
  if (!cache) return dash("Only a live generation that the engine took up has a cache verdict.");
  const text = ({ hit: "Reused", first_seen: "First seen" }[cache.cause] ?? causeLabel(cache.cause)) + (cache.predicted && cache.cause !== "first_seen" ? " (predicted)" : "");
  return badge(text, broke ? "bad" : "plain");
}

/** @param {{damaged_records?: number, damaged_ids?: string[]}} answer */
function damageNotice({ damaged_records: damaged = 0, damaged_ids: ids = [] }) {
  return damaged > 0 && notice("doubt", `Skipped ${plural(damaged, "damaged record")}: ${ids.join(", ")}. Check the disk; the other records are unaffected.`);
}

/** The stages of a request, in flight and on its timeline. */
const stages = { waiting: "Waiting", reasoning: "Reasoning", answering: "Answering", calling_tool: "Calling a tool" };

/**
 * @param {string} kind a class that gives the sign its colour and pattern
 * @param {Child} label
 */
function signed(kind, label) {
  return h("span", { class: "signed" }, h("i", { class: `sign ${kind}` }), label);
}
