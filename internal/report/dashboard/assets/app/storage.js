// Small values that outlive the page. Where the browser forbids storage, they last until it is reloaded.

/** @type {Map<string, string>} */
const unsaved = new Map();

/**
 * @param {"sessionStorage" | "localStorage"} place
 * @param {string} key
 */
function stored(place, key) {
  try {
    return unsaved.get(key) ?? window[place].getItem(key);
  } catch {
    return null;
  }
}

/**
 * @param {"sessionStorage" | "localStorage"} place
 * @param {string} key
 * @param {string} value
 */
function store(place, key, value) {
  try {
    window[place].setItem(key, value);
  } catch {
    unsaved.set(key, value);
  }
}
