// One visit to one URL. When the reader leaves, its polling stops and nothing it shows is seen.

class View {
  #closed = false;
  #shown = false;
  /** @type {(() => void) | null} */
  #whenShown = null;

  /**
   * @param {string} path
   * @param {string} id what stood for :id in the route, decoded
   * @param {URLSearchParams} query
   */
  constructor(path, id, query) {
    this.path = path;
    this.id = id;
    this.query = query;
  }

  get closed() {
    return this.#closed;
  }

  close() {
    this.#closed = true;
  }

  /**
   * Shows the whole page, by {@link patch}, so it may be called again and again.
   * @param {string} title for the browser's tab
   * @param {Children} content
   */
  show(title, ...content) {
    if (this.#closed) return;
    this.#shown = true;
    document.title = `${printable(title)} · streamgauge`;
    shell.main.ariaBusy = null;
    keepingFocus(() => patch(shell.main, content));
    this.#whenShown?.();
    this.#whenShown = null;
  }

  /** @param {() => void} task */
  onceShown(task) {
    this.#whenShown = task;
  }

  /**
   * @param {string} title
   * @param {string} message
   */
  showProblem(title, message) {
    this.show(title, h("div", { class: "problem", role: "alert" },
      h("h1", null, title), h("p", { class: "muted" }, message), h("a", { class: "button", href: "#/" }, "Go to the overview")));
  }

  /**
   * This view's address with some parameters changed. Null removes one.
   * @param {Query} changes
   */
  hrefWith(changes) {
    return hrefOf(this.path, { ...Object.fromEntries([...this.query.keys()].map((name) => [name, this.query.getAll(name)])), ...changes });
  }

  /**
   * Does a task once, and again if the server was gone.
   * @param {() => unknown} task
   */
  load(task) {
    this.poll(async () => {
      await task();
      return false;
    }, 2000);
  }

  /**
   * Does a task now and after each pause, until it returns false. The pause is at least five
   * times what the task took, and lasts while the tab is hidden. What the task throws is shown.
   * @param {() => Promise<unknown>} task
   * @param {number} pauseMS
   */
  async poll(task, pauseMS) {
    const owner = Symbol();
    while (!this.#closed) {
      const began = performance.now();
      let pause = 2000;
      try {
        if ((await task()) === false) break;
        showTrouble(owner, null);
        pause = Math.max(pauseMS, 5 * (performance.now() - began));
      } catch (error) {
        if (this.#closed || !this.#survives(owner, error)) break;
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
      while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    showTrouble(owner, null);
  }

  /**
   * Shows a failure, and says whether to try again.
   * @param {symbol} owner
   * @param {unknown} error
   */
  #survives(owner, error) {
    if (!(error instanceof ApiError)) {
      this.showProblem("This page failed", String(error));
      reportError(error);
    } else if (error.status === 401) {
      askForToken();
    } else if (error.status === 404) {
      // It may be in flight, or on its way from another replica.
      this.showProblem("Not found", `${error.message.replace(/\.$/, "")}. If it is still to come, it will appear here.`);
      return true;
    } else if (error.status >= 400 && error.status < 500) {
      this.showProblem("The server refused this", error.message);
      this.close();
    } else {
      if (!currentView || !currentView.#shown) patch(shell.main, nothing("Waiting for the server…"));
      showTrouble(owner, error);
      return true;
    }
    return false;
  }
}
