// Edits a trigger, and rehearses it over what is recorded.

import { commaList, figure } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { never, useList } from "../lib/load.js";
import { Field, named, PickSome, Tick, useEdited, useFields } from "./fields.js";
import { Rehearsal } from "./rehearsal.js";

const SOURCES = [
  ["price_move", "Price move (% today)"],
  ["news", "News"],
  ["analyst_rating", "Analyst ratings"],
  ["sec_8k", "SEC 8-K disclosures"],
  ["guidance", "Corporate guidance"],
  ["sec_filing", "Any SEC filing"],
  ["note_changed", "A note stops being true"],
];
const NO_FEED = "The server has no live feed, so only events that are posted or replayed will set this off.";
const LISTS = /** @type {const} */ (["keywords", "exclude", "firms", "items", "forms"]);
/** The server follows these by itself. */
const NEED_NO_FEED = ["sec_filing", "note_changed"];
/** @type {Record<string, string[]>} */
const CONDITIONS = {
  price_move: ["direction", "percent", "extended_hours"],
  news: ["keywords", "exclude"],
  analyst_rating: ["actions", "firms"],
  sec_8k: ["items", "skip_amendments"],
  guidance: ["changes"],
  sec_filing: ["forms", "skip_amendments"],
  note_changed: ["states"],
};
const RATINGS = ["upgrade", "downgrade", "initiate", "maintain", "target_raised", "target_lowered"];

/** @param {Json} fields */
function triggerOf(fields) {
  const { source, ticker, watchlist, at_most, at_most_per_ticker, time_zone } = fields;
  /** @param {string} name */
  const value = (name) => (LISTS.some((it) => it === name) ? commaList(fields[name] ?? "") : fields[name]);
  const condition = Object.fromEntries(CONDITIONS[source].map((name) => [name, value(name)]));
  const scope = watchlist
    ? { watchlist, at_most_per_ticker: figure(at_most_per_ticker) }
    : { ticker: ticker || undefined };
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
    case "sec_filing":
      return html`
        ${source === "sec_8k" ? some("Of", "items", "2.02, 5.02") : some("Of", "forms", "10-K, 10-Q")}
        <${Tick} label="Leave out amendments" ...${bind("skip_amendments")} />`;
    case "note_changed":
      return html`
        <${PickSome} label="Of" options=${named("outdated", "restated", "tripped", "withdrawn")} ...${bind("states")} />
        <small>With none picked, it is restated or tripped.</small>`;
    default:
      return html`
        <${PickSome} label="Of" options=${named("raised", "lowered", "reaffirmed", "new")} ...${bind("changes")} />`;
  }
}

/** `terms` are the automation's other fields that a rehearsal depends on.
 * @param {{saved?: Trigger, terms: Json, onChange: (start: Start) => void}} props */
export function TriggerEditor({ saved, terms, onChange }) {
  const { path } = useDesk();
  const lists = Object.fromEntries(LISTS.map((name) => [name, saved?.condition?.[name]?.join(", ")]));
  const { values, bind } = useFields({
    source: "price_move",
    direction: "either",
    percent: "5",
    ...(saved ?? { at_most: 3 }),
    ...saved?.condition,
    ...lists,
  });
  const watchlists = /** @type {Paged<Api["Watchlist"]>} */ (useList(`${path}/watchlists`, never)).data ?? [];
  const feeds = /** @type {Paged<Api["FeedHealth"]>} */ (useList("/v1/market/feeds", never)).data;
  const trigger = triggerOf(values);
  useEdited(saved, trigger, (edited) => onChange({ trigger: edited }));
  const scopes = [["", "One ticker"], ...watchlists.map(({ name }) => [name, `Watchlist ${name}`])];
  const ofNotes = values.source === "note_changed";
  const ticker = html`
    <${Field} label="In" required=${!ofNotes} placeholder=${ofNotes ? "Every note" : "NVDA"}
      hint="A ticker, such as NVDA, 7203.T or BTC-USD." ...${bind("ticker")} />`;
  return html`
    <div class="row">
      <${Field} label="When" options=${SOURCES} ...${bind("source")} />
      <${Field} label="Watching" options=${scopes} hint=${scopes.length === 1 && "Add watchlists in Settings."}
        ...${bind("watchlist")} />
      ${!values.watchlist && ticker}
    </div>
    ${feeds?.length === 0 && !NEED_NO_FEED.includes(values.source) && html`<small>${NO_FEED}</small>`}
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
    ${
      !ofNotes &&
      html`
      <div class="preview"><${Rehearsal} address="${path}/rehearsals" draft=${{ ...terms, trigger }} /></div>`
    }`;
}
