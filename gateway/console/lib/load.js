// Hooks that keep a page's data current.

import { useEffect, useRef, useState } from "preact/hooks";
import { isUnanswered, list, request } from "./api.js";
import { onChange, reloadAll } from "./live.js";

/** However busy the project, one piece of data is read at most this often. */
const QUIET_MS = 250;
const POLL_MS = 3000;

/** @param {...string} kinds @returns {(event: LogEvent) => boolean} */
export const of =
  (...kinds) =>
  (event) =>
    kinds.includes(event.stream.split(".")[1]);
/** @param {LogEvent} event */
export const costs = (event) => event.type === "call_settled";
export const anything = () => true;
export const never = () => false;
/** For what cannot change, and so is not read again after a write or a reconnection either. */
export const once = () => false;
/** For what also changes with no event in the project: the workspace's own data, or by the clock.
 * @param {(event: LogEvent) => boolean} [when] */
export const polled = (when = never) => Object.assign((/** @type {LogEvent} */ event) => when(event), { polls: true });

/** Reads again whenever `key` changes, and after each event that `when` picks. A null key reads nothing.
 * @template T @param {string | null} key @param {() => Promise<T>} read @param {(event: LogEvent) => boolean} [when]
 * @returns {Loaded<T>} */
export function useLoad(key, read, when = anything) {
  const [state, setState] = useState(/** @type {Loaded<T> & {key?: string}} */ ({}));
  useEffect(() => {
    if (key === null) return undefined;
    let [isMounted, isReading, isStale] = [true, false, false];
    const refresh = async () => {
      isStale = true;
      if (isReading) return;
      isReading = true;
      while (isStale && isMounted) {
        isStale = false;
        const outcome = await read().then(
          (data) => ({ data }),
          (error) => ({ error }),
        );
        // What was shown stays up while the server is away.
        const keeps = "error" in outcome && isUnanswered(outcome.error);
        if (isMounted) setState((old) => ({ ...(keeps && old.key === key ? old : {}), ...outcome, key }));
        await new Promise((wake) => setTimeout(wake, QUIET_MS));
      }
      isReading = false;
    };
    refresh();
    const stop = onChange((event) => {
      if (event ? when(event) : when !== once) refresh();
    });
    const timer = "polls" in when ? setInterval(() => document.hidden || refresh(), POLL_MS) : 0;
    return () => {
      isMounted = false;
      clearInterval(timer);
      stop();
    };
  }, [key]);
  return state.key === key ? state : {};
}

/** @template [T=unknown]
 * @param {string | null} path @param {(event: LogEvent) => boolean} [when] @returns {Loaded<T>} */
export const useGet = (path, when) => useLoad(path, () => request(path ?? ""), when);

/** The first `size` items of a list. `showMore` is set while there are others.
 * @param {string | null} path @param {(event: LogEvent) => boolean} [when] @param {number} [size]
 * @template [T=unknown] @returns {Paged<T>} */
export function useList(path, when, size = 200) {
  const [pages] = useState(() => new Map());
  const { data, error } = useLoad(path, () => list(path ?? "", size * (pages.get(path) ?? 1)), when);
  const showMore = () => {
    pages.set(path, (pages.get(path) ?? 1) + 1);
    reloadAll();
  };
  return { data: data?.items, error, showMore: data?.more ? showMore : undefined };
}

/** Keeps what was last loaded on show while its successor loads, so that the page does not jump.
 * @template T @param {Loaded<T>} loaded */
export function useLatest(loaded) {
  const latest = useRef(loaded);
  if (loaded.data !== undefined || loaded.error) latest.current = loaded;
  return latest.current;
}

/** Gives `value` once it has stopped changing, as when someone pauses in typing. @param {string} value */
export function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 300);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
