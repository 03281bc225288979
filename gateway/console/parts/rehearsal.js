// When a trigger would have fired, over what is recorded.

import { useState } from "preact/hooks";
import { ask } from "../lib/api.js";
import { count, number, time, words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { money } from "../lib/money.js";
import { Button } from "./controls.js";
import { When } from "./display.js";
import { Field, useFields } from "./fields.js";
import { FiringCharts } from "./price_chart.js";

/** @param {{rehearsal: Rehearsed, ticker?: string}} props */
function Outcome({ rehearsal, ticker }) {
  const { firings, skipped, firing_count, skipped_count, events, max_credits, from, to, assumptions } = rehearsal;
  const all = [...firings, ...skipped].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  /** @param {Api["RehearsedFiring"]} firing */
  const item = ({ at, cause, outcome }) =>
    html`<li><${When} at=${at} /> ${cause}
      ${outcome !== "fired" && html` <small>(skipped: ${words(outcome)})</small>`}</li>`;
  const unrecorded = html`
    <small>Nothing is recorded for it yet. <code>deskhand market import</code> adds history.</small>`;
  const tickers = ticker ? [ticker] : [...new Set(firings.flatMap((firing) => firing.ticker ?? []))].sort();
  return html`
    <p role="status">
      It would have fired <b>${count(firing_count, "time")}</b> in ${count(events, "recorded event")}
      ${from && to && `, from ${time(from)} to ${time(to)}`}.
      ${skipped_count > 0 && ` ${number(skipped_count)} more would have been skipped.`}
      ${max_credits ? ` That costs at most ${money(max_credits)}.` : ""}
    </p>
    ${events === 0 && unrecorded}
    <${FiringCharts} tickers=${tickers} firings=${firings} />
    ${all.length > 0 && html`<ul class="plain firings" aria-label="Firings" tabindex="0">${all.map(item)}</ul>`}
    <small>${assumptions?.join(" ")}</small>`;
}

/** An outcome is shown only for the dates and the `draft` that gave it. A saved automation's draft is not sent.
 * @param {{address: string, draft: Json, isSaved?: boolean}} props */
export function Rehearsal({ address, draft, isSaved }) {
  const { values, bind } = useFields({});
  const range = { from: values.from || undefined, to: values.to || undefined };
  const question = JSON.stringify([draft, range]);
  const [last, setLast] = useState(/** @type {{question: string, rehearsal: Rehearsed} | undefined} */ (undefined));
  const act = async () =>
    setLast({ question, rehearsal: await ask("POST", address, isSaved ? range : { ...draft, ...range }) });
  const outcome =
    last?.question === question && html`<${Outcome} ...${last} ticker=${draft.trigger.ticker?.toUpperCase()} />`;
  return html`
    <div class="range">
      <${Field} label="From" type="date" ...${bind("from")} /><${Field} label="To" type="date" ...${bind("to")} />
      <${Button} act=${act}>Rehearse<//>
    </div>
    ${outcome || html`<small>See when it would have fired. This costs nothing.</small>`}`;
}
