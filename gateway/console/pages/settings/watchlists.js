// Watchlists: named sets of tickers for triggers and feeds.

import { html, useDesk } from "../../lib/html.js";
import { Field, useFields } from "../../parts/fields.js";
import { Collection, ItemDialog } from "./collection.js";

/** @type {Column<Api["Watchlist"]>[]} */
const COLUMNS = [{ title: "Tickers", cell: (list) => html`<span class="clamp">${list.tickers.join(", ")}</span>` }];

export const Watchlists = () => html`
  <${Collection} title="Watchlists" kind="watchlists" noun="watchlist" mayChange=${useDesk().mayEdit}
    columns=${COLUMNS} dialog=${WatchlistDialog}
    empty="There is no watchlist yet. One trigger can watch all the tickers of a list." />`;

/** @param {{saved?: Api["Watchlist"], close: () => void}} props */
function WatchlistDialog({ saved, close }) {
  const { values, bind } = useFields({ name: saved?.name, tickers: saved?.tickers.join(", ") ?? "" });
  const body = () => ({ tickers: values.tickers.split(/[\s,;]+/).filter(Boolean) });
  return html`
    <${ItemDialog} kind="watchlists" noun="watchlist" saved=${saved} name=${bind("name")} body=${body} close=${close}>
      <${Field} label="Tickers" rows=${4} required placeholder="NVDA, AMD, BRK.B" ...${bind("tickers")} />
    <//>`;
}
