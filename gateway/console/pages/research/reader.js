// A source, by section. Only its text is shown, so its own markup never reaches the page.

import { withQuery } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useGet, useList } from "../../lib/load.js";
import { PageHead, Panel, Show } from "../../parts/display.js";
import { useResearchLink } from "./links.js";

/** @param {{source: string, section?: string, part?: string}} props */
export function Reader({ source, section, part }) {
  const { path, link } = useDesk();
  const to = useResearchLink();
  /** @type {Paged<Api["ListedSection"]>} */
  const sections = useList(withQuery(`${path}/sections`, { source }), never);
  const open = section ?? sections.data?.[0]?.id;
  const address = open && withQuery(`${path}/sections/${encodeURIComponent(open)}`, { source, part });
  /** @type {Loaded<Api["SectionText"]>} */
  const read = useGet(address || null, never);
  /** @param {Api["ListedSection"]} listed */
  const entry = ({ id, title }) => html`
    <li><a href=${to({ source, section: id })} aria-current=${id === open ? "page" : undefined}>
      ${id} ${title}</a></li>`;
  const contents = () => html`<nav aria-label="Sections"><ul class="passages">${sections.data?.map(entry)}</ul></nav>`;
  const whole = part && html`<a href=${to({ source, section })}>The whole section</a>`;
  const text = html`
    <${Panel} title=${read.data?.title || open} actions=${whole}>
      <${Show} of=${read} show=${() => blocks(read.data?.text ?? "")} />
    <//>`;
  return html`
    <div class="page">
      <${PageHead} title=${source} actions=${html`<a href=${link("research")}>Research</a>`} />
      <div class="columns reader">
        <${Panel} title="Sections"><${Show} of=${sections} show=${contents} /><//>
        ${open && text}
      </div>
    </div>`;
}

/** Headings start with `#`, and a table's rows have `|` between their cells. @param {string} text */
function blocks(text) {
  /** @type {(string | string[][])[]} */
  const found = [];
  for (const line of text.split("\n")) {
    const [cells, last] = [line.split(/(?:^| )\|(?= |$)/), found.at(-1)];
    if (cells.length === 1) found.push(line);
    else if (Array.isArray(last)) last.push(cells);
    else found.push([cells]);
  }
  /** @param {string[]} cells */
  const row = (cells) =>
    html`<tr>${cells.map((cell, at) => html`<td class=${at > 0 ? "figure" : ""}>${cell}</td>`)}</tr>`;
  return found.map((block) => {
    if (Array.isArray(block))
      return html`<div class="scroll" tabindex="0"><table><tbody>${block.map(row)}</tbody></table></div>`;
    return /^#+ /.test(block) ? html`<h3>${block.replace(/^#+ /, "")}</h3>` : block && html`<p>${block}</p>`;
  });
}
