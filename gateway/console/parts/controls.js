// Buttons, forms and dialogs.

import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { moveNoteTo, showNote } from "../lib/note.js";
import { openDialog } from "./dialogs.js";

/** An error that is on show for less than this has not been read. */
const READING_MS = 3000;

/** Runs one action at a time, and keeps its error to show. */
export function useAction() {
  const [state, setState] = useState(/** @type {{busy?: boolean, error?: Error}} */ ({}));
  /** @param {() => unknown} action */
  const run = async (action) => {
    setState({ busy: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState({ error: /** @type {Error} */ (error) });
    }
  };
  return { ...state, run };
}

/** A card that a colleague has answered refuses the press and then goes, which would look like success. So an error
 * whose button goes before it can be read is shown as a note. */
function useLastingError() {
  const [life] = useState({ isGone: false, message: "", at: -Infinity });
  const passOn = () => {
    if (life.isGone && performance.now() - life.at < READING_MS) showNote(life.message);
  };
  const leave = () => {
    life.isGone = true;
    passOn();
  };
  useEffect(() => leave, []);
  /** @param {() => unknown} act */
  return async (act) => {
    life.at = -Infinity;
    try {
      await act();
    } catch (error) {
      Object.assign(life, { message: /** @type {Error} */ (error).message, at: performance.now() });
      passOn();
      throw error;
    }
  };
}

/** @param {[string, unknown]} field */
const theirField = ([name, value]) => html`
  <dt>${words(name)} is now</dt>
  <dd>${value == null ? "not set" : typeof value === "object" ? JSON.stringify(value) : String(value)}</dd>`;

/** A conflict also shows what the colleague saved. @param {{error?: Error & {theirs?: [string, unknown][]}}} props */
export const Failure = ({ error }) =>
  error &&
  html`
    <p class="failure" role="alert">${error.message}</p>
    ${error.theirs && html`<dl class="arguments theirs" tabindex="0">${error.theirs.map(theirField)}</dl>`}`;

/** With `confirm` it asks that question first, and the answer goes to the `act` of the moment of asking.
 * `subject` names what it acts on, where that can change under the same label. `done` words the outcome, for an action
 * that changes nothing in sight.
 * @param {{act: () => unknown, tone?: string, confirm?: string, detail?: string, label?: string, subject?: string,
 *   done?: (outcome: any) => string, children: View}} props */
export function Button({ act: work, tone = "", confirm, detail, label, subject, done, children }) {
  const act = async () => {
    const outcome = await work();
    if (done) showNote(done(outcome));
  };
  const { busy, error, run } = useAction();
  const attempt = useLastingError();
  const [question, setQuestion] = useState(/** @type {View} */ (null));
  const ask = () =>
    setQuestion(html`
      <${Dialog} title=${confirm} submit=${children} tone="danger" act=${act} close=${() => setQuestion(null)}>
        ${detail && html`<p>${detail}</p>`}
      <//>`);
  const press = () => busy || (confirm ? ask() : run(() => attempt(act)));
  return html`
    <button type="button" class=${tone} aria-label=${label} aria-busy=${Boolean(busy)} data-subject=${subject}
      onClick=${press}>
      ${children}
    </button>
    <${Failure} error=${error} />
    ${question}`;
}

/** @param {{act: () => unknown, submit: View, tone?: string, cancel?: () => void, inline?: boolean, children:
 *   View}} props */
export function Form({ act, submit, tone = "primary", cancel, inline, children }) {
  const { busy, error, run } = useAction();
  /** @param {Event} event */
  const send = (event) => {
    event.preventDefault();
    if (!busy) run(act);
  };
  return html`
    <form class=${inline ? "inline" : "stack"} onSubmit=${send}>
      ${children}
      <footer class="actions">
        ${!inline && html`<${Failure} error=${error} />`}
        ${cancel && html`<button type="button" onClick=${cancel}>Cancel</button>`}
        <button class=${tone} aria-busy=${Boolean(busy)}>${submit}</button>
      </footer>
      ${inline && html`<${Failure} error=${error} />`}
    </form>`;
}

/** @param {EventOn<HTMLDialogElement>} event */
function markTyped({ target, currentTarget }) {
  const isText = target instanceof HTMLElement && target.matches("textarea, input:not([type=radio], [type=checkbox])");
  if (isText) currentTarget.dataset.typed = "";
}

/** Escape is easily pressed for something else, such as a list of suggestions.
 * @param {EventOn<HTMLDialogElement>} event */
function guardTyped(event) {
  const dialog = event.currentTarget;
  if (event.target !== dialog || dialog.dataset.typed !== "" || !event.cancelable) return;
  event.preventDefault();
  dialog.dataset.typed = "warned";
  moveNoteTo(dialog.querySelector("footer") ?? dialog);
  showNote("Press Escape again to discard what you typed.");
}

/** With `act` it is a form, which closes once that has worked.
 * @param {{title: string, close: () => void, act?: () => unknown, submit?: View, tone?: string, children: View}}
 *   props */
export function Dialog({ title, close, act, submit, tone, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // Closing the element, rather than removing it, gives the focus back to where it was.
  const shut = () => dialog.current?.close();
  const actThenShut = async () => {
    await act?.();
    shut();
  };
  const footer = html`<footer class="actions"><button onClick=${shut}>Close</button></footer>`;
  return html`
    <dialog ref=${dialog} aria-labelledby=${id} onClose=${close} onInput=${markTyped} onCancel=${guardTyped}>
      <h2 id=${id}>${title}</h2>
      ${
        act
          ? html`<${Form} act=${actThenShut} submit=${submit} tone=${tone} cancel=${shut}>${children}<//>`
          : html`<div class="stack">${children}${footer}</div>`
      }
    </dialog>`;
}

/** A button that opens `dialog`, `with` the props of that moment: no later event disturbs what is being typed.
 * @param {{dialog: Component, with?: Json, tone?: string, label?: string, children: View}} props */
export function Opener({ dialog, with: props, tone = "", label, children }) {
  const open = () => openDialog(dialog, props);
  return html`<button type="button" class=${tone} aria-label=${label} title=${label} onClick=${open}>
    ${children}</button>`;
}
