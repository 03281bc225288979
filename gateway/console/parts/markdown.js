// Shows a model's Markdown. Only marked's lexer is used: raw HTML stays text, and an image is never fetched.

import { Lexer } from "marked";
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { html } from "../lib/html.js";

/** @type {Record<string, string>} */
const WRAPPERS = { paragraph: "p", strong: "strong", em: "em", del: "del", blockquote: "blockquote", list_item: "li" };

/** @param {Json[]} tokens @returns {View} */
const all = (tokens) => tokens.map(one);

/** @param {Json} token @returns {View} */
function one(token) {
  if (token.type in WRAPPERS) return h(WRAPPERS[token.type], null, all(token.tokens));
  switch (token.type) {
    case "heading":
      return html`<p class="heading">${all(token.tokens)}</p>`;
    case "list":
      return token.ordered
        ? html`<ol start=${token.start}>${all(token.items)}</ol>`
        : html`<ul>${all(token.items)}</ul>`;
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

/** @param {import("marked").Tokens.Table} token */
function table({ header, rows }) {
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
