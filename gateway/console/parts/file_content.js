// One version of a file, as it is best read.

import { useEffect, useState } from "preact/hooks";
import { escapePath, send } from "../lib/api.js";
import { parseCsv } from "../lib/csv.js";
import { number } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { once, useGet, useLoad } from "../lib/load.js";
import { Code, Empty, Show } from "./display.js";
import { Markdown } from "./markdown.js";

const ROWS_SHOWN = 2000;
/** Not SVG, which can hold a script. */
const IMAGE = /\.(png|jpe?g|gif|webp|avif|bmp)$/i;
const FIGURE = /^[-−+(]?[$€£¥]?[\d.,\s]+[%)]?$/;

/** @param {{address: string, file: string}} props */
function Picture({ address, file }) {
  const source = useLoad(address, async () => URL.createObjectURL(await (await send(address)).blob()), once);
  const [isBroken, setBroken] = useState(false);
  useEffect(() => () => URL.revokeObjectURL(source.data ?? ""), [source.data]);
  if (isBroken) return html`<${Empty}>This browser cannot show the picture.<//>`;
  /** @param {string} url */
  const show = (url) => html`<img class="picture" src=${url} alt=${file} onError=${() => setBroken(true)} />`;
  return html`<${Show} of=${source} show=${show} />`;
}

/** @param {{text: string}} props */
function Sheet({ text }) {
  // The server says so in a first line if it had to guess the encoding.
  const [guess = "", remark] = /^\[(.*)\]\n/.exec(text) ?? [];
  const [head = [], ...rows] = parseCsv(text.slice(guess.length));
  /** @param {string} value */
  const cell = (value) => html`<td class=${FIGURE.test(value) ? "figure" : ""}>${value}</td>`;
  /** @param {string} title @param {number} at */
  const heading = (title, at) => html`<th class=${FIGURE.test(rows[0]?.[at]) ? "figure" : ""}>${title}</th>`;
  return html`
    ${remark && html`<small>${remark}</small>`}
    <div class="prose scroll" tabindex="0">
      <table>
        <thead><tr>${head.map(heading)}</tr></thead>
        <tbody>${rows.slice(0, ROWS_SHOWN).map((row) => html`<tr>${row.map(cell)}</tr>`)}</tbody>
      </table>
    </div>
    ${
      rows.length > ROWS_SHOWN &&
      html`
      <small>These are the first ${number(ROWS_SHOWN)} rows. Download the rest.</small>`
    }`;
}

/** @param {{address: string, file: string}} props */
function Text({ address, file }) {
  /** @param {string} text */
  const content = (text) => {
    if (/\.(csv|tsv)$/i.test(file)) return html`<${Sheet} text=${text} />`;
    return /\.md$/i.test(file) ? html`<${Markdown} text=${text} />` : html`<${Code} value=${text} />`;
  };
  /** @param {Api["FileText"]} read */
  const show = ({ text, is_cut }) => html`
    ${/\.(pdf|docx?|xlsx?|x?html?)$/i.test(file) && html`<small>This is its text, as an agent reads it.</small>`}
    ${content(text)}${is_cut && html`<small>This is the start of the file. Download the rest.</small>`}`;
  return html`<${Show} of=${useGet(address, once)} show=${show} />`;
}

/** @param {{file: string, version: number}} props */
export function FileContent({ file, version }) {
  const { path } = useDesk();
  const [Content, route] = IMAGE.test(file) ? [Picture, "files"] : [Text, "file-text"];
  return html`<${Content} address="${path}/${route}/${escapePath(file)}?version=${version}" file=${file} />`;
}
