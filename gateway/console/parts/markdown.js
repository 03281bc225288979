// Shows a model's Markdown. Only marked's lexer is used: raw HTML stays text, and an image is never fetched.

import { Lexer } from "marked";
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { html } from "../lib/html.js";

/** @type {Record<string, string>} */
const WRAPPERS = { paragraph: "p", strong: "strong", em: "em", del: "del", blockquote: "blockquote" };
const MARKED = ["strong", "em", "del"];

/** Markdown takes the signs in `2*3*4` and `~$5B-~$6B` for marks, and drops them. Marks count only around whole words.
 * @param {Json} token @param {string} [before] @param {string} [after] the source on each side */
const isArithmetic = ({ type, raw }, before = "", after = "") =>
  MARKED.includes(type) &&
  ((type === "del" && !raw.startsWith("~~")) || /[A-Za-z\d)\]%]$/.test(before) || /^[\d$€£¥(]/.test(after));

/** @param {Json[]} tokens @returns {View} */
const all = (tokens) =>
  tokens.map((token, at) => {
    if (!isArithmetic(token, tokens[at - 1]?.raw, tokens[at + 1]?.raw)) return one(token);
    const sign = token.raw.slice(0, token.type === "strong" || token.raw.startsWith("~~") ? 2 : 1);
    return [sign, all(token.tokens), sign];
  });

/** @param {Json} token @returns {View} */
function one(token) {
  // "Greater than", as in `>5% growth`.
  if (token.type === "blockquote" && /^ *>(=| ?[-−+~$€£¥]?[\d.])/.test(token.raw)) return asTyped(token);
  if (token.type in WRAPPERS) return h(WRAPPERS[token.type], null, all(token.tokens));
  switch (token.type) {
    case "heading":
      return html`<p class="heading">${all(token.tokens)}</p>`;
    case "list":
      return h(token.ordered ? "ol" : "ul", null, all(token.items));
    case "list_item":
      // A browser would count on from the first, and so turn the years 2022 and 2025 into 2022 and 2023.
      return html`<li value=${/^ *(\d+)/.exec(token.raw)?.[1]}>${all(token.tokens)}</li>`;
    case "code":
      return html`<pre tabindex="0">${token.text}</pre>`;
    case "codespan":
      return html`<code>${token.text}</code>`;
    case "table":
      return table(/** @type {import("marked").Tokens.Table} */ (token));
    case "link":
      return /^https?:\/\//i.test(token.href)
        ? html`
          <a href=${token.href} title=${token.href} target="_blank" rel="noopener noreferrer">${all(token.tokens)}</a>`
        : token.raw;
    case "br":
    case "hr":
      return h(token.type, null);
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "space":
      return null;
    case "text":
    case "escape":
      return token.tokens ? all(token.tokens) : token.text;
    default:
      return token.raw;
  }
}

/** @param {Json} token */
const asTyped = ({ raw }) => html`<p class="typed">${raw.trim()}</p>`;

/** @param {string} line */
const cellsIn = (line) =>
  line
    .trim()
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)\|/).length;

/** @param {import("marked").Tokens.Table} token */
function table({ header, rows, raw }) {
  // Markdown drops the cells that have no heading.
  if (raw.split("\n").some((line) => cellsIn(line) > header.length)) return html`<pre tabindex="0">${raw.trim()}</pre>`;
  /** @param {string} tag @param {import("marked").Tokens.TableCell[]} row */
  const cells = (tag, row) =>
    html`<tr>${row.map((cell) => h(tag, { class: cell.align === "right" ? "figure" : "" }, all(cell.tokens)))}</tr>`;
  return html`
    <div class="scroll" tabindex="0">
      <table><thead>${cells("th", header)}</thead><tbody>${rows.map((row) => cells("td", row))}</tbody></table>
    </div>`;
}

/** @param {{text: string}} props */
export function Markdown({ text }) {
  const content = useMemo(() => {
    try {
      return all(Lexer.lex(text, { gfm: true, breaks: true }));
    } catch {
      // Nesting deep enough to exhaust the stack.
      return text;
    }
  }, [text]);
  return html`<div class="prose">${content}</div>`;
}
