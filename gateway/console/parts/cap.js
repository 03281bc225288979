// One cap: how much of it is used, and a field to change it.

import { useState } from "preact/hooks";
import { count, figure, number } from "../lib/format.js";
import { html } from "../lib/html.js";
import { money, share } from "../lib/money.js";
import { Form } from "./controls.js";
import { Gauge, Panel } from "./display.js";
import { CreditsField, Field } from "./fields.js";

/** Without `save` it is only shown. `save` gets null when the cap is lifted.
 * @param {{title: string, cap: CapUse, save?: false | ((limit: number | null) => unknown)}} props */
export function Cap({ title, cap: { kind, period, limit, used }, save }) {
  // Until something is typed, the field follows what a colleague sets.
  const [typed, setValue] = useState(/** @type {string | undefined} */ (undefined));
  const value = typed ?? limit;
  const isSet = limit != null;
  const when = period.length > "YYYY-MM".length ? "today" : "this month";
  const [requests, credits] = isSet
    ? [`${number(used)} of ${count(limit, "request")}`, share(used, limit)]
    : [count(used, "request"), money(used)];
  const [use, Limit] = kind === "daily_requests" ? [requests, Field] : [credits, CreditsField];
  const act = async () => {
    if (save) await save(figure(value) ?? null);
    setValue(undefined);
  };
  const form =
    save &&
    html`
      <${Form} inline act=${act} submit="Save" tone="">
        <${Limit} label="Cap" type="number" min="0" placeholder="None" value=${value} set=${setValue} />
      <//>`;
  return html`
    <${Panel} title=${title}>
      <p role="status">${use} used ${when} (UTC). ${isSet ? "At the cap, tasks pause." : "There is no cap."}</p>
      ${isSet && html`<${Gauge} label=${title} value=${used} most=${limit} />`}
      ${form}
    <//>`;
}
