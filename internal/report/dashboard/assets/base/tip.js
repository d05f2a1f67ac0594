// One tooltip for the page. Any element with data-tip shows it on hover, focus or touch.

const tipBox = h("div", { class: "tip", role: "status", hidden: true });

/**
 * Text with a one-line explanation at hand.
 * @param {Child} label
 * @param {string} meaning
 */
function explained(label, meaning) {
  return h("span", { class: "term", tabindex: 0, "data-tip": meaning }, label);
}

/**
 * @param {{left: number, top: number, width: number, height: number}} anchor in the viewport
 * @param {Children} content
 */
function showTip(anchor, ...content) {
  if (!tipBox.isConnected) document.body.append(tipBox);
  patch(tipBox, content);
  tipBox.hidden = false;
  const margin = 8;
  const { offsetWidth: width, offsetHeight: height } = tipBox;
  const left = Math.min(anchor.left + (anchor.width - width) / 2, document.documentElement.clientWidth - width - margin);
  const above = anchor.top - height - margin;
  tipBox.style.translate = `${Math.round(Math.max(margin, left))}px ${Math.round(above >= margin ? above : anchor.top + anchor.height + margin)}px`;
}

function hideTip() {
  tipBox.hidden = true;
}

/** @param {EventTarget | null} target */
function showTipOf(target) {
  const owner = target instanceof Element ? target.closest("[data-tip]") : null;
  if (owner) showTip(owner.getBoundingClientRect(), owner.getAttribute("data-tip"));
  else if (!(target instanceof Element && target.closest(".plot"))) hideTip();
}

for (const type of ["pointerover", "focusin", "click"]) document.addEventListener(type, (event) => showTipOf(event.target));
document.addEventListener("focusout", hideTip);
document.addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
// Focus may scroll its element into view, and the tip must follow it.
document.addEventListener("scroll", () => (document.activeElement?.matches("[data-tip]:focus-visible") && !tipBox.hidden ? showTipOf(document.activeElement) : hideTip()), true);
