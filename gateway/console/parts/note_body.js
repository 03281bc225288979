// A note's text, from the server's layout of it. Each figure is a button that leads to its sources.

import { h } from "preact";
import { html } from "../lib/html.js";
import { openDialog } from "./dialogs.js";
import { FigureSources } from "./figure_sources.js";

/** @typedef {Api["NoteSpan"]} Span @typedef {Api["NoteBlock"]} Block @typedef {(spans: Span[]) => View} Printer */

const STYLES = /** @type {const} */ ([
  ["bold", "strong"],
  ["italic", "em"],
  ["struck", "s"],
  ["code", "code"],
]);

/** `excerpts` is where a published note's sources are read.
 * @param {{figures: NoteFigure[], index: number, excerpts?: string, children?: View}} props */
export function FigureButton({ figures, index, excerpts, children }) {
  const figure = figures[index];
  const open = () => openDialog(FigureSources, { figure, excerpts: excerpts && `${excerpts}&figure=${index}` });
  const now = figure.change?.state === "restated" && html` <ins class="now">now ${figure.change.text}</ins>`;
  return html`<button type="button" class="sourced" onClick=${open}>${children ?? figure.text}</button>${now}`;
}

/** @param {Block} block @param {Printer} print */
function table({ rows: [headings, ...rows] }, print) {
  /** @param {string} tag @param {Span[][]} cells */
  const row = (tag, cells) =>
    html`<tr>${cells.map((cell, at) => h(tag, { class: at ? "figure" : "" }, print(cell)))}</tr>`;
  return html`
    <div class="scroll" tabindex="0">
      <table><thead>${row("th", headings)}</thead><tbody>${rows.map((cells) => row("td", cells))}</tbody></table>
    </div>`;
}

/** @param {Block} block @param {Printer} print */
function bars({ rows, values }, print) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  /** @param {number} length */
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  /** @param {number} value @param {number} at */
  const bar = (value, at) => html`
    <span>${print(rows[at + 1][0])}</span>
    <span><i class=${value < 0 ? "bad" : "busy"}
      style=${{ marginLeft: share(Math.min(0, value) - low), width: share(Math.abs(value)) }} /></span>
    <span class="figure">${print(rows[at + 1][1])}</span>`;
  return html`<div class="bars">${values.map(bar)}</div>`;
}

/** @param {Block} block @param {Printer} print */
function line(block, print) {
  const { rows, values } = block;
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const points = values.map((value, at) => `${at},${(high - value) / (high - low || 1)}`).join(" ");
  /** @param {Span[][]} cells */
  const end = ([day, close]) => html`<span>${print(day)}: ${print(close)}</span>`;
  return html`
    <svg viewBox="0 0 ${values.length - 1} 1" preserveAspectRatio="none" aria-hidden="true">
      <polyline points=${points} /></svg>
    <p class="ends">${[rows[1], rows[values.length]].map(end)}</p>
    <details><summary>Every close</summary>${table(block, print)}</details>`;
}

/** @param {Block} block @param {Printer} print */
function blockOf(block, print) {
  const { kind, depth, marker, spans } = block;
  const style = { marginLeft: `${depth * 24}px` };
  switch (kind) {
    case "heading":
      return h(depth <= 2 ? "h2" : "h3", null, print(spans));
    case "item":
      return html`<p class="item" style=${style}><span>${marker}</span><span>${print(spans)}</span></p>`;
    case "quote":
      return html`<blockquote>${print(spans)}</blockquote>`;
    case "code":
      return html`<pre tabindex="0">${print(spans)}</pre>`;
    case "rule":
      return html`<hr />`;
    case "table":
    case "bars":
    case "line":
      return html`<figure><figcaption>${print(spans)}</figcaption>
        ${{ table, bars, line }[kind](block, print)}</figure>`;
    default:
      return html`<p style=${style}>${print(spans)}</p>`;
  }
}

/** @param {{layout: Block[], figures: NoteFigure[], excerpts?: string}} props */
export function NoteBody({ layout, figures, excerpts }) {
  /** @param {number} index */
  const button = (index) => html`<${FigureButton} figures=${figures} index=${index} excerpts=${excerpts} />`;
  /** @param {Span} span */
  const printSpan = (span) => {
    /** @type {View} */
    let content = span.figure == null ? span.text : button(span.figure);
    for (const [style, tag] of STYLES) if (span[style]) content = h(tag, null, content);
    return span.link && span.figure == null
      ? html`<a href=${span.link} title=${span.link} target="_blank" rel="noopener noreferrer">${content}</a>`
      : content;
  };
  const shown = new Set(layout.flatMap(({ spans, rows }) => [...spans, ...rows.flat(2)]).map((span) => span.figure));
  /** Those of the title, and the watches, which have no place in the text. @param {string} title
   * @param {boolean} isWatch */
  const others = (title, isWatch) => {
    const indices = [...figures.keys()].filter((at) => !shown.has(at) && (figures[at].kind === "watch") === isWatch);
    return indices.length > 0 && html`<h3>${title}</h3><ul>${indices.map((at) => html`<li>${button(at)}</li>`)}</ul>`;
  };
  return html`
    <div class="prose article">
      ${layout.map((block) => blockOf(block, (spans) => spans.map(printSpan)))}
      ${others("We are watching for", true)}${others("In the title", false)}
    </div>`;
}
