// A ticker's prices as they come in, with a dot where each firing was.

import { useState } from "preact/hooks";
import { withQuery } from "../lib/api.js";
import { html } from "../lib/html.js";
import { polled, useGet, useLatest } from "../lib/load.js";
import { Chart } from "./charts.js";
import { Field } from "./fields.js";

const BARS = 1000;
/** Up to this many days are drawn in shorter bars. */
const FEW_DAYS = 10;

/** @typedef {Pick<Api["RehearsedFiring"], "at" | "ticker" | "move">} Dot */

/** @param {string} at */
const seconds = (at) => Date.parse(at) / 1000;

/** @param {string} ticker */
function useBars(ticker) {
  const path = withQuery(`/v1/market/tickers/${encodeURIComponent(ticker)}/prices`, { limit: BARS });
  const days = /** @type {Loaded<Api["CandlePage"]>} */ (useGet(path, polled())).data?.items;
  const isShort = days && days.length > 0 && days.length <= FEW_DAYS;
  /** @type {Loaded<Api["CandlePage"]>} */
  const minutes = useLatest(useGet(isShort ? withQuery(path, { minutes: 5 * days.length }) : null, polled()));
  return (isShort && minutes.data?.items) || days || [];
}

/** @param {{ticker: string, firings?: Dot[]}} props */
export function PriceChart({ ticker, firings = [] }) {
  const bars = useBars(ticker);
  if (bars.length < 2) return null;
  const prices = new Map(bars.map((bar) => [seconds(bar.at), Number(bar.close)]));
  /** @param {string} at */
  const priceAt = (at) => (bars.findLast((bar) => seconds(bar.at) <= seconds(at)) ?? bars[0]).close;
  const dots = new Map(firings.map((firing) => [seconds(firing.at), Number(firing.move?.price ?? priceAt(firing.at))]));
  const times = [...new Set([...prices.keys(), ...dots.keys()])].sort((a, b) => a - b);
  const data = [times, times.map((at) => prices.get(at) ?? null), times.map((at) => dots.get(at) ?? null)];
  const shown = firings.length > 0 ? 2 : 1;
  /** @type {import("./charts.js").Series} */
  const series = (paint) =>
    [
      { label: ticker, stroke: paint("accent"), width: 1.5, spanGaps: true, points: { show: false } },
      { label: "Firing", stroke: paint("bad"), paths: () => null, points: { show: true, size: 9, fill: paint("bad") } },
    ].slice(0, shown);
  const label = `Price of ${ticker}${firings.length > 0 ? ", with firings" : ""}`;
  return html`<${Chart} label=${label} data=${data.slice(0, 1 + shown)} series=${series} />`;
}

/** One ticker at a time, starting with that of the first firing. @param {{tickers: string[], firings: Dot[]}} props */
export function FiringCharts({ tickers, firings }) {
  const [picked, setPicked] = useState("");
  const ticker = [picked, firings[0]?.ticker].find((it) => it && tickers.includes(it)) ?? tickers[0];
  if (!ticker) return null;
  const own = firings.filter((firing) => tickers.length === 1 || firing.ticker === ticker);
  const picker = html`
    <${Field} label="Chart of" options=${tickers.map((it) => [it])} value=${ticker} set=${setPicked} />`;
  return html`
    ${tickers.length > 1 && html`<div class="actions">${picker}</div>`}
    <${PriceChart} key=${ticker} ticker=${ticker} firings=${own} />`;
}
