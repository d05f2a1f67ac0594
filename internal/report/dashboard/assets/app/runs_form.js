// The form that starts a run. The server checks the plan, and lays it out after each change.

/** @typedef {{name: string, reachable: boolean, models: {id: string}[] | null}} RunTarget */
/** @typedef {{field: string | null, message: string}} PlanMistake */

route("/runs/new", async (view) => {
  const from = view.query.get("from");
  /** @type {[{upstreams: RunTarget[]}, Run | null]} */
  const [{ upstreams }, earlier] = await Promise.all([api("upstreams"), from ? api(`runs/${encodeURIComponent(from)}`) : null]);
  const values = earlier ? planValuesOf(earlier.plan) : { suite: view.query.get("suite") ?? "" };
  if (!Object.hasOwn(planSuites, values.suite)) values.suite = "context";
  if (!upstreams.some((one) => one.name === values.upstream)) values.upstream = upstreams[0]?.name ?? "";
  new RunForm(view, upstreams, values).check();
});

class RunForm {
  /** @type {RunAccount | null} */
  #preview = null;
  /** @type {PlanMistake | null} */
  #mistake = null;
  /** Counts the calls to the server, so that a late answer is dropped. */
  #asked = 0;
  #checking = false;
  #starting = false;

  /**
   * @param {View} view
   * @param {RunTarget[]} upstreams
   * @param {PlanValues} values
   */
  constructor(view, upstreams, values) {
    this.view = view;
    this.upstreams = upstreams;
    this.values = values;
  }

