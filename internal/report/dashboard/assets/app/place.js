// Where the reader is on a page: kept through a redraw, and found again after Back.

/** @typedef {{scroll: number, link: string | null, top: number}} Place link had the focus, so far from the window's top */

/** @type {Map<string, Place>} by entry of the history */
const places = new Map();
let currentEntry = "";

/**
 * Notes the place on the page that is being left.
 * @returns {Place | undefined} the place on the new one, if the reader has been there
 */
function changePlace() {
  const link = document.activeElement?.closest("main a[href]");
  places.set(currentEntry, { scroll: scrollY, link: link?.getAttribute("href") ?? null, top: link?.getBoundingClientRect().top ?? 0 });
  history.scrollRestoration = "manual";
  if (!history.state) history.replaceState({ entry: String(Math.random()) }, "");
  currentEntry = history.state.entry;
  return places.get(currentEntry);
}

/** @param {Place} place */
function returnTo({ scroll, link, top }) {
  const left = [...shell.main.querySelectorAll("a")].find((a) => link !== null && a.getAttribute("href") === link);
  left?.closest("details")?.setAttribute("open", "");
  left?.focus({ preventScroll: true });
  // New rows may have come above it.
  scrollTo(0, left ? scrollY + left.getBoundingClientRect().top - top : scroll);
}

/**
 * Changes the address without a visit.
 * @param {string} href
 */
function rewriteAddress(href) {
  history.replaceState(history.state, "", href);
}

/**
 * If a change takes away what has the focus, the nearest control that is left gets it.
 * @param {() => void} change
 */
function keepingFocus(change) {
  const focusable = "a[href], button, select, input, textarea, summary, [tabindex]";
  const around = [];
  for (let element = document.activeElement; element && shell.main.contains(element); element = element.parentElement) around.push(element);
  change();
  if (around[0] === document.activeElement && around[0].matches(focusable)) return;
  const heir = around.filter((element) => element.isConnected).map((element) => (element.matches(focusable) ? element : element.querySelector(focusable))).find(Boolean);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}
