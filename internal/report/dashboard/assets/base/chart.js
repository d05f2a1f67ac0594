// A chart with its legend, a tooltip for pointer and keyboard, and its data as a table.

/**
 * A null y is a gap: no line crosses it. `low` and `high` draw a whisker, and `tag` is written beside the point.
 * `apart` is a gap before it that has no x.
 * @typedef {{x: number, y: number | null, low?: number | null, high?: number | null, tag?: string, apart?: boolean, note?: string, href?: string}} ChartPoint
 */
/**
 * A line joins the points in the order given. `index` chooses colour and marker, and is the series' position unless given.
 * `color` is any CSS colour.
 * @typedef {{label: string, points: ChartPoint[], style?: "line" | "dashed" | "dots" | "bars", index?: number, color?: string}} ChartSeries
 */
/**
 * A linear y axis starts at zero. `time` is in milliseconds since 1970. `tick` writes the labels, if not `unit`.
 * @typedef {{label: string, unit: Unit, tick?: Unit, log?: boolean, time?: boolean, integer?: boolean, min?: number, max?: number, ticks?: number[]}} ChartAxis
 */
/**
 * `empty` says why there would be nothing to draw.
 * @typedef {{label: string, x: ChartAxis, y: ChartAxis, series: ChartSeries[], height?: number, empty?: string}} ChartSpec
 */
/** @typedef {{series: ChartSeries, point: ChartPoint & {y: number}}} ChartMark */

/**
 * Draws once it is in the page, and follows its width and the theme. {@link patch} updates it in place.
 * @param {ChartSpec} spec
 * @returns {HTMLElement}
 */
function chart(spec) {
  return new ChartElement({ ...spec, series: spec.series.map((series, index) => ({ ...series, index: series.index ?? index })) });
}

