// Edits a trigger, and rehearses it over what is recorded.

import { useEffect, useState } from "preact/hooks";
import { ask } from "../lib/api.js";
import { commaList, figure } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { never, useList } from "../lib/load.js";
import { Button } from "./controls.js";
import { Field, named, PickSome, Tick, useFields } from "./fields.js";
import { Rehearsal } from "./rehearsal.js";

const SOURCES = [
  ["price_move", "Price move (% today)"],
  ["news", "News"],
  ["analyst_rating", "Analyst ratings"],
  ["sec_8k", "SEC 8-K disclosures"],
  ["guidance", "Corporate guidance"],
];
const NO_FEED = "The server has no live feed, so only events that are posted or replayed will set this off.";
const LISTS = /** @type {const} */ (["keywords", "exclude", "firms", "items"]);
/** @type {Record<string, string[]>} */
const CONDITIONS = {
  price_move: ["direction", "percent", "extended_hours"],
  news: ["keywords", "exclude"],
  analyst_rating: ["actions", "firms"],
  sec_8k: ["items", "skip_amendments"],
  guidance: ["changes"],
};
const RATINGS = ["upgrade", "downgrade", "initiate", "maintain", "target_raised", "target_lowered"];

/** @param {Json} fields */
function triggerOf(fields) {
  const { source, ticker, watchlist, at_most, at_most_per_ticker, time_zone } = fields;
  /** @param {string} name */
  const value = (name) => (LISTS.some((it) => it === name) ? commaList(fields[name] ?? "") : fields[name]);
  const condition = Object.fromEntries(CONDITIONS[source].map((name) => [name, value(name)]));
  const scope = watchlist ? { watchlist, at_most_per_ticker: figure(at_most_per_ticker) } : { ticker };
  return { source, ...scope, condition, at_most: figure(at_most), time_zone };
}

/** @param {{source: string, bind: (name: string) => Json}} props */
function Condition({ source, bind }) {
  /** @param {string} label @param {string} name @param {string} example */
  const some = (label, name, example) =>
    html`
      <${Field} label=${label} placeholder=${example} hint="Separated by commas. May be left empty."
        ...${bind(name)} />`;
  switch (source) {
    case "price_move":
      return html`
        <div class="row">
          <${Field} label="Of" type="number" min="0" step="any" required hint="Percent, from the previous close."
            ...${bind("percent")} />
          <${Field} label="Direction" options=${named("either", "up", "down")} ...${bind("direction")} />
        </div>
        <${Tick} label="Count prices outside regular hours" ...${bind("extended_hours")} />`;
    case "news":
      return html`
        <div class="row">${some("Of", "keywords", "recall, lawsuit")}${some("But not", "exclude", "opinion")}</div>`;
    case "analyst_rating":
      return html`
        <${PickSome} label="Of" options=${named(...RATINGS)} ...${bind("actions")} />
        ${some("From the firms", "firms", "Any firm")}`;
    case "sec_8k":
      return html`
        ${some("Of", "items", "2.02, 5.02")}
        <${Tick} label="Leave out amendments" ...${bind("skip_amendments")} />`;
    default:
      return html`
        <${PickSome} label="Of" options=${named("raised", "lowered", "reaffirmed", "new")} ...${bind("changes")} />`;
  }
}

/** @param {{saved?: Partial<Trigger>, budget?: number, onChange: (start: Start) => void}} props */
export function TriggerEditor({ saved = { at_most: 3 }, budget, onChange }) {
  const { path } = useDesk();
  const lists = Object.fromEntries(LISTS.map((name) => [name, saved.condition?.[name]?.join(", ")]));
  const { values, bind } = useFields({
    source: "price_move",
    direction: "either",
    percent: "5",
    ...saved,
    ...saved.condition,
    ...lists,
  });
  const watchlists = /** @type {Paged<Api["Watchlist"]>} */ (useList(`${path}/watchlists`, never)).data ?? [];
  const feeds = /** @type {Paged<Api["FeedHealth"]>} */ (useList("/v1/market/feeds", never)).data;
  const trigger = triggerOf(values);
  const [rehearsal, setRehearsal] = useState(/** @type {Rehearsed | null} */ (null));
  useEffect(() => {
    onChange({ trigger });
    setRehearsal(null);
  }, [JSON.stringify(trigger)]);
  const rehearse = async () => setRehearsal(await ask("POST", `${path}/rehearsals`, { trigger, budget }));
  const scopes = [["", "One ticker"], ...watchlists.map(({ name }) => [name, `Watchlist ${name}`])];
  const ticker = html`<${Field} label="In" required placeholder="NVDA" hint="The ticker." ...${bind("ticker")} />`;
  return html`
    <div class="row">
      <${Field} label="When" options=${SOURCES} ...${bind("source")} />
      <${Field} label="Watching" options=${scopes} hint=${scopes.length === 1 && "Add watchlists in Settings."}
        ...${bind("watchlist")} />
      ${!values.watchlist && ticker}
    </div>
    ${feeds?.length === 0 && html`<small>${NO_FEED}</small>`}
    <${Condition} source=${values.source} bind=${bind} />
    <div class="row">
      <${Field} label="At most" type="number" min="1" placeholder="No cap" hint="Firings a day."
        ...${bind("at_most")} />
      ${
        values.watchlist &&
        html`
          <${Field} label="For each ticker" type="number" min="1" placeholder="No cap"
            ...${bind("at_most_per_ticker")} />`
      }
    </div>
    <div class="preview" role="status">
      ${
        rehearsal
          ? html`<${Rehearsal} rehearsal=${rehearsal} ticker=${values.watchlist ? undefined : values.ticker} />`
          : html`
            <div class="answer">
              <small>See when it would have fired. This costs nothing.</small>
              <${Button} act=${rehearse}>Rehearse<//>
            </div>`
      }
    </div>`;
}
