// When a trigger would have fired, over what is recorded.

import { count, number } from "../lib/format.js";
import { html } from "../lib/html.js";
import { money } from "../lib/money.js";
import { PriceChart } from "./charts.js";
import { When } from "./display.js";

const FIRINGS_LISTED = 5;

/** @param {{rehearsal: Rehearsed, ticker?: string}} props */
export function Rehearsal({ rehearsal: { firings, firing_count, skipped_count, events, max_credits }, ticker }) {
  /** @param {Api["RehearsedFiring"]} firing */
  const firing = ({ at, cause }) => html`<li><${When} at=${at} /> ${cause}</li>`;
  const unrecorded = html`
    <small>Nothing is recorded for it yet. <code>deskhand market import</code> adds history.</small>`;
  return html`
    <p>
      It would have fired <b>${count(firing_count, "time")}</b> in ${count(events, "recorded event")}.
      ${skipped_count > 0 && ` ${number(skipped_count)} more would have been skipped.`}
      ${max_credits ? ` That costs at most ${money(max_credits)}.` : ""}
    </p>
    ${events === 0 && unrecorded}
    ${ticker && html`<${PriceChart} ticker=${ticker.toUpperCase()} firings=${firings} />`}
    <ul class="plain">${firings.slice(-FIRINGS_LISTED).map(firing)}</ul>`;
}
