// A formula's figure, with the sources that it rests on.

import { useState } from "preact/hooks";
import { ask } from "../../lib/api.js";
import { exactly } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useLoad } from "../../lib/load.js";
import { Dialog, Form } from "../../parts/controls.js";
import { Code, Panel, Show } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { useResearchLink } from "./links.js";

/** @param {{ticker: string}} props */
export function Calculator({ ticker }) {
  const [typed, setTyped] = useState("");
  const [formula, setFormula] = useState("");
  const example = `fact("${ticker}", "gross_profit", "TTM") / fact("${ticker}", "revenue", "TTM")`;
  return html`
    <${Panel} title="Calculate">
      <${Form} inline submit="Calculate" tone="" act=${() => setFormula(typed)}>
        <${Field} label="Formula" required spellcheck="false" placeholder=${example} value=${typed} set=${setTyped} />
      <//>
      ${formula && html`<${Figure} formula=${formula} />`}
    <//>`;
}

/** @param {{formula: string, close: () => void}} props */
export const FigureDialog = ({ formula, close }) => html`
  <${Dialog} title="Where it comes from" close=${close}>
    <${Code} value=${formula} />
    <${Figure} formula=${formula} />
  <//>`;

/** @param {{formula: string}} props */
function Figure({ formula }) {
  const { path } = useDesk();
  const to = useResearchLink();
  /** @type {Loaded<Api["Figure"]>} */
  const figure = useLoad(formula, () => ask("POST", `${path}/figures`, { formula }), never);
  /** @param {Api["FigureSource"]} input */
  const input = ({ source, label, value, unit, period, filed, hash }) => html`
    <li>
      ${[label, period].filter(Boolean).join(", ")}: ${exactly(value)} ${unit}
      <br />
      <small>${
        filed || hash
          ? html`
        <a href=${to({ source })}>${source}</a>`
          : source
      }${filed && `, filed ${filed}`}</small>
    </li>`;
  /** @param {Api["Figure"]} found */
  const show = ({ text, sources, notes }) => html`
    <p role="status"><b class="headline">${text}</b></p>
    <ul class="passages" aria-label="Sources">${sources.map(input)}</ul>
    ${notes.map((note) => html`<small>${note}</small>`)}`;
  return html`<${Show} of=${figure} show=${show} />`;
}
