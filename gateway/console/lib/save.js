// Saves a form without undoing what a colleague has saved since it was opened.

import { useState } from "preact/hooks";
import { Problem, send, write } from "./api.js";

const TRIES = 3;

/** Both changed the same fields. `theirs` has each one's name and its present value. */
export class Conflict extends Error {
  /** @param {[string, unknown][]} theirs */
  constructor(theirs) {
    super("Someone else changed this while you were editing. Save again to replace their change with yours.");
    this.theirs = theirs;
  }
}

/** The same text for the same value, whatever the order of its fields. An empty one is as good as none.
 * @param {any} value @returns {string} */
function plain(value) {
  if (value == null || typeof value !== "object") return String(value ?? "");
  const fields = Object.entries(value).map(([name, field]) => [name, plain(field)]);
  const given = fields.filter(([, field]) => field !== "").sort();
  return given.length > 0 ? JSON.stringify(given) : "";
}

/** @param {unknown} one @param {unknown} other */
export const isSame = (one, other) => plain(one) === plain(other);

/** Lays the fields of `mine` that differ from `base` over `theirs`. Those named in `maps` are merged key by key.
 * @param {Json} base @param {Json} mine @param {Json} theirs @param {string[]} maps */
function merge(base, mine, theirs, maps) {
  /** @type {{whole: Json, changes: Json, clashes: [string, unknown][]}} */
  const merged = { whole: {}, changes: {}, clashes: [] };
  for (const [name, value] of Object.entries(mine)) {
    merged.whole[name] = theirs[name] ?? undefined;
    if (isSame(value, base[name]) || isSame(value, theirs[name])) continue;
    if (maps.includes(name)) {
      const keys = Object.keys({ ...base[name], ...value, ...theirs[name] });
      const all = Object.fromEntries(keys.map((key) => [key, value?.[key]]));
      const inner = merge(base[name] ?? {}, all, theirs[name] ?? {}, []);
      merged.whole[name] = inner.whole;
      merged.clashes.push(...inner.clashes);
    } else {
      merged.whole[name] = value;
      if (!isSame(base[name], theirs[name])) merged.clashes.push([name, theirs[name]]);
    }
    merged.changes[name] = merged.whole[name] ?? null;
  }
  return merged;
}

/** Gives `save(address, values)`, where `values` has every field of the definition as the form now holds it.
 *
 * `saved` is what the form was filled from. Without it, `save` creates, and never replaces. With it, only the fields
 * that differ from it are changed. If a colleague has changed one of those too, it throws a Conflict, once.
 * `fieldsOf` finds the fields in what the address answers, where they are not at the top.
 * @param {Json | undefined} saved
 * @param {{method?: "PUT" | "PATCH", maps?: string[], fieldsOf?: (answer: any) => Json}} [how] */
export function useSave(saved, { method = "PUT", maps = [], fieldsOf = (answer) => answer } = {}) {
  const [shown] = useState(() => new Set());
  /** @param {string} address @param {Json} values @param {number} tries @returns {Promise<any>} */
  const change = async (address, values, tries) => {
    const response = await send(address);
    const [current, tag] = [await response.json(), response.headers.get("etag")];
    const { whole, changes, clashes } = merge(saved ?? {}, values, fieldsOf(current), maps);
    if (Object.keys(changes).length === 0) return current;
    if (clashes.some((clash) => !shown.has(plain(clash)))) {
      clashes.forEach((clash) => shown.add(plain(clash)));
      throw new Conflict(clashes);
    }
    return write(method, address, method === "PUT" ? whole : changes, tag ? { "if-match": tag } : {}).catch((error) => {
      if (error.status !== 412 || tries === 1) throw error;
      return change(address, values, tries - 1);
    });
  };
  /** @param {string} address @param {Json} values */
  const create = (address, values) =>
    write("PUT", address, values, { "if-none-match": "*" }).catch((error) => {
      throw error.status === 412
        ? new Problem(412, `${address.split("/").at(-1)} is taken. Choose another name.`)
        : error;
    });
  /** @param {string} address @param {Json} values */
  return (address, values) => (saved ? change(address, values, TRIES) : create(address, values));
}
