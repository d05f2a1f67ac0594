// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | number | null | undefined | false | Children} Child */
/** @typedef {Child[]} Children */

/**
 * Attributes by name. `true` sets one with no value; false and null leave it out.
 * `onclick` and its like take a function, `style` an object of CSS properties,
 * and `key` tells {@link patch} which sibling an element is.
 * @typedef {Record<string, string | number | boolean | null | undefined | Record<string, string> | ((event: any) => unknown)>} Attributes
 */

/** @type {WeakMap<Node, Record<string, unknown>>} */
const handlersOf = new WeakMap();

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | null} [attributes]
 * @param {Children} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function h(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes ?? {}, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Children} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (typeof value === "function") {
      handlersOf.set(element, { ...handlersOf.get(element), [name]: value });
    } else if (typeof value === "object") {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else {
      element.setAttribute(name === "key" ? "data-key" : name, value === true ? "" : String(value));
    }
  }
  Object.assign(element, handlersOf.get(element));
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodesOf(child) {
  if (child == null || child === false || child === "") return [];
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  return [child instanceof Node ? child : document.createTextNode(printable(String(child)))];
}

/**
 * Replaces the characters that would turn the text after them around.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/**
 * Makes an element's children like those given, but keeps the nodes that are there,
 * and with them focus, selection, scroll, open details and what was typed. So a handler
 * must find its element through the event, not through a variable.
 * @param {Element} parent
 * @param {Children} children
 */
function patch(parent, ...children) {
  /** @param {Node} node */
  const kindOf = (node) => node.nodeName + (node instanceof Element ? ` ${node.getAttribute("data-key") ?? node.classList[0] ?? ""}` : "");
  const spare = Map.groupBy([...parent.childNodes], kindOf);
  const nodes = nodesOf(children).map((wanted) => {
    const present = spare.get(kindOf(wanted))?.shift();
    if (present && present !== wanted) patchNode(present, wanted);
    return present ?? wanted;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  /** @type {Node | null} */
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} present
 * @param {Node} wanted
 */
function patchNode(present, wanted) {
  if (!(present instanceof HTMLElement || present instanceof SVGElement) || !(wanted instanceof HTMLElement || wanted instanceof SVGElement)) {
    if (present.nodeValue !== wanted.nodeValue) present.nodeValue = wanted.nodeValue;
    return;
  }
  if (present instanceof ChartElement && wanted instanceof ChartElement) {
    present.update(wanted.spec);
    return;
  }
  for (const name of new Set([...present.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === present.getAttribute(name)) continue;
    if (name === "style") present.style.cssText = wanted.style.cssText; // the policy forbids setting the attribute
    else if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
    // Once a control is used, its attributes no longer reach it.
    if (name === "value" && present instanceof HTMLInputElement) present.value = value ?? "";
    if (name === "checked" && present instanceof HTMLInputElement) present.checked = value !== null;
    if (name === "selected" && present instanceof HTMLOptionElement) present.selected = value !== null;
  }
  for (const name of Object.keys(handlersOf.get(present) ?? {})) Object.assign(present, { [name]: null });
  handlersOf.set(present, handlersOf.get(wanted) ?? {});
  Object.assign(present, handlersOf.get(wanted));
  patch(present, [...wanted.childNodes]);
}
