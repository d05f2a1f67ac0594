// What surrounds every view: navigation, the theme, and the state of the server.

/** Each entry is current for its own path, and for those that begin with one of `under`. */
const navigationEntries = [
  { label: "Overview", path: "/", under: ["/windows"] },
  { label: "Requests", path: "/requests", under: ["/requests/", "/conversations/"] },
  { label: "Forecast", path: "/forecast", under: [] },
  { label: "Runs", path: "/runs", under: ["/runs/", "/compare"] },
  { label: "Fleet", path: "/fleet", under: [] },
];

const themeKey = "streamgauge.theme";

const shell = {
  links: h("nav", { "aria-label": "Pages" }),
  server: h("div", { class: "actions" }),
  trouble: h("div", { id: "trouble", role: "alert" }),
  fleet: h("div", { id: "fleet-problem", role: "status" }),
  main: h("main", { tabindex: -1 }),
};

/** @type {ServerStatus | null} */
let serverStatus = null;

/** @param {string | null} path null hides the navigation */
function showNavigation(path) {
  patch(shell.links, path !== null && navigationEntries.filter((entry) => entry.path !== "/fleet" || serverStatus?.replica).map((entry) =>
    h("a", { href: hrefOf(entry.path), "aria-current": (entry.path === path || entry.under.some((start) => path.startsWith(start))) && "page" }, entry.label)));
}

function showServer() {
  patch(shell.server,
    serverStatus?.simulated && h("span", { id: "simulated", class: "badge doubt", tabindex: 0, "data-tip": "This is the demo. Its engine runs no model, and no figure is a real measurement." }, "Simulated"),
    serverStatus && h("span", { class: "version muted" }, serverStatus.version),
    stored("sessionStorage", tokenKey) && h("button", { id: "sign-out", class: "button", type: "button", onclick: signOut }, "Sign out"),
    themeButton((theme) => store("localStorage", themeKey, theme)));
}

/** @type {Map<symbol, ApiError>} */
const troubles = new Map();

/**
 * Says that what is on the page is out of date, for as long as any task's last try failed.
 * @param {symbol} owner
 * @param {ApiError | null} error
 */
function showTrouble(owner, error) {
  if (error) troubles.set(owner, error);
  else troubles.delete(owner);
  const [first] = troubles.values();
  shell.main.classList.toggle("stale", Boolean(first));
  patch(shell.trouble, first && notice("bad",
    h("b", null, first.status === 0 ? "The server is gone. " : "The server failed. "), first.message, " This page is out of date, and keeps trying."));
}

/** Watches the server beside every view, so that even one that never polls shows when it is gone. */
let serverWatch = /** @type {View | null} */ (null);

function startDashboard() {
  serverWatch?.close();
  serverWatch = new View("", "", new URLSearchParams());
  serverWatch.poll(async () => {
    serverStatus = await api("status");
    showServer();
    if (!onhashchange) {
      onhashchange = openView;
      openView();
    }
    patch(shell.fleet, serverStatus?.replica && fleetProblem(await api("fleet")));
  }, 5000);
}

addEventListener("DOMContentLoaded", () => {
  const theme = stored("localStorage", themeKey);
  if (theme) setTheme(theme);
  document.body.append(
    h("button", { class: "skip button", type: "button", onclick: () => shell.main.focus() }, "Skip to the page"),
    h("header", { class: "bar" }, h("div", null,
      h("a", { class: "brand", href: "#/", "aria-label": "streamgauge" }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), h("span", null, "streamgauge")),
      shell.links, shell.server)),
    shell.trouble, shell.fleet, shell.main);
  showServer();
  startDashboard();
});
