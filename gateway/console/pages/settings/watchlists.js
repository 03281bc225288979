// Watchlists: named sets of tickers for triggers and feeds.

import { useState } from "preact/hooks";
import { request } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { Failure, useAction } from "../../parts/controls.js";
import { Field, useFields } from "../../parts/fields.js";
import { Collection, ItemDialog } from "./collection.js";

/** @type {Column<Api["Watchlist"]>[]} */
const COLUMNS = [{ title: "Tickers", cell: (list) => html`<span class="clamp">${list.tickers.join(", ")}</span>` }];

export const Watchlists = () => html`
  <${Collection} title="Watchlists" kind="watchlists" noun="watchlist" mayChange=${useDesk().mayEdit}
    columns=${COLUMNS} dialog=${WatchlistDialog}
    empty="There is no watchlist yet. One trigger can watch all the tickers of a list." />`;

/** @param {{onRead: (tickers: string) => void}} props */
function FromFile({ onRead }) {
  const { path } = useDesk();
  const { error, run } = useAction();
  const [notes, setNotes] = useState(/** @type {string[]} */ ([]));
  /** @param {EventOn<HTMLInputElement>} event */
  const read = ({ currentTarget: { files } }) =>
    run(async () => {
      setNotes([]);
      if (!files?.length) return;
      /** @type {Api["TickerList"]} */
      const list = await request(`${path}/ticker-lists`, { method: "POST", body: files[0] });
      setNotes(list.notes);
      onRead(list.tickers.join(", "));
    });
  return html`
    <label class="field">
      <b>Or take them from a file</b><input type="file" onChange=${read} />
      <small>Text, CSV or a workbook, as a broker or a fund exports it.</small>
    </label>
    ${notes.map((note) => html`<small>${note}</small>`)}
    <${Failure} error=${error} />`;
}

/** @param {{saved?: Api["Watchlist"], close: () => void}} props */
function WatchlistDialog({ saved, close }) {
  const { values, bind } = useFields({ name: saved?.name, tickers: saved?.tickers.join(", ") ?? "" });
  const body = () => ({ tickers: values.tickers.split(/[\s,;]+/).filter(Boolean) });
  return html`
    <${ItemDialog} kind="watchlists" noun="watchlist" saved=${saved} name=${bind("name")} body=${body} close=${close}>
      <${Field} label="Tickers" rows=${4} required placeholder="NVDA, BRK.B, 7203.T, TSX:T, BTC-USD"
        ...${bind("tickers")} />
      <${FromFile} onRead=${bind("tickers").set} />
    <//>`;
}
