// Figures and times, as people read them.

/** A small amount keeps two decimals, and a tiny one enough not to read as 0. @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  const maximumFractionDigits = size >= 100 ? 0 : size >= 10 ? 1 : size >= 0.01 ? 2 : 5;
  return value.toLocaleString("en-US", { maximumFractionDigits });
}

/** A decimal with all its digits. @param {string | number} value */
export const exactly = (value) => Number(value).toLocaleString("en-US", { maximumFractionDigits: 20 });

/** The configured name of a call's model, and the provider's name for the one that answered.
 * @param {Pick<WhyCall, "model" | "provider_model">} call */
export const modelOf = ({ model, provider_model }) =>
  provider_model && provider_model !== model ? `${model} (${provider_model})` : model;

/** @param {number} ms */
export function duration(ms) {
  const [seconds, minutes, hours] = [1000, 60_000, 3_600_000].map((unit) => Math.floor(Math.max(0, ms) / unit));
  if (hours >= 48) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** @param {number | null} [ms] */
export const latency = (ms) => (ms == null ? "–" : ms < 1000 ? `${ms} ms` : `${number(ms / 1000)} s`);

/** The date is left out for today, and the year for this one.
 * @param {string | undefined} at @param {"2-digit"} [second] */
export function time(at, second) {
  if (!at) return "–";
  const [date, now] = [new Date(at), new Date()];
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  /** @type {Intl.DateTimeFormatOptions} */
  const day = date.toDateString() === now.toDateString() ? {} : { year, month: "short", day: "numeric" };
  return date.toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

/** `daily_cap` becomes "Daily cap". @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ").toLowerCase();

/** Why a task paused, or an automation fired or did not. @param {string} name */
export const reason = (name) => (name === "failed_turns" ? "The model failed" : words(name));

/** @param {number} count @param {string} noun */
export const count = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const commaList = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

/** An empty field is no figure at all. @param {unknown} text */
export const figure = (text) => (text == null || text === "" ? undefined : Number(text));

/** When an automation starts, as a sentence. @param {Automation} automation */
export const startOf = ({ starts }) => starts.charAt(0).toUpperCase() + starts.slice(1);

/** Who gets an automation's tasks. @param {Automation} automation */
export const targetOf = ({ agent, channel }) => agent ?? `#${channel}`;

/** `default.agent.analyst` is "analyst". @param {string} stream */
export function sessionName(stream) {
  const [, kind, name] = stream.split(".");
  return { inbox: "Inbox", side: "A side session", channel: `#${name}` }[kind] ?? name;
}
