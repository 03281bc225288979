// A chart over time, and firings on a price.

import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { withQuery } from "../lib/api.js";
import { html } from "../lib/html.js";
import { never, useGet } from "../lib/load.js";

const HEIGHT = 200;
const DAY_SECONDS = 86_400;
const [YEAR_SECONDS, MONTH_SECONDS] = [365 * DAY_SECONDS, 28 * DAY_SECONDS];

/** Labels the time axis, whose ticks are `step` seconds apart. Midnight shows its date. @type {uPlot.Axis.Values} */
const timeLabels = (_plot, ticks, _axis, _space, step) =>
  ticks.map((tick) => {
    const date = new Date(tick * 1000);
    if (step >= MONTH_SECONDS) return uPlot.fmtDate(step >= YEAR_SECONDS ? "{YYYY}" : "{MMM} {YYYY}")(date);
    const isDay = step >= DAY_SECONDS || date.getHours() + date.getMinutes() === 0;
    return uPlot.fmtDate(isDay ? "{MMM} {D}" : "{HH}:{mm}")(date);
  });

/** @param {string} at */
const seconds = (at) => Date.parse(at) / 1000;

/** A canvas cannot read a custom property, so an element resolves it.
 * @param {HTMLElement} element @param {string} name */
function colour(element, name) {
  element.style.setProperty("outline-color", `var(--${name})`);
  return getComputedStyle(element).outlineColor;
}

/** A canvas has to be painted again when the system changes between light and dark. */
function useDark() {
  const [query] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [isDark, setDark] = useState(query.matches);
  useEffect(() => {
    const follow = () => setDark(query.matches);
    query.addEventListener("change", follow);
    return () => query.removeEventListener("change", follow);
  }, []);
  return isDark;
}

/** @typedef {(paint: (name: string) => string) => uPlot.Series[]} Series */

/** @param {{label: string, data: uPlot.AlignedData, series: Series, fromZero?: boolean}} props */
export function Chart({ label, data, series, fromZero }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const isDark = useDark();
  useEffect(() => {
    const element = /** @type {HTMLElement} */ (box.current);
    /** @param {string} name */
    const paint = (name) => colour(element, name);
    const axis = {
      font: `11px ${getComputedStyle(element).fontFamily}`,
      stroke: paint("muted"),
      grid: { stroke: paint("line"), width: 1 },
      ticks: { show: false },
    };
    /** @type {uPlot.Scales} */
    const scales = fromZero ? { y: { range: (_plot, _least, most) => [0, most * 1.1 || 1] } } : {};
    const axes = [
      { ...axis, grid: { show: false }, values: timeLabels, size: 32, gap: 10, space: 70 },
      { ...axis, size: 46 },
    ];
    const size = () => ({ width: element.clientWidth, height: HEIGHT });
    const moment = { label: "Time", value: "{MMM} {D}, {YYYY} {HH}:{mm}" };
    const plot = new uPlot({ ...size(), scales, axes, series: [moment, ...series(paint)] }, data, element);
    const watcher = new ResizeObserver(() => plot.setSize(size()));
    watcher.observe(element);
    return () => {
      watcher.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(data), isDark]);
  return html`<figure class="chart" aria-label=${label} ref=${box} />`;
}

/** A ticker's recorded prices, with a dot where each firing was.
 * @param {{ticker: string, firings?: Api["RehearsedFiring"][]}} props */
export function PriceChart({ ticker, firings = [] }) {
  const path = `/v1/market/tickers/${encodeURIComponent(ticker)}/prices`;
  const days = /** @type {Loaded<Api["CandlePage"]>} */ (useGet(withQuery(path, { limit: 1000 }), never)).data?.items;
  const isShort = days && days.length <= 10;
  const shortBars = isShort ? withQuery(path, { limit: 1000, minutes: 5 * days.length || 5 }) : null;
  const minutes = /** @type {Loaded<Api["CandlePage"]>} */ (useGet(shortBars, never)).data?.items;
  const bars = isShort ? minutes : days;
  if (!bars || bars.length < 2) return null;
  const prices = new Map(bars.map((bar) => [seconds(bar.at), Number(bar.close)]));
  const shown = firings.filter((firing) => seconds(firing.at) >= seconds(bars[0].at));
  /** @param {string} at */
  const priceAt = (at) => bars.findLast((bar) => seconds(bar.at) <= seconds(at))?.close;
  const dots = new Map(shown.map((firing) => [seconds(firing.at), Number(firing.move?.price ?? priceAt(firing.at))]));
  const times = [...new Set([...prices.keys(), ...dots.keys()])].sort((a, b) => a - b);
  const data = [times, times.map((at) => prices.get(at) ?? dots.get(at)), times.map((at) => dots.get(at) ?? null)];
  /** @type {Series} */
  const series = (paint) => [
    { label: ticker, stroke: paint("accent"), width: 1.5, points: { show: false } },
    { label: "Firing", stroke: paint("bad"), paths: () => null, points: { show: true, size: 9, fill: paint("bad") } },
  ];
  if (firings.length > 0) return html`<${Chart} label="Price of ${ticker}, with firings" data=${data} series=${series} />`;
  /** @type {Series} */
  const alone = (paint) => series(paint).slice(0, 1);
  return html`<${Chart} label="Price of ${ticker}" data=${data.slice(0, 2)} series=${alone} />`;
}
