// A chart over time.

import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { html } from "../lib/html.js";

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
