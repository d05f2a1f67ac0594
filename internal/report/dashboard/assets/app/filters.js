// The filters of the live views. Their names in the URL are the API's.

/** What traffic is split and filtered by. Each is a field of a record and a parameter of the API. */
const everyDimension = /** @type {const} */ ([
  { name: "model", label: "Model", missing: "Neither the request nor the response named a model." },
  { name: "client", label: "Client", missing: "The request had no User-Agent and no X-Streamgauge-Client." },
  { name: "upstream", label: "Upstream", missing: "The upstream has no name." },
  { name: "replica", label: "Replica", missing: "It was imported, or is from before its replica joined the fleet." },
]);

/** @typedef {(typeof everyDimension)[number]} Dimension */

/** Those that are shown: a server on its own has no replicas. */
function dimensions() {
  return everyDimension.filter(({ name }) => name !== "replica" || serverStatus?.replica);
}

const timeWindows = new Map([["15m", "Last 15 minutes"], ["1h", "Last hour"], ["6h", "Last 6 hours"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"], ["today", "Today"]]);

const filterNames = ["since", "until", ...everyDimension.map(({ name }) => name), "outcome", "source", "api", "conversation", "run"];

/**
 * @param {View} view
 * @returns {Query}
 */
function filtersOf(view) {
  return Object.fromEntries(filterNames.flatMap((name) => (view.query.get(name) ? [[name, view.query.get(name)]] : [])));
}

/** The names that each dimension's menu offers: those seen since the page was loaded. */
const seenNames = new Map(everyDimension.map(({ name }) => [name, /** @type {Set<string>} */ (new Set())]));
let askedForNames = false;

/** @param {(dimension: Dimension) => (string | null)[]} namesIn most wanted first */
function learnNames(namesIn) {
  const most = 200;
  for (const dimension of dimensions()) {
    const seen = seenNames.get(dimension.name);
    for (const name of namesIn(dimension)) if (name && seen && seen.size < most) seen.add(name);
  }
}

/** @param {{key: string | null, rest?: boolean}[]} groups */
function namesOf(groups) {
  return groups.filter(({ rest }) => !rest).map(({ key }) => key);
}

/**
 * Fills the menus from the last week, once, since a filtered answer names only what was chosen.
 * @param {View} view
 * @param {() => void} redraw
 */
function learnRecentNames(view, redraw) {
  if (askedForNames) return;
  view.load(async () => {
    /** @type {Overview} */
    const week = await api("overview", { query: { since: "7d" } });
    askedForNames = true;
    learnNames(({ name }) => namesOf(week.groups[name]));
    redraw();
  });
}

/** @typedef {{name: string, label: string, choices: [string, string][]}} FilterMenu The first choice is the default. */

/**
 * A menu for the time and for each dimension, and a chip for any other filter in the URL.
 * @param {View} view
 * @param {"1h" | "24h" | "" | null} defaultWindow empty for all time, and null for no such menu
 * @param {FilterMenu[]} [more]
 */
function filterBar(view, defaultWindow, more = []) {
  /** @type {Query} */
  const chosen = { ...filtersOf(view), cause: view.query.get("cause"), finding: view.query.get("finding") };
  // With an end and no start, the default is counted back from that end.
  const usual = chosen.until ? "" : defaultWindow ?? "";
  /** @type {FilterMenu[]} */
  const menus = [
    { name: "since", label: "Time", choices: usual ? [...timeWindows] : [["", { "1h": "The hour before", "24h": "The day before", "": "Any time" }[defaultWindow ?? ""]], ...timeWindows] },
    ...dimensions().map(({ name, label }) => ({
      name,
      label,
      choices: /** @type {[string, string][]} */ ([["", `All ${name}s`], ...[...(seenNames.get(name) ?? [])].sort().map((seen) => [seen, seen])]),
    })),
    ...more,
  ];
  /** @param {Query} changes */
  const hrefWith = (changes) => view.hrefWith({ ...changes, ...(timeWindows.has(String(changes.since)) && { until: null }), cursor: null });
  return h("div", { class: "filters", role: "search", "aria-label": "Filters" },
    menus.slice(defaultWindow === null ? 1 : 0).map(({ name, label, choices }) => {
      const current = view.query.get(name) || (name === "since" ? usual : "");
      const all = choices.some(([value]) => value === current) ? choices : [...choices, [current, name === "since" ? `Since ${timeAsGiven(current)}` : current]];
      return h("select", { key: name, name, "aria-label": label, class: name !== "since" && chosen[name] ? "set" : null, onchange: (event) => (location.hash = hrefWith({ [name]: event.target.value })) },
        all.map(([value, text]) => h("option", { key: value, value, selected: value === current }, text)));
    }),
    Object.keys(chosen).filter((name) => chosen[name] && !menus.some((menu) => menu.name === name)).map((name) =>
      h("a", { class: "button set", key: name, href: hrefWith({ [name]: null }), "aria-label": `Remove the filter on ${name}` }, `${name}: `, givenName(name === "until" ? timeAsGiven(String(chosen[name])) : String(chosen[name])), " ×")));
}

/**
 * A time that a link gave is shown in the reader's zone.
 * @param {string} text
 */
function timeAsGiven(text) {
  return text.endsWith("Z") && Date.parse(text) ? clock(text) : text;
}
