// One cap: how much of it is used, and a field to change it.

import { useState } from "preact/hooks";
import { figure, number } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Form } from "./controls.js";
import { Gauge, Panel } from "./display.js";
import { Field } from "./fields.js";

/** Without `save` it is only shown. `save` gets null when the cap is lifted.
 * @param {{title: string, cap: CapUse, save?: false | ((limit: number | null) => unknown)}} props */
export function Cap({ title, cap: { period, limit, used }, save }) {
  const [value, setValue] = useState(limit);
  const isSet = limit != null;
  const when = period.length > "YYYY-MM".length ? "today" : "this month";
  const use = `${number(used)}${isSet ? ` of ${number(limit)}` : ""} used ${when} (UTC).`;
  const form =
    save &&
    html`
      <${Form} inline act=${() => save(figure(value) ?? null)} submit="Save" tone="">
        <${Field} label="Cap" type="number" min="0" placeholder="None" value=${value} set=${setValue} />
      <//>`;
  return html`
    <${Panel} title=${title}>
      <p role="status">${use} ${isSet ? "At the cap, tasks pause." : "There is no cap."}</p>
      ${isSet && html`<${Gauge} label=${title} value=${used} most=${limit} />`}
      ${form}
    <//>`;
}
