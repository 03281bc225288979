// Buttons, fields and dialogs.

import { useEffect, useId, useRef, useState } from "preact/hooks";
import { html } from "../lib/html.js";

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

/** @param {{error?: Error}} props */
export const Failure = ({ error }) => error && html`<p class="failure" role="alert">${error.message}</p>`;

/** With `confirm` it asks that question first.
 * @param {{act: () => unknown, tone?: string, confirm?: string, detail?: string, label?: string, children: View}}
 *   props */
export function Button({ act, tone = "", confirm, detail, label, children }) {
  const { busy, error, run } = useAction();
  const [isAsking, setAsking] = useState(false);
  const press = () => busy || (confirm ? setAsking(true) : run(act));
  return html`
    <button type="button" class=${tone} aria-label=${label} aria-busy=${Boolean(busy)} onClick=${press}>
      ${children}
    </button>
    <${Failure} error=${error} />
    ${
      isAsking &&
      html`
        <${Dialog} title=${confirm} submit=${children} tone="danger" act=${act} close=${() => setAsking(false)}>
          ${detail && html`<p>${detail}</p>`}
        <//>`
    }`;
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

/** With `act` it is a form, which closes once that has worked.
 * @param {{title: string, close: () => void, act?: () => unknown, submit?: View, tone?: string, children: View}}
 *   props */
export function Dialog({ title, close, act, submit, tone, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  // Closing the element, rather than removing it, gives the focus back to where it was.
  const shut = () => dialog.current?.close();
  const actThenShut = async () => {
    await act?.();
    shut();
  };
  const footer = html`<footer class="actions"><button onClick=${shut}>Close</button></footer>`;
  return html`
    <dialog ref=${dialog} aria-labelledby=${id} onClose=${close}>
      <h2 id=${id}>${title}</h2>
      ${
        act
          ? html`<${Form} act=${actThenShut} submit=${submit} tone=${tone} cancel=${shut}>${children}<//>`
          : html`<div class="stack">${children}${footer}</div>`
      }
    </dialog>`;
}

/** A button that opens `dialog`, `with` the props of that moment: no later event disturbs what is being typed.
 * @param {{dialog: Function, with?: Json, tone?: string, label?: string, children: View}} props */
export function Opener({ dialog, with: props, tone = "", label, children }) {
  const [shown, setShown] = useState(/** @type {View} */ (null));
  const open = () => setShown(html`<${dialog} ...${props} close=${() => setShown(null)} />`);
  return html`
    <button type="button" class=${tone} aria-label=${label} title=${label} onClick=${open}>${children}</button>
    ${shown}`;
}

/** A form's values, and `bind(name)` for the props that tie a field to one of them. @param {Json} initial */
export function useFields(initial) {
  const [values, setValues] = useState(initial);
  /** @param {string} name */
  const bind = (name) => ({ value: values[name], set: (value) => setValues((old) => ({ ...old, [name]: value })) });
  return { values, bind, reset: () => setValues(initial) };
}

/** An input, or with `rows` a text area, or with `options` a list to pick from.
 * @param {{label: string, value: any, set: (value: string) => void, hint?: View, options?: string[][], rows?:
 *   number} & Json} props */
export function Field({ label, value, set, hint, options, rows, ...rest }) {
  const id = useId();
  const onInput = (event) => set(event.currentTarget.value);
  const props = { id, value: value ?? "", onInput, "aria-describedby": hint ? `${id}-hint` : undefined, ...rest };
  const choices = options?.map(([option, text]) => html`<option value=${option}>${text ?? option}</option>`);
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${
        choices
          ? html`<select ...${props}>${choices}</select>`
          : rows
            ? html`<textarea rows=${rows} ...${props} />`
            : html`<input ...${props} />`
      }
      ${hint && html`<small id="${id}-hint">${hint}</small>`}
    </div>`;
}

/** @param {Json} props */
export const NameField = (props) => html`
  <${Field} label="Name" required maxlength="64" pattern="[\\w\\-]+" autocapitalize="off"
    hint="Letters, digits, - and _, with no spaces." ...${props} />`;

/** @param {{label: string, value: boolean, set: (value: boolean) => void}} props */
export const Tick = ({ label, value, set }) =>
  html`<label class="tick"><input type="checkbox" checked=${value} onChange=${() => set(!value)} />${label}</label>`;

/** One of a few. @param {{label: string, value: string, set: (value: string) => void, options: string[][]}} props */
export function Pick({ label, value, set, options }) {
  const group = useId();
  /** @param {string[]} option */
  const option = ([key, text]) =>
    html`
      <label class="tick">
        <input type="radio" name=${group} checked=${value === key} onChange=${() => set(key)} />
        ${text}
      </label>`;
  return html`<fieldset class="pick"><legend>${label}</legend>${options.map(option)}</fieldset>`;
}

/** Any of a few.
 * @param {{label: string, value?: string[], set: (value: string[]) => void, options: string[][]}} props */
export function PickSome({ label, value = [], set, options }) {
  /** @param {string[]} option */
  const option = ([key, text]) => {
    const toggle = (on) => set(on ? [...value, key] : value.filter((other) => other !== key));
    return html`<${Tick} label=${text ?? key} value=${value.includes(key)} set=${toggle} />`;
  };
  return html`<fieldset class="pick"><legend>${label}</legend>${options.map(option)}</fieldset>`;
}
