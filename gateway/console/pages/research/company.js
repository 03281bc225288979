// One company: its price, statements and filings.

import { useState } from "preact/hooks";
import { withQuery } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { never, polled, useGet, useList } from "../../lib/load.js";
import { Empty, PageHead, Panel, Show, When } from "../../parts/display.js";
import { PriceChart } from "../../parts/price_chart.js";
import { Listing, Table } from "../../parts/table.js";
import { Calculator, FigureDialog } from "./calculator.js";
import { useResearchLink } from "./links.js";
import { Search } from "./search.js";

const STATEMENTS = { income: "Income", balance: "Balance sheet", cash_flow: "Cash flow" };
const FILINGS_LISTED = 10;

/** @param {{ticker: string, words?: string}} props */
export function Company({ ticker, words }) {
  const { path, link } = useDesk();
  /** @type {Loaded<Api["Statements"]>} */
  const statements = useGet(withQuery(`${path}/financials`, { ticker }), never);
  /** @type {Loaded<Api["WorkspaceView"]>} */
  const workspace = useGet("/v1/workspace", never);
  const setUp = html`
    <${Empty}>Statements and filings come from the SEC, which asks for a contact address. <a
      href=${link("settings/research")}>Give one in the settings.</a><//>`;
  const reports = html`
    <${Panel} title="Statements">
      <${Show} of=${statements} show=${() => html`<${Statements} ticker=${ticker} ...${statements.data} />`} />
    <//>
    <${Filings} ticker=${ticker} />`;
  return html`
    <div class="page">
      <${PageHead} title=${ticker} note=${statements.data?.company}
        actions=${html`<a href=${link(withQuery("notes", { ticker }))}>Its notes</a>
          <a href=${link("research")}>Another company</a>`} />
      <${Price} ticker=${ticker} />
      ${workspace.data && (workspace.data.reads_filings ? reports : setUp)}
      <${Search} ticker=${ticker} words=${words} />
      <${Calculator} ticker=${ticker} />
    </div>`;
}

/** @param {{ticker: string}} props */
function Price({ ticker }) {
  /** @type {Loaded<Api["Quotation"]>} */
  const quote = useGet(`/v1/market/tickers/${encodeURIComponent(ticker)}`, polled());
  /** @param {Api["Quotation"]} quotation */
  const show = ({ price, percent, at, source }) => html`
    <p class="times">
      <b class="headline">${price}</b>
      ${percent != null && html`<span>${Number(percent) > 0 && "+"}${percent}% on the day</span>`}
      <span class="muted"><${When} at=${at} />, from ${source}</span>
    </p>
    <${PriceChart} ticker=${ticker} />`;
  const none = html`<${Empty}>No price is recorded. Import a file, or connect a feed.<//>`;
  return html`<${Panel} title="Price">${
    quote.error?.status === 404
      ? none
      : html`
    <${Show} of=${quote} show=${show} />`
  }<//>`;
}

/** @param {{ticker: string} & Api["Statements"]} props */
function Statements({ ticker, columns, rows, notes }) {
  const [formula, setFormula] = useState("");
  /** @param {string} period @param {number} at @returns {Column<Api["StatementRow"]>} */
  const column = (period, at) => ({
    title: period,
    figure: true,
    cell: ({ line, cells }) => {
      const open = () => setFormula(`fact(${[ticker, line, period].map((it) => JSON.stringify(it)).join(", ")})`);
      return cells[at] ? html`<button class="link" onClick=${open}>${cells[at].text}</button>` : "–";
    },
  });
  /** @param {[string, string]} statement */
  const table = ([statement, title]) => {
    const lines = rows.filter((row) => row.statement === statement);
    /** @type {Column<Api["StatementRow"]>[]} */
    const all = [{ title, cell: (row) => row.title }, ...columns.map(({ period }, at) => column(period, at))];
    return lines.length > 0 && html`<${Table} label=${title} rows=${lines} columns=${all} />`;
  };
  return html`
    <div class="stack statements">${Object.entries(STATEMENTS).map(table)}</div>
    ${notes.map((note) => html`<small>${note}</small>`)}
    ${formula && html`<${FigureDialog} formula=${formula} close=${() => setFormula("")} />`}`;
}

/** @param {{ticker: string}} props */
function Filings({ ticker }) {
  const to = useResearchLink();
  const filings = useList(withQuery(`${useDesk().path}/filings`, { ticker }), never, FILINGS_LISTED);
  /** @type {Column<Api["ListedFiling"]>[]} */
  const columns = [
    { title: "Form", cell: ({ source, form }) => html`<a href=${to({ source })}>${form}</a>` },
    { title: "For", cell: ({ period, items }) => (items.length > 0 ? `Items ${items.join(", ")}` : (period ?? "–")) },
    { title: "Filed", figure: true, cell: ({ filed }) => filed },
  ];
  return html`
    <${Panel} title="Filings">
      <${Listing} of=${filings} label="Filings" columns=${columns} empty="It has filed nothing in two years." />
    <//>`;
}
