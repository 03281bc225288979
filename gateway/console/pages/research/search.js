// Passages from the project's files, and from the filings that it has read.

import { useState } from "preact/hooks";
import { withQuery } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useGet } from "../../lib/load.js";
import { go } from "../../lib/route.js";
import { Form } from "../../parts/controls.js";
import { Empty, Panel, Show } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { useResearchLink } from "./links.js";

/** `ticker` is the page to stay on. @param {{words?: string, ticker?: string}} props */
export function Search({ words, ticker }) {
  const { path } = useDesk();
  const to = useResearchLink();
  const [typed, setTyped] = useState(words ?? "");
  /** @type {Loaded<Api["SearchHits"]>} */
  const hits = useGet(words ? withQuery(`${path}/search`, { q: words }) : null, never);
  /** @param {Api["SearchHit"]} hit */
  const passage = ({ source, title, section, part, heading, passage }) => html`
    <li>
      <a href=${to({ source, section, part })}>${[title ?? source, heading].filter(Boolean).join(" · ")}</a>
      <p>${passage}</p>
    </li>`;
  /** @param {Api["SearchHits"]} found */
  const show = ({ items, pending }) => html`
    ${items.length === 0 && html`<${Empty}>Nothing matches. A filing is searched once someone has opened it.<//>`}
    <ul class="passages" aria-label="Passages">${items.map(passage)}</ul>
    ${pending > 0 && html`<small>${count(pending, "document")} could not be searched yet. Try again shortly.</small>`}`;
  return html`
    <${Panel} title="Search">
      <${Form} inline submit="Search" tone="" act=${() => go(to({ ticker, q: typed }))}>
        <${Field} label="Words in the project's files and filings" type="search" required value=${typed}
          set=${setTyped} />
      <//>
      ${words && html`<${Show} of=${hits} show=${show} />`}
    <//>`;
}
