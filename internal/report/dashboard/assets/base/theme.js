// Light and dark follow the system until the reader chooses.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", () => dispatchEvent(new Event("themechange")));

/** @param {string} theme "light" or "dark" */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

/** @param {(theme: string) => void} [chosen] */
function themeButton(chosen) {
  const toggle = () => {
    const theme = (document.documentElement.dataset.theme ?? (systemIsDark.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
    setTheme(theme);
    chosen?.(theme);
  };
  return h("button", { class: "icon-button", id: "theme", type: "button", "aria-label": "Switch between light and dark", onclick: toggle },
    svg("svg", { viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true" },
      svg("circle", { cx: 8, cy: 8, r: 6.5, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }),
      svg("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z", fill: "currentColor" })));
}

/**
 * The CSS colour of the series with this index. After eight they repeat.
 * @param {number} index
 */
function seriesColor(index) {
  return `var(--series-${(index % 8) + 1})`;
}

/**
 * A CSS colour as it is now, for a canvas, which knows no variables.
 * @param {string} color
 */
function resolvedColor(color) {
  const probe = document.body.appendChild(h("span", { hidden: true, style: { color } }));
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}
