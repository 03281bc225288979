// Two texts side by side, with the words and the figures that differ.

import { h } from "preact";
import { html } from "../lib/html.js";
import { Panel } from "./display.js";
import { Table } from "./table.js";

/** @param {{difference: Api["NoteDifference"], names: string[]}} props */
export function Difference({ difference: { text, figures }, names: [first, second] }) {
  /** @param {string} title @param {string} own @param {string} tag */
  const side = (title, own, tag) => {
    const words = text.map((it) => (it.change === own ? h(tag, null, it.text) : it.change === "same" && it.text));
    return html`<${Panel} title=${title}><p class="typed compared">${words}</p><//>`;
  };
  /** @type {Column<Api["FigureDifference"]>[]} */
  const columns = [
    { title: "Formula", cell: (it) => html`<code class="typed">${it.formula}</code>` },
    { title: first, figure: true, cell: (it) => it.before ?? "–" },
    { title: second, figure: true, cell: (it) => it.after ?? "–" },
  ];
  const table = html`<${Table} label="Figures that differ" rows=${figures} columns=${columns} />`;
  return html`
    <div class="columns">${side(first, "removed", "del")}${side(second, "added", "ins")}</div>
    <${Panel} title="Figures that differ">${figures.length > 0 ? table : html`<p class="muted">None.</p>`}<//>`;
}
