// Lists, as tables.

import { html } from "../lib/html.js";
import { Show } from "./display.js";

const MAX_PHONE_COLUMNS = 3;

/** A row's open dialog must stay with that row when others come and go. @param {Json} row */
const keyOf = ({ id, hash, path, name }) => id ?? hash ?? path ?? name;

/** @template {Json} T @param {{label: string, rows: T[], columns: Column<T>[]}} props */
export function Table({ label, rows, columns }) {
  /** @param {Column<T>} column */
  const align = (column) => (column.figure ? "figure" : "");
  /** @param {Column<T>} column */
  const heading = (column) => html`<th scope="col" class=${align(column)}>${column.title}</th>`;
  /** @param {T} row */
  const cells = (row) =>
    columns.map((column) => html`<td class=${align(column)} data-title=${column.title}>${column.cell(row)}</td>`);
  return html`
    <div class="scroll" role="region" aria-label=${label} tabindex="0">
      <table class=${columns.length > MAX_PHONE_COLUMNS ? "wide" : ""}>
        <thead><tr>${columns.map(heading)}</tr></thead>
        <tbody>${rows.map((row, at) => html`<tr key=${keyOf(row) ?? at}>${cells(row)}</tr>`)}</tbody>
      </table>
    </div>`;
}

/** A list from the API, as a table.
 * @template T @param {{of: Paged<T>, label: string, empty: View, columns: Column<T>[]}} props */
export function Listing({ of, label, empty, columns }) {
  /** @param {T[]} rows */
  const show = (rows) => html`<${Table} label=${label} rows=${rows} columns=${columns} />`;
  return html`<${Show} of=${of} empty=${empty} show=${show} />`;
}
