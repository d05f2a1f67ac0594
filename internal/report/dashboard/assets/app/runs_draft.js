// What the run form holds: where that comes from, and how it outlives a reload.

/**
 * @typedef {object} Draft
 * @property {string} entry of the history, to which it belongs
 * @property {PlanValues} values
 * @property {Record<string, PlanValues | undefined>} aside what the other suites' own fields held
 * @property {string} [suiteBefore] of the run to repeat
 * @property {string | null} otherEngine the address that a run to repeat had, if this server has no upstream there
 */

const draftKey = "streamgauge.draft";

/** @param {Draft} draft */
function keepDraft(draft) {
  store("sessionStorage", draftKey, JSON.stringify(draft));
}

/**
 * @param {View} view
 * @param {UpstreamStatus[]} upstreams
 * @returns {Promise<Draft>}
 */
async function draftFor(view, upstreams) {
  /** @type {Draft | null} */
  const kept = JSON.parse(stored("sessionStorage", draftKey) ?? "null");
  if (kept?.entry === currentEntry) return kept;
  const from = view.query.get("from");
  /** @type {Draft} */
  const draft = { entry: currentEntry, values: Object.fromEntries(view.query), aside: {}, otherEngine: null };
  if (from) Object.assign(draft, await draftOfRun(from, upstreams));
  const { values } = draft;
  if (from) draft.suiteBefore = values.suite;
  if (!Object.hasOwn(planSuites, values.suite)) values.suite = "context";
  if (values.upstream === undefined) values.upstream = upstreams[0]?.name ?? "";
  else if (!upstreams.some(({ name }) => name === values.upstream)) values.upstream = "";
  return draft;
}

/**
 * An upstream's name does not say which engine it is, and another replica's loopback is not this one's.
 * @param {string} id
 * @param {UpstreamStatus[]} upstreams
 * @returns {Promise<Pick<Draft, "values" | "otherEngine">>}
 */
async function draftOfRun(id, upstreams) {
  /** @type {[Run, {runs: ListedRun[]}]} */
  const [{ run_id: wholeID, plan, identity }, { runs }] = await Promise.all([api(`runs/${encodeURIComponent(id)}`), api("runs")]);
  const { replica } = runs.find((run) => run.run_id === wholeID) ?? {};
  const elsewhere = replica && replica !== serverStatus?.replica && /^https?:\/\/(127\.|localhost\b|\[::1\])/.test(identity.url);
  const same = elsewhere ? [] : upstreams.filter(({ url }) => url === identity.url);
  const values = planValuesOf(plan);
  if (same.length === 0) {
    return { values: { ...values, upstream: "", model: "", configuration: "", labels: "" }, otherEngine: identity.url + (elsewhere ? ` on replica ${replica}` : "") };
  }
  const { name } = same.find((one) => one.name === plan.upstream) ?? same[0];
  return { values: { ...values, upstream: name, configuration: nameAfter(values.configuration ?? "") }, otherEngine: null };
}

/**
 * A proof's runs are before, after, after 2 and so on. Any other name stays.
 * @param {string} name
 */
function nameAfter(name) {
  return name === "before" ? "after" : name.replace(/^after(?: (\d+))?$/, (_, count = "1") => `after ${Number(count) + 1}`);
}

/**
 * Each suite keeps its own values, since a size or a count that fits one may not fit another.
 * @param {Draft} draft
 * @param {string} suite
 */
function changeSuite(draft, suite) {
  const own = planSuites[draft.values.suite].fields.map(({ name }) => name);
  const shared = ["upstream", "model", "configuration", ...everySuitesFields.map(({ name }) => name)];
  /** @param {string[]} names */
  const only = (names) => Object.fromEntries(Object.entries(draft.values).filter(([name]) => names.includes(name)));
  draft.aside[draft.values.suite] = only(own);
  draft.values = { ...only(shared), ...draft.aside[suite], suite };
}
