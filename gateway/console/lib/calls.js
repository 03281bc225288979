// A tool call's arguments, in brief.

const GIST_LENGTH = 120;
/** The arguments that say where a call goes. */
export const ADDRESS = ["method", "url", "path"];
const TELLING = [...ADDRESS, "ticker", "query", "command", "summary"];

/** An address is never cut, since its end can matter most. @param {unknown} given */
export function gistOf(given) {
  const all = Object(typeof given === "string" ? [given] : given);
  const telling = TELLING.map((name) => all[name]).filter(Boolean);
  const values = telling.length > 0 ? telling : Object.values(all);
  const gist = values.filter((value) => typeof value !== "object").join(" ");
  return all.url || all.path || gist.length <= GIST_LENGTH ? gist : `${gist.slice(0, GIST_LENGTH)}…`;
}