  async check() {
    if (this.#starting) return;
    const turn = ++this.#asked;
    const { suite, since, agents } = this.values;
    const unchosen = suite === "traffic" && !since?.trim() && !agents?.trim();
    this.#checking = !unchosen;
    if (unchosen) this.#preview = this.#mistake = null;
    this.#show();
    if (unchosen) return;
    const { answer, mistake } = await this.#post("plans/report");
    if (turn !== this.#asked) return;
    [this.#preview, this.#mistake, this.#checking] = [answer?.runs[0] ?? null, mistake, false];
    this.#show();
  }

  async #start() {
    if (this.#starting) return;
    this.#asked++;
    [this.#starting, this.#checking] = [true, false];
    this.#show();
    const { answer, mistake } = await this.#post("runs");
    if (this.view.closed) return;
    if (answer) {
      location.hash = runHref(answer.run_id);
      return;
    }
    [this.#starting, this.#mistake] = [false, mistake];
    this.#show();
    document.getElementById(`plan-${mistake?.field}`)?.focus();
  }

  /**
   * @param {string} address
   * @returns {Promise<{answer: any, mistake: PlanMistake | null}>}
   */
  async #post(address) {
    try {
      return { answer: await api(address, { method: "POST", body: planOf(this.values) }), mistake: null };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 401) askForToken();
      // A mistake in a plan begins with its setting's name.
      const message = error.message.replace(/^the plan, line \d+: /, "");
      const [lead, name] = message.match(/^([\w-]+):? /) ?? ["", ""];
      const field = error.status === 400 ? this.#fields().find((one) => one.name === name.replaceAll("-", "_").replace(/^label$/, "labels")) : null;
      return { answer: null, mistake: { field: field?.name ?? null, message: field && lead.includes(":") ? message.slice(lead.length) : message } };
    }
  }

  /** @returns {PlanField[]} */
  #fields() {
    return [
      { name: "upstream", label: "Upstream", options: this.upstreams.map((one) => one.name), help: "One of this server's engines." },
      { name: "model", label: "Model", usual: this.#models()[0] ?? "the engine's first", help: "" },
      { name: "configuration", label: "Name", help: "What comparisons call this configuration, like fp8." },
      ...planSuites[this.values.suite].fields,
      ...everySuitesFields,
    ];
  }

  #models() {
    return this.upstreams.find((one) => one.name === this.values.upstream)?.models?.map((model) => model.id) ?? [];
  }

  /** @param {PlanField} field */
  #field({ name, label, help, usual, kind, options }) {
    const wrong = this.#mistake?.field === name;
    const value = this.values[name] ?? "";
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => (this.values[name] = kind !== "check" ? target.value : target.checked ? "true" : "");
    const common = { id: `plan-${name}`, name, "aria-invalid": wrong && "true", "aria-describedby": `about-${name}`, oninput, onchange: () => this.check() };
    const typed = { ...common, placeholder: usual, spellcheck: "false", autocapitalize: "off", autocomplete: "off" };
    const control = kind === "check" ? h("input", { ...common, type: "checkbox", checked: value === "true" })
      : kind === "lines" ? h("textarea", { ...typed, rows: 2 }, value)
      : options ? h("select", common, name !== "upstream" && h("option", { value: "" }, "default"), options.map((option) => h("option", { value: option, selected: option === value }, option)))
      : h("input", { ...typed, value, list: name === "model" && "plan-models" });
    return h("div", { class: `field run-field ${kind ?? ""}`, key: name },
      h("label", { for: common.id }, label), control,
      h("small", { id: `about-${name}`, class: wrong ? "run-toned bad" : "muted" }, wrong ? this.#mistake?.message : help));
  }

  /** @param {string} suite */
  #chooseSuite(suite) {
    this.values.suite = suite;
    this.#preview = this.#mistake = null;
    history.replaceState(null, "", this.view.hrefWith({ suite }));
    this.check();
  }

  #show() {
    const fields = this.#fields();
    const suites = Object.entries(planSuites).map(([suite, { label, about }]) => h("label", { id: `suite-${suite}` },
      h("input", { type: "radio", name: "suite", checked: suite === this.values.suite, onchange: () => this.#chooseSuite(suite) }),
      h("b", null, label), h("small", { class: "muted" }, about)));
    /** @param {SubmitEvent} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.#start();
    };
    this.view.show("Start a run",
      pageHead("Start a run", { about: "It sends made-up requests to the engine, beside any live traffic. An empty field takes its default." }),
      h("form", { class: "run-form", novalidate: true, onsubmit },
        h("div", { class: "card" },
          h("div", { class: "run-suites", role: "radiogroup", "aria-label": "Suite" }, suites),
          h("div", { class: "run-fields" }, fields.filter((field) => !field.more).map((field) => this.#field(field))),
          h("details", { id: "more" }, h("summary", null, "More settings"),
            h("div", { class: "run-fields" }, fields.filter((field) => field.more).map((field) => this.#field(field)))),
          h("datalist", { id: "plan-models" }, this.#models().map((model) => h("option", { value: model })))),
        this.#previewCard(fields)));
    document.querySelector("#more:has([aria-invalid])")?.setAttribute("open", "");
  }

  /** @param {PlanField[]} fields */
  #previewCard(fields) {
    const [preview, mistake] = [this.#preview, this.#mistake];
    const label = fields.find((field) => field.name === mistake?.field)?.label;
    const warnings = (preview?.run.warnings ?? []).map(({ message }) => ({ label: "", text: message, tone: "doubt" }));
    return card({ id: "preview", title: "What it will send", about: "A dry run. Nothing is sent until you start." },
      h("button", { id: "start", class: "button primary", "aria-disabled": this.#starting && "true" }, this.#starting ? "Starting…" : "Start the run"),
      h("div", { class: "run-preview", role: "status", "aria-busy": String(this.#checking) },
        mistake && notice("bad", label && h("b", null, `${label}: `), prose(mistake.message)),
        preview ? [facts(preview.facts.map(({ label: name, text }) => [name, text])), reportLines(warnings)]
          : !mistake && h("p", { class: "muted" }, this.#checking ? "Laying out the plan…" : "Say what to replay: recorded traffic since some time, or a number of agents.")));
  }
}
