// When the focused control goes, the focus stays at its place instead of falling back to the top of the page.
//
// It moves to what held the control, never to another control, which the next key would then press.

/** The focused element, and then each one around it. @type {HTMLElement[]} */
let chain = [];

/** @param {FocusEvent} event */
function remember(event) {
  chain = event.composedPath().filter((target) => target instanceof HTMLElement);
}

function restore() {
  if (chain.length === 0 || chain[0].isConnected || document.activeElement !== document.body) return;
  const holder = chain.find((element) => element.isConnected && element !== document.body);
  const target = holder?.closest("main, dialog, .sidebar") ? holder : document.querySelector("main");
  if (!target) return;
  if (!target.hasAttribute("tabindex")) {
    target.tabIndex = -1;
    target.addEventListener("blur", () => target.removeAttribute("tabindex"), { once: true });
  }
  target.focus({ preventScroll: true });
}

export function keepFocus() {
  addEventListener("focusin", remember);
  new MutationObserver(restore).observe(document.body, { subtree: true, childList: true });
}
