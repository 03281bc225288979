// Research: a company, a source's text, or the passages that match a search.

import { useState } from "preact/hooks";
import { html, useDesk } from "../../lib/html.js";
import { never, useList } from "../../lib/load.js";
import { go } from "../../lib/route.js";
import { Form } from "../../parts/controls.js";
import { PageHead, Panel } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { Calculator } from "./calculator.js";
import { Company } from "./company.js";
import { useResearchLink } from "./links.js";
import { Reader } from "./reader.js";
import { Search } from "./search.js";

const TICKERS_OFFERED = 60;

/** @param {{query: URLSearchParams}} props */
export function Research({ query }) {
  const { ticker, source, section, part, q } = Object.fromEntries(query);
  if (source) return html`<${Reader} key=${source} source=${source} section=${section} part=${part} />`;
  if (ticker) return html`<${Company} key=${ticker} ticker=${ticker.toUpperCase()} words=${q} />`;
  return html`
    <div class="page">
      <${PageHead} title="Research" note="Prices, statements and filings, as agents see them." />
      <${PickCompany} />
      <${Search} words=${q} />
      <${Calculator} ticker="AAPL" />
    </div>`;
}

function PickCompany() {
  const to = useResearchLink();
  const [ticker, setTicker] = useState("");
  /** @type {Paged<Api["Watchlist"]>} */
  const watchlists = useList(`${useDesk().path}/watchlists`, never);
  const followed = [...new Set(watchlists.data?.flatMap((list) => list.tickers))].slice(0, TICKERS_OFFERED);
  return html`
    <${Panel} title="A company">
      <${Form} inline submit="Open" act=${() => go(to({ ticker: ticker.trim() }))}>
        <${Field} label="Ticker" required placeholder="AAPL" autocapitalize="characters" value=${ticker}
          set=${setTicker} />
      <//>
      ${
        followed.length > 0 &&
        html`<p class="times">${followed.map(
          (it) => html`
        <a href=${to({ ticker: it })}>${it}</a>`,
        )}</p>`
      }
    <//>`;
}
