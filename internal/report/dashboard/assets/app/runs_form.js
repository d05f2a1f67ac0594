// The form that starts a run. The server checks the plan, and lays it out after each change.

/** @typedef {{field: string | null, message: string}} PlanMistake */

route("/runs/new", async (view) => {
  /** @type {{upstreams: UpstreamStatus[]}} */
  const { upstreams } = await api("upstreams");
  new RunForm(view, upstreams, await draftFor(view, upstreams)).check();
});

class RunForm {
  /** @type {RunAccount | null} */
  #preview = null;
  /** @type {PlanMistake[]} */
  #mistakes = [];
  /** Counts the calls to the server, so that a late answer is dropped. */
  #asked = 0;
  #checking = false;
  #starting = false;

  /**
   * @param {View} view
   * @param {UpstreamStatus[]} upstreams
   * @param {Draft} draft
   */
  constructor(view, upstreams, draft) {
    this.view = view;
    this.upstreams = upstreams;
    this.draft = draft;
  }

  get values() {
    return this.draft.values;
  }

  async check() {
    if (this.#starting) return;
    keepDraft(this.draft);
    const turn = ++this.#asked;
    const { suite, since, agents, trace } = this.values;
    const unchosen = suite === "traffic" && !since?.trim() && !agents?.trim() && !trace;
    this.#checking = !unchosen;
    if (unchosen) [this.#preview, this.#mistakes] = [null, []];
    this.#show();
    if (unchosen) return;
    const { answer, mistakes } = await this.#postPlan("plans/report");
    if (turn !== this.#asked) return;
    [this.#preview, this.#mistakes, this.#checking] = [answer?.runs[0] ?? null, mistakes, false];
    this.#show();
  }

  async #start() {
    if (this.#starting) return;
    this.#asked++;
    [this.#starting, this.#checking] = [true, false];
    this.#show();
    const { answer, mistakes } = await this.#postPlan("runs");
    if (this.view.closed) return;
    if (answer) {
      location.hash = runHref(answer.run_id) + queryString({ baseline: this.values.suite === this.draft.suiteBefore ? this.view.query.get("from") : null });
      return;
    }
    [this.#starting, this.#mistakes] = [false, mistakes];
    this.#show();
    /** @type {HTMLElement | null} */ (document.querySelector(".run-form [aria-invalid]"))?.focus();
  }

  /** @param {File | undefined} file */
  async #chooseTrace(file) {
    const { answer, mistakes } = file ? await this.#post("traces", file, { name: file.name }) : { answer: null, mistakes: [] };
    this.values.trace = answer?.trace ?? "";
    if (mistakes.length === 0) return this.check();
    this.#asked++;
    [this.#preview, this.#checking, this.#mistakes] = [null, false, [{ ...mistakes[0], field: "trace" }]];
    this.#show();
  }

  #dropTrace() {
    /** @type {HTMLInputElement} */ (document.getElementById("plan-trace")).value = "";
    this.#chooseTrace(undefined);
  }

  /** @param {string} address */
  async #postPlan(address) {
    // The server would take its first.
    if (!this.values.upstream) return { answer: null, mistakes: [{ field: "upstream", message: "Choose the engine to measure." }] };
    return this.#post(address, planOf(this.values));
  }

  /**
   * @param {string} address
   * @param {unknown} body
   * @param {Query} [query]
   * @returns {Promise<{answer: any, mistakes: PlanMistake[]}>}
   */
  async #post(address, body, query) {
    try {
      return { answer: await api(address, { method: "POST", body, query }), mistakes: [] };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 401) askForToken();
      const fields = this.#fields();
      const all = error.mistakes.length > 0 ? error.mistakes : [{ field: null, message: error.message.replace(/^the plan, line \d+: /, "") }];
      return { answer: null, mistakes: all.map(({ field, message }) => ({ field: fields.some(({ name }) => name === field) ? field : null, message: inFieldWords(message, fields) })) };
    }
  }

  /** @returns {PlanField[]} */
  #fields() {
    return [
      { name: "upstream", label: "Upstream", options: this.upstreams.map((one) => one.name), help: "One of this server's engines." },
      { name: "model", label: "Model", usual: this.#models()[0] ?? "the engine's first", help: "" },
      { name: "configuration", label: "Name", help: "What comparisons call this configuration, like fp8." },
      ...fieldsOfSuite(this.values.suite),
    ];
  }

  #models() {
    return this.upstreams.find((one) => one.name === this.values.upstream)?.models?.map((model) => model.id) ?? [];
  }

  /** @param {PlanField} field */
  #field({ name, label, help, usual, kind, options }) {
    const wrong = this.#mistakes.find(({ field }) => field === name);
    const value = this.values[name] ?? "";
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => {
      this.values[name] = kind !== "check" ? target.value : target.checked ? "true" : "";
      keepDraft(this.draft);
    };
    const common = { id: `plan-${name}`, name, "aria-invalid": wrong && "true", "aria-describedby": `about-${name}`, oninput, onchange: () => this.check() };
    const typed = { ...common, placeholder: usual, spellcheck: "false", autocapitalize: "off", autocomplete: "off" };
    const control = kind === "check" ? h("input", { ...common, type: "checkbox", checked: value === "true" })
      : kind === "file" ? h("input", { ...common, type: "file", oninput: null, onchange: ({ target }) => this.#chooseTrace(target.files[0]) })
      : kind === "lines" ? h("textarea", { ...typed, rows: 2 }, value)
      : options ? h("select", common, (name !== "upstream" || !value) && h("option", { key: "", value: "" }, name === "upstream" ? "Choose one" : "default"),
        options.map((option) => h("option", { key: option, value: option, selected: option === value }, option)))
      : h("input", { ...typed, value, list: name === "model" && "plan-models" });
    return h("div", { class: `field run-field ${kind ?? ""}`, key: `${this.values.suite} ${name}` },
      h("label", { for: common.id }, label), control,
      h("small", { id: `about-${name}`, class: wrong ? "run-toned bad" : "muted" }, wrong ? prose(wrong.message) : help),
      kind === "file" && value && h("button", { id: "no-trace", class: "button", type: "button", onclick: () => this.#dropTrace() }, givenName(value.replace(/^upload:\w+:/, "")), " ×"));
  }

  /** @param {string} suite */
  #chooseSuite(suite) {
    changeSuite(this.draft, suite);
    [this.#preview, this.#mistakes] = [null, []];
    rewriteAddress(this.view.hrefWith({ suite }));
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
      this.draft.otherEngine && h("div", { id: "other-engine", class: "notice doubt" }, "That run measured ", givenName(this.draft.otherEngine),
        ", which is no upstream of this server. Choose one, and give the run a name of its own. The model, name and labels were left out."),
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
    const [preview, mistakes] = [this.#preview, this.#mistakes];
    const warnings = (preview?.run.warnings ?? []).map(({ message }) => ({ label: "", text: inFieldWords(message, fields), tone: "doubt" }));
    /** @param {PlanMistake} mistake */
    const told = ({ field, message }) => notice("bad", field && h("b", null, `${fields.find(({ name }) => name === field)?.label}: `), prose(message));
    return card({ id: "preview", title: "What it will send", about: "A dry run. Nothing is sent until you start." },
      h("button", { id: "start", class: "button primary", "aria-disabled": this.#starting && "true" }, this.#starting ? "Starting…" : "Start the run"),
      h("div", { class: "run-preview", role: "status", "aria-busy": String(this.#checking) },
        mistakes.map(told),
        preview ? [facts(preview.facts.map(({ label: name, text }) => [name, text])), reportLines(warnings)]
          : mistakes.length === 0 && h("p", { class: "muted" }, this.#checking ? "Laying out the plan…" : "Say what to replay: recorded traffic since some time, a trace, or a number of agents.")));
  }
}
