// What Stop found.

import { gistOf } from "../lib/calls.js";
import { html } from "../lib/html.js";
import { money } from "../lib/money.js";

/** @param {{bar: Bar}} props */
export function Receipt({ bar: { receipt, summary } }) {
  if (!receipt) return null;
  /** @param {ReceiptItem} item */
  const item = ({ task, kind, name, count, arguments: given }) => html`
    <li>
      ${receipt.agents?.[task] ?? "Deskhand"}:${" "}
      ${kind === "model_call" ? "model call" : html`<code>${`${name} ${gistOf(given)}`.trim()}</code>`}
      ${count > 1 && ` × ${count}`}${kind === "card" && ", which waited for a person"}
    </li>`;
  /** @param {string} title @param {ReceiptItem[]} items */
  const line = (title, items) =>
    html`<dt>${title}</dt><dd>${items.length > 0 ? html`<ul class="plain">${items.map(item)}</ul>` : "Nothing"}</dd>`;
  return html`
    <p>${summary}</p>
    <dl>
      ${line("Cancelled", receipt.cancelled)}
      ${line("Completed", receipt.completed)}
      ${line("Outcome unknown", receipt.unknown)}
      <dt>Final spend</dt><dd>${money(receipt.spent)}</dd>
    </dl>`;
}
