// The pieces that pages are laid out with.

import { useEffect } from "preact/hooks";
import { time, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { Failure } from "./controls.js";

const MAX_PHONE_COLUMNS = 3;
const TONES = {
  good: [
    "done",
    "fired",
    "accept",
    "succeeded",
    "satisfied",
    "completed",
    "ok",
    "approved",
    "executed",
    "on",
    "active",
    "sent",
  ],
  busy: ["working", "replying", "running", "in_progress", "revising", "queued"],
  ask: ["waiting", "needs_call", "in_review", "revise", "unknown", "draft", "planned", "daily_cap", "late"],
  bad: [
    "stuck",
    "budget_used",
    "failed",
    "failing",
    "violated",
    "refused",
    "silent",
    "access_lost",
    "target_gone",
    "gone",
    "dropped",
  ],
};

/** @param {string} state */
export const toneOf = (state) => Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "quiet";

/** @param {{state: string, children?: View}} props */
export const Badge = ({ state, children }) =>
  html`<span class="badge ${toneOf(state)}">${children ?? words(state)}</span>`;

/** @param {{at?: string}} props */
export const When = ({ at }) =>
  html`<time datetime=${at} title=${at && new Date(at).toLocaleString()}>${time(at)}</time>`;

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

/** @template {Json} T @param {{label: string, rows: T[], columns: Column<T>[]}} props */
export function Table({ label, rows, columns }) {
  const align = (column) => (column.figure ? "figure" : "");
  const heading = (column) => html`<th scope="col" class=${align(column)}>${column.title}</th>`;
  const cells = (row) =>
    columns.map((column) => html`<td class=${align(column)} data-title=${column.title}>${column.cell(row)}</td>`);
  return html`
    <div class="scroll" role="region" aria-label=${label} tabindex="0">
      <table class=${columns.length > MAX_PHONE_COLUMNS ? "wide" : ""}>
        <thead><tr>${columns.map(heading)}</tr></thead>
        <tbody>${rows.map((row, at) => html`<tr key=${row.id ?? row.name ?? at}>${cells(row)}</tr>`)}</tbody>
      </table>
    </div>`;
}

/** A list from the API, as a table.
 * @template T @param {{of: Loaded<T[]>, label: string, empty: View, columns: Column<T>[]}} props */
export const Listing = ({ of, label, empty, columns }) =>
  html`
    <${Show} of=${of} empty=${empty}
      show=${(rows) => html`<${Table} label=${label} rows=${rows} columns=${columns} />`} />`;

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @param {{value: unknown}} props */
export const Code = ({ value }) => html`<pre tabindex="0">${asText(value)}</pre>`;

/** Something that is shown once, to be copied. One click selects it. @param {{value: string}} props */
export const Secret = ({ value }) => html`<pre class="secret" tabindex="0">${value}</pre>`;

/** A tool's arguments, with each text exactly as the tool gets it. @param {{value: any}} props */
export function Arguments({ value }) {
  const fields = value?.constructor === Object ? Object.entries(value) : [];
  if (fields.length === 0) return html`<${Code} value=${value} />`;
  // A long text would push the path or the address out of sight.
  fields.sort(([, one], [, other]) => asText(one).length - asText(other).length);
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
