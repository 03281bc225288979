// Follows the event stream. An event only says that something has changed, and pages then read it afresh, so nothing
// can be missed or shown twice across a reconnection.

import { useEffect, useState } from "preact/hooks";

const RECONNECT_MS = 1000;

/** @type {Set<(event?: LogEvent) => void>} */
const listeners = new Set();
/** @type {Set<(piece: LiveText) => void>} */
const textListeners = new Set();

export const reloadAll = () => listeners.forEach((listener) => listener());

/** @template T @param {Set<T>} set @param {T} listener */
function subscribe(set, listener) {
  set.add(listener);
  return () => void set.delete(listener);
}

/** The listener gets no event when anything may have changed. @param {(event?: LogEvent) => void} listener */
export const onChange = (listener) => subscribe(listeners, listener);

/** @param {(piece: LiveText) => void} listener */
export const onText = (listener) => subscribe(textListeners, listener);

/** Keeps the page's one stream open, and gives whether it has been lost. @param {string} project */
export function useStream(project) {
  const [isLost, setLost] = useState(false);
  useEffect(() => {
    /** @type {EventSource} */
    let source;
    let timer = 0;
    const connect = () => {
      source = new EventSource(`/v1/events?project=${project}`);
      source.onopen = () => {
        setLost(false);
        reloadAll();
      };
      source.onmessage = (message) => {
        const event = JSON.parse(message.data);
        listeners.forEach((listener) => listener(event));
      };
      source.addEventListener("text", (message) => textListeners.forEach((listener) => listener(JSON.parse(message.data))));
      source.onerror = () => {
        source.close();
        setLost(true);
        // The token may have been revoked, which the next read finds out.
        reloadAll();
        timer = setTimeout(connect, RECONNECT_MS);
      };
    };
    connect();
    return () => {
      source.close();
      clearTimeout(timer);
    };
  }, [project]);
  return isLost;
}
