// The pieces that pages are laid out with.

import { useEffect } from "preact/hooks";
import { time, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { Failure } from "./controls.js";

const TONES = {
  good: "done fired accept succeeded satisfied completed ok approved executed on active sent current",
  busy: "working replying running in_progress revising queued",
  ask: "waiting needs_call in_review revise unknown draft planned daily_cap late blocked outdated warning",
  bad: `stuck budget_used failed failing violated refused silent access_lost target_gone gone dropped missing
    restated tripped`,
};
const TONE_OF = new Map(Object.entries(TONES).flatMap(([tone, states]) => states.split(/\s+/).map((it) => [it, tone])));

/** @param {string} state */
export const toneOf = (state) => TONE_OF.get(state) ?? "quiet";

/** @param {{state: string, children?: View}} props */
export const Badge = ({ state, children }) =>
  html`<span class="badge ${toneOf(state)}">${children ?? words(state)}</span>`;

/** @param {{at?: string, second?: "2-digit"}} props */
export const When = ({ at, second }) =>
  html`<time datetime=${at} title=${at && new Date(at).toLocaleString()}>${time(at, second)}</time>`;

/** What a task or a chat waits for. @param {{wait?: Waiting}} props */
export function Wait({ wait }) {
  const next = wait?.until && html` · Next try at <${When} at=${wait.until} second="2-digit" />`;
  return wait && html`<span class="wait">${wait.text}${next}</span>`;
}

/** @param {{title: string, note?: View, actions?: View}} props */
export function PageHead({ title, note, actions }) {
  useEffect(() => {
    document.title = `${title} · Deskhand`;
  }, [title]);
  return html`
    <header class="page-head">
      <div><h1>${title}</h1>${note && html`<p class="muted">${note}</p>`}</div>
      <div class="actions">${actions}</div>
    </header>`;
}

/** @param {{title: string, actions?: View, children: View}} props */
export const Panel = ({ title, actions, children }) => html`
  <section class="panel">
    <header><h2>${title}</h2><div class="actions">${actions}</div></header>
    ${children}
  </section>`;

/** @param {{children: View}} props */
export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

/** Shows data once it is there, or else that it is loading, has failed or is empty.
 * @template T @param {{of: Loaded<T> & {showMore?: () => void}, empty?: View, show: (data: T) => View}} props */
export function Show({ of: { data, error, showMore }, empty, show }) {
  if (data === undefined)
    return error ? html`<${Failure} error=${error} />` : html`<p class="empty" role="status">Loading…</p>`;
  if (empty && Array.isArray(data) && data.length === 0) return html`<${Empty}>${empty}<//>`;
  return html`${show(data)}${showMore && html`<button class="more" onClick=${showMore}>Show more</button>`}`;
}

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @param {{value: unknown}} props */
export const Code = ({ value }) => html`<pre tabindex="0">${asText(value)}</pre>`;

/** A tool's arguments, with each text exactly as the tool gets it. @param {{value: any}} props */
export function Arguments({ value }) {
  const fields = value?.constructor === Object ? Object.entries(value) : [];
  if (fields.length === 0) return html`<${Code} value=${value} />`;
  // A long text would push the path or the address out of sight.
  fields.sort(([, one], [, other]) => asText(one).length - asText(other).length);
  /** @param {[string, unknown]} field */
  const field = ([name, given]) => html`<dt>${name}</dt><dd>${asText(given)}</dd>`;
  return html`<dl class="arguments" tabindex="0">${fields.map(field)}</dl>`;
}

/** @param {{id?: string, children: View}} props */
export function TaskLink({ id, children }) {
  const { link } = useDesk();
  return id ? html`<a class="clamp" href=${link(`tasks/${id}`)}>${children}</a>` : children;
}

/** @param {{label: string, value: number, most: number}} props */
export const Gauge = ({ label, value, most }) =>
  html`<progress class=${value >= most * 0.8 ? "near" : ""} aria-label=${label} value=${value} max=${most} />`;
