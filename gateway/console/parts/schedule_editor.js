// Edits a schedule, and shows its next times.

import { ask } from "../lib/api.js";
import { time as localTime } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { never, useLoad, useSettled } from "../lib/load.js";
import { Failure } from "./controls.js";
import { Field, Tick, useEdited, useFields } from "./fields.js";

const REPEATS = [
  ["daily", "Every day"],
  ["weekdays", "Weekdays"],
  ["every", "At an interval"],
  ["at", "Once"],
  ["cron", "By a cron line"],
];
const ZONES = [...new Set(["America/New_York", "UTC", ...Intl.supportedValuesOf("timeZone")])];

/** @param {Schedule} saved */
function fieldsOf(saved) {
  const [, minute = "0", hour = "8", days] = /^(\d+) (\d+) \* \* (\*|1-5)$/.exec(saved.cron ?? "0 8 * * *") ?? [];
  const repeat = saved.every ? "every" : saved.at ? "at" : days === "*" ? "daily" : days ? "weekdays" : "cron";
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  // The field refuses seconds.
  const at = saved.at && new Date(saved.at).toLocaleString("sv").replace(" ", "T").slice(0, -":00".length);
  // A cron line that was saved without a zone is read in UTC.
  const time_zone = saved.cron ? "UTC" : ZONES[0];
  return { cron: "30 9 * * 1-5", every: "1h", time_zone, trading_days: false, ...saved, repeat, time, at };
}

/** @param {Json} fields */
function scheduleOf({ repeat, time, cron, every, at, time_zone, trading_days }) {
  if (repeat === "at") return { at: at && new Date(at).toISOString() };
  const [hour, minute] = time.split(":").map(Number);
  const byTime = `${minute} ${hour} * * ${repeat === "daily" ? "*" : "1-5"}`;
  const rhythm = repeat === "every" ? { every } : { cron: repeat === "cron" ? cron : byTime };
  return { ...rhythm, time_zone, trading_days };
}

/** @param {{saved?: Schedule, onChange: (start: Start) => void}} props */
export function ScheduleEditor({ saved, onChange }) {
  const { path } = useDesk();
  const { values, bind } = useFields(fieldsOf(saved ?? {}));
  const draft = JSON.stringify(scheduleOf(values));
  useEdited(saved, JSON.parse(draft), (schedule) => onChange({ schedule }));
  const settled = useSettled(draft);
  /** @type {Loaded<Api["NextTimes"]>} */
  const next = useLoad(settled, () => ask("POST", `${path}/next-times`, JSON.parse(settled)), never);
  const zone = values.repeat === "at" ? undefined : values.time_zone;
  const isAway = zone && zone !== Intl.DateTimeFormat().resolvedOptions().timeZone;
  /** @type {Intl.DateTimeFormatOptions} */
  const style = { timeZone: zone, dateStyle: "full", timeStyle: "short", hourCycle: "h23" };
  /** @param {string} at */
  const shown = (at) =>
    html`<li>${new Date(at).toLocaleString(undefined, style)}
      ${isAway && html` <small>(${localTime(at)} your time)</small>`}</li>`;
  const timeOfDay = html`<${Field} label="At" type="time" required ...${bind("time")} />`;
  /** @type {Record<string, View>} */
  const fields = {
    daily: timeOfDay,
    weekdays: timeOfDay,
    every: html`<${Field} label="Every" required hint="Such as 15m or 2h." ...${bind("every")} />`,
    at: html`<${Field} label="At" type="datetime-local" required ...${bind("at")} />`,
    cron: html`<${Field} label="Cron" required hint="Minute, hour, day, month, weekday." ...${bind("cron")} />`,
  };
  return html`
    <div class="row">
      <${Field} label="Repeat" options=${REPEATS} ...${bind("repeat")} />
      ${fields[values.repeat]}
      ${
        zone &&
        html`
          <${Field} label="Time zone" options=${[...new Set([zone, ...ZONES])].map((name) => [name])}
            ...${bind("time_zone")} />`
      }
    </div>
    ${zone && html`<${Tick} label="On trading days only" ...${bind("trading_days")} />`}
    <div class="preview" role="status">
      <small>Next times</small>
      <ul class="plain">${next.data?.next_times.map(shown)}</ul>
      <${Failure} error=${next.error} />
    </div>`;
}
