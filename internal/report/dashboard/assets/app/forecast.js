// How much more of the traffic fits, and what a change would do.

/** Each is a parameter of the API, and takes what the command's flag does. */
const forecastFields = [
  { name: "slo", label: "SLO", usual: "twice today's p95", help: "Like first_output=2s." },
  { name: "scale", label: "Load", usual: "1", help: "Times today's." },
  { name: "engines", label: "Engines", usual: "1", help: "Each like this one." },
  { name: "slots", label: "Slots", usual: "as today", help: "Requests that can run at once." },
  { name: "cache_tokens", label: "Cache size", usual: "as today", help: "In tokens, like 200k." },
  { name: "fix", label: "Finding fixed", usual: "none", help: "Its cause, like system_changed." },
];

route("/forecast", (view) => {
  const asked = Object.fromEntries(forecastFields.map(({ name }) => [name, view.query.get(name)]));
  /** @type {DrawnReport | null} */
  let report = null;
  /** @type {Map<string, string>} */
  const mistakes = new Map();

  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = new FormData(/** @type {HTMLFormElement} */ (event.target));
    location.hash = view.hrefWith(Object.fromEntries([...typed].map(([name, value]) => [name, String(value).trim()])));
  };
  /** @param {(typeof forecastFields)[number]} field */
  const input = ({ name, label, usual, help }) => h("div", { class: "field run-field", key: name },
    h("label", { for: `ask-${name}` }, label),
    h("input", {
      id: `ask-${name}`, name, value: asked[name] ?? "", placeholder: usual, spellcheck: "false", autocapitalize: "off",
      "aria-invalid": mistakes.has(name) && "true", "aria-describedby": `about-${name}`,
    }),
    h("small", { id: `about-${name}`, class: mistakes.has(name) ? "run-toned bad" : "muted" }, mistakes.get(name) ?? help));
  const show = () => view.show("Forecast",
    pageHead("Forecast", { about: report?.about?.map((part, i) => [i > 0 && " · ", givenName(part)]), actions: filterBar(view, "24h") }),
    h("form", { id: "question", key: "question", class: "card", onsubmit },
      h("div", { class: "question-fields" }, forecastFields.map(input), h("button", { id: "ask", class: "button primary" }, "Forecast"))),
    report ? reportBody(reportInFieldWords(report, forecastFields)) : mistakes.size === 0 && nothing("Playing the traffic…"));

  show();
  learnRecentNames(view, show);
  view.load(async () => {
    try {
      report = await api("forecast/report", { query: { ...filtersOf(view), ...asked } });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 400)) throw error;
      for (const { field, message } of error.mistakes) if (field in asked) mistakes.set(field, message);
      if (mistakes.size === 0) throw error;
    }
    show();
  });
});
