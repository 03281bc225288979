// The periods that figures and lists can cover.

import { html } from "../../lib/html.js";
import { setQuery } from "../../lib/route.js";
import { Field } from "../../parts/fields.js";

export const DEFAULT_PERIOD = "24h";
export const PERIODS = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
];

/** `more` are other choices, which come first. @param {{period?: string, more?: string[][]}} props */
export function PeriodField({ period = "", more = [] }) {
  const options = [...more, ...PERIODS];
  // An address can name any length of time.
  if (!options.some(([known]) => known === period)) options.push([period, `Last ${period}`]);
  /** @param {string} period */
  const set = (period) => setQuery({ period });
  return html`<${Field} label="Period" options=${options} value=${period} set=${set} />`;
}
