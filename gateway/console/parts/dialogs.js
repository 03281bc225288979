// Holds the open dialogs, so that one outlasts the button that opened it, and whatever was typed in it is kept.

import { useEffect, useState } from "preact/hooks";
import { html } from "../lib/html.js";

/** @typedef {{id: number, dialog: Component, props?: Json}} Shown */

/** @type {((change: (shown: Shown[]) => Shown[]) => void) | undefined} */
let changeShown;
let opened = 0;

/** `dialog` gets `props` and `close`. @param {Component} dialog @param {Json} [props] */
export function openDialog(dialog, props) {
  const id = ++opened;
  changeShown?.((shown) => [...shown, { id, dialog, props }]);
}

function closeUntouched() {
  for (const dialog of document.querySelectorAll("dialog")) if (!("typed" in dialog.dataset)) dialog.close();
}

/** @param {Event} event */
const askBeforeLeaving = (event) => document.querySelector("dialog[open][data-typed]") && event.preventDefault();

export function Dialogs() {
  const [shown, setShown] = useState(/** @type {Shown[]} */ ([]));
  changeShown = setShown;
  useEffect(() => {
    const listening = new AbortController();
    addEventListener("hashchange", closeUntouched, { signal: listening.signal });
    addEventListener("beforeunload", askBeforeLeaving, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  /** @param {number} id */
  const close = (id) => setShown((all) => all.filter((other) => other.id !== id));
  return shown.map(({ id, dialog, props }) => html`<${dialog} key=${id} ...${props} close=${() => close(id)} />`);
}
