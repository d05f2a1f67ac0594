// Every view has a URL after the #. Views register themselves with route().

/** @typedef {(view: View) => void | Promise<void>} Opener */

/** @type {{pattern: RegExp, open: Opener}[]} */
const routes = [];

/**
 * @param {string} pattern such as /requests/:id. A path without :id wins over one with it.
 * @param {Opener} open
 */
function route(pattern, open) {
  const entry = { pattern: new RegExp(`^${pattern.replace(":id", "([^/]+)")}$`), open };
  // Scripts run in name order, so some call this before the list above exists.
  queueMicrotask(() => (pattern.includes(":id") ? routes.push(entry) : routes.unshift(entry)));
}

/**
 * A view's address, for a link or location.hash.
 * @param {string} path with any id in it encoded
 * @param {Query} [query]
 */
function hrefOf(path, query = {}) {
  return `#${path}${queryString(query)}`;
}

/** @type {View | null} */
let currentView = null;

function closeView() {
  currentView?.close();
  hideTip();
}

function openView() {
  const [, path, query] = location.hash.match(/^#(\/[^?]*)\??(.*)$/s) ?? ["", "/", ""];
  const previous = currentView;
  const place = changePlace();
  closeView();
  const found = routes.find(({ pattern }) => pattern.test(path));
  const id = new URLSearchParams(`id=${(found?.pattern.exec(path)?.[1] ?? "").replace(/[+&]/g, encodeURIComponent)}`).get("id") ?? "";
  const view = (currentView = new View(path, id, new URLSearchParams(query)));
  if (place) view.onceShown(() => returnTo(place));
  else if (previous?.path === path && String(previous.query.getAll("cursor")) !== String(view.query.getAll("cursor"))) view.onceShown(startOfList);
  // Within one view, only filters changed: what is there stays, and so does the focus.
  if (previous?.path !== path) {
    shell.main.replaceChildren(nothing("Loading…"));
    scrollTo(0, 0);
    if (previous) shell.main.focus({ preventScroll: true });
  }
  shell.main.ariaBusy = "true";
  showNavigation(path);
  view.load(() => (found ? found.open(view) : view.showProblem("There is no such page", "Check the address, or choose a page above.")));
}

/** Another page of a list is read from its top. A filter that ended the paging keeps the focus. */
function startOfList() {
  scrollTo(0, 0);
  const list = shell.main.querySelector(":is(#request-list, #turns) .scroller");
  if (list instanceof HTMLElement && !document.activeElement?.closest(".filters, thead")) list.focus({ preventScroll: true });
}
