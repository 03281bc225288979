// The fields of a form, and its values.

import { useEffect, useId, useState } from "preact/hooks";
import { words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { money } from "../lib/money.js";

/** A form's values, and `bind(name)` for the props that tie a field to one of them. @param {Json} initial */
export function useFields(initial) {
  const [values, setValues] = useState(initial);
  /** @type {(name: string) => {value: any, set: (value: unknown) => void}} */
  const bind = (name) => ({ value: values[name], set: (value) => setValues((old) => ({ ...old, [name]: value })) });
  return { values, bind, reset: () => setValues(initial) };
}

/** Reports what an editor now holds.
 * Until someone changes it, that is `saved` itself, with all that the editor leaves out.
 * @template T @param {T | undefined} saved @param {T} held @param {(value: T) => void} report */
export function useEdited(saved, held, report) {
  const text = JSON.stringify(held);
  const [first] = useState(text);
  useEffect(() => report(saved && text === first ? saved : held), [text]);
}

/** Options whose labels are their names in words. @param {...string} names */
export const named = (...names) => names.map((name) => [name, words(name)]);

/** An input, or with `rows` a text area, or with `options` a list to pick from.
 * @param {{label: string, value: any, set: (value: string) => void, hint?: View, options?: string[][], rows?:
 *   number} & Json} props */
export function Field({ label, value, set, hint, options, rows, ...rest }) {
  const id = useId();
  /** @param {EventOn<HTMLInputElement>} event */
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

/** Whole credits, with their worth in dollars as they are typed. @param {Json} props */
export function CreditsField({ hint = "", ...props }) {
  const worth = Number(props.value) > 0 ? `${money(Number(props.value))}.` : "In credits, of one US cent each.";
  return html`<${Field} type="number" min="1" step="1" hint="${worth} ${hint}" ...${props} />`;
}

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
    /** @param {boolean} on */
    const toggle = (on) => set(on ? [...value, key] : value.filter((other) => other !== key));
    return html`<${Tick} label=${text ?? key} value=${value.includes(key)} set=${toggle} />`;
  };
  return html`<fieldset class="pick"><legend>${label}</legend>${options.map(option)}</fieldset>`;
}
