// Spend over time: by the hour, or over more than three days by the reader's own days.

import uPlot from "uplot";
import { html } from "../../lib/html.js";
import { amount } from "../../lib/money.js";
import { Chart } from "../../parts/charts.js";
import { useSpend } from "./spend.js";

const HOUR_MS = 3_600_000;
const MOST_HOURS = 73;

/** @type {import("../../parts/charts.js").Series} */
const series = (paint) => [
  {
    label: "Credits",
    fill: paint("accent"),
    paths: uPlot.paths.bars?.({ size: [0.7, 40] }),
    points: { show: false },
    value: (_plot, value) => (value == null ? "–" : amount(value)),
  },
];

/** @param {{period: string, figures: OperationsFigures}} props */
export function SpendChart({ period, figures: { spend, since, now } }) {
  const isDaily = Date.parse(now) - Date.parse(since) > MOST_HOURS * HOUR_MS;
  const days = useSpend({ period, by: "day" }, undefined, isDaily).rows.data ?? [];
  // A time with no zone is read in the reader's.
  const credits = new Map(
    isDaily
      ? days.map((row) => [Date.parse(`${row.key.day}T00:00`), row.credits])
      : spend.map((hour) => [Date.parse(hour.at), hour.credits]),
  );
  const first = new Date(since);
  /** A day is not always 24 hours long. @param {number} step */
  const startOf = (step) =>
    isDaily
      ? new Date(first.getFullYear(), first.getMonth(), first.getDate() + step).getTime()
      : first.getTime() + step * HOUR_MS;
  // An empty slot at each end keeps the bars beside them whole.
  const starts = [startOf(-1)];
  while (starts[starts.length - 1] <= Date.parse(now)) starts.push(startOf(starts.length - 1));
  const data = [starts.map((start) => start / 1000), starts.map((start) => credits.get(start) ?? null)];
  return html`<${Chart} label="Spend over time" data=${data} series=${series} fromZero />`;
}