class ChartElement extends HTMLElement {
  /** @type {uPlot | null} */
  #plot = null;
  /** @type {Set<string>} */
  #hidden = new Set();
  /** @type {ChartMark[]} in order of x */
  #marks = [];
  #current = -1;
  #legend = h("div", { class: "legend" });
  #ring = h("div", { class: "ring", hidden: true });
  #area = h("div", {
    class: "plot",
    role: "img",
    tabindex: 0,
    onpointermove: (event) => event.pointerType === "mouse" && this.#pointAt(this.#nearest(event)),
    onpointerleave: (event) => event.pointerType === "mouse" && this.#pointAt(-1),
    onblur: () => this.#pointAt(-1),
    onclick: (event) => this.#choose(event),
    onkeydown: (event) => this.#step(event),
  });
  #table = h("div");
  #details = h("details", { ontoggle: () => this.#tabulate() }, h("summary", null, "Data"), this.#table);
  #note = h("div");
  #resizes = new ResizeObserver(() => requestAnimationFrame(() => this.#fit()));
  #redraw = () => this.#draw();

  /** @param {ChartSpec} spec */
  constructor(spec) {
    super();
    this.spec = spec;
  }

  connectedCallback() {
    this.replaceChildren(this.#area, this.#note, this.#legend, this.#details);
    this.#draw();
    this.#resizes.observe(this);
    addEventListener("themechange", this.#redraw);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    removeEventListener("themechange", this.#redraw);
    this.#plot?.destroy();
    this.#plot = null;
  }

  /** @param {ChartSpec} spec */
  update(spec) {
    const changed = JSON.stringify(spec) !== JSON.stringify(this.spec);
    this.spec = spec;
    if (changed && this.isConnected) this.#draw();
  }

  #height() {
    return this.spec.height ?? 220;
  }

  #fit() {
    if (this.#plot && this.clientWidth && this.clientWidth !== this.#plot.width) this.#plot.setSize({ width: this.clientWidth, height: this.#height() });
  }

  #draw() {
    const { label, x, y, series, empty } = this.spec;
    const known = series.flatMap((one) => one.points.flatMap((point) => (point.y == null ? [] : [{ series: one, point: { ...point, y: point.y } }])));
    const drawable = known.filter(({ point }) => fitsAxes(this.spec, point));
    const shown = series.filter((one) => !this.#hidden.has(one.label));
    const before = this.#marks[this.#current];
    this.#marks = drawable.filter((mark) => shown.includes(mark.series)).sort((a, b) => a.point.x - b.point.x);
    this.#plot?.destroy();
    this.#plot = null;
    this.#area.style.height = `${this.#height()}px`;
    this.#area.ariaLabel = `${label}: ${y.label} against ${x.label}, ${plural(drawable.length, "point")}. Arrow keys step through them.`;
    this.#area.hidden = this.#legend.hidden = drawable.length === 0;
    this.#details.hidden = known.length === 0;
    patch(this.#note,
      known.length === 0 && nothing(empty ?? "Nothing was measured."),
      drawable.length < known.length && h("p", { class: "muted" }, `${plural(known.length - drawable.length, "point")} at zero cannot be drawn on a log axis.`));
    patch(this.#legend, series.map((one) =>
      h("button", { type: "button", "aria-pressed": String(shown.includes(one)), onclick: () => this.#toggle(one.label) }, swatch(one), givenName(one.label))));
    if (this.#marks.length > 0) {
      this.#plot = drawPlot(this.#area, { ...this.spec, series: shown }, this.clientWidth || 300, this.#height());
      this.#plot.over.append(this.#ring);
    }
    // The reader stays on the same point, once uPlot has laid out its scales.
    const same = this.#marks.findIndex((mark) => mark.series.label === before?.series.label && mark.point.x === before.point.x && mark.point.href === before.point.href);
    if (before) queueMicrotask(() => this.#pointAt(same));
    this.#tabulate();
  }

  /** @param {string} label */
  #toggle(label) {
    if (!this.#hidden.delete(label)) this.#hidden.add(label);
    this.#draw();
  }

  #tabulate() {
    const { label, x, y, series } = this.spec;
    const rows = series.flatMap((one) => one.points.map((point) => ({ name: one.label, ...point })));
    patch(this.#table, this.#details.open && dataTable({
      label,
      rows,
      columns: [
        { title: "Series", cell: (row) => givenName(row.name) },
        { title: x.label, numeric: true, cell: (row) => x.unit(row.x) },
        { title: y.label, numeric: true, cell: (row) => (row.y == null ? dash(row.note ?? "Not measured.") : y.unit(row.y)) },
        rows.some((row) => row.note) && { title: "Note", cell: (row) => (row.href ? h("a", { href: row.href }, row.note) : row.note) },
      ],
    }));
  }

  /**
   * On a time axis the nearest in time, and otherwise the nearest within reach of a finger.
   * @param {MouseEvent} event
   */
  #nearest(event) {
    const plot = this.#plot;
    if (!plot) return -1;
    const box = plot.over.getBoundingClientRect();
    const weight = this.spec.x.time ? 0.01 : 1;
    const distances = this.#marks.map(({ point }) =>
      Math.hypot(box.left + plot.valToPos(point.x, "x") - event.clientX, weight * (box.top + plot.valToPos(point.y, "y") - event.clientY)));
    const least = distances.reduce((a, b) => Math.min(a, b), 32);
    return distances.indexOf(least);
  }

  /** @param {number} index of a mark, or -1 for none */
  #pointAt(index) {
    const mark = this.#marks[index];
    this.#current = index;
    this.#ring.hidden = !mark;
    this.#area.classList.toggle("linked", Boolean(mark?.point.href));
    if (!mark || !this.#plot) {
      hideTip();
      return;
    }
    const { x, y } = this.spec;
    this.#ring.style.translate = `${this.#plot.valToPos(mark.point.x, "x")}px ${this.#plot.valToPos(mark.point.y, "y")}px`;
    const together = mark.series.style === "dots" ? [mark] : this.#marks.filter(({ point }) => point.x === mark.point.x);
    showTip(this.#ring.getBoundingClientRect(),
      h("div", { class: "muted" }, x.time ? x.unit(mark.point.x) : `${x.label}: ${x.unit(mark.point.x)}`),
      together.map(({ series, point }) =>
        h("div", { class: "tip-row" }, swatch(series), givenName(series.label), h("b", null, y.unit(point.y)), h("span", { class: "muted" }, point.note))));
  }

  /**
   * A first touch only shows the tooltip.
   * @param {PointerEvent} event
   */
  #choose(event) {
    const index = this.#nearest(event);
    if (index === this.#current) this.#follow();
    else this.#pointAt(index);
  }

  #follow() {
    const href = this.#marks[this.#current]?.point.href;
    if (href) location.hash = href;
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const last = this.#marks.length - 1;
    const next = { ArrowLeft: this.#current - 1, ArrowRight: this.#current + 1, Home: 0, End: last }[event.key];
    if (event.key === "Enter") this.#follow();
    if (next === undefined) return;
    event.preventDefault();
    this.#pointAt(Math.max(0, Math.min(last, next)));
  }
}
customElements.define("sg-chart", ChartElement);
