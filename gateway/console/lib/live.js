// Follows the event stream. An event only says that something has changed, and pages then read it afresh, so nothing
// can be missed or shown twice across a reconnection.

import { useEffect, useState } from "preact/hooks";

const RECONNECT_MS = 1000;

/** @type {Set<(event?: LogEvent) => void>} */
const listeners = new Set();
/** @type {Set<(piece: LiveText) => void>} */
const textListeners = new Set();
/** @type {Set<() => void>} */
const lossListeners = new Set();

export const reloadAll = () => listeners.forEach((listener) => listener());

/** @template T @param {Set<T>} set @param {T} listener */
function subscribe(set, listener) {
  set.add(listener);
  return () => void set.delete(listener);
}

/** @param {Set<(data: any) => void>} set @param {MessageEvent} message */
function announce(set, message) {
  const data = JSON.parse(message.data);
  set.forEach((listener) => listener(data));
}

/** The listener gets no event when anything may have changed. @param {(event?: LogEvent) => void} listener */
export const onChange = (listener) => subscribe(listeners, listener);

/** @param {(piece: LiveText) => void} listener */
export const onText = (listener) => subscribe(textListeners, listener);

/** Live text is not replayed, so whatever was being written has a gap. @param {() => void} listener */
export const onLost = (listener) => subscribe(lossListeners, listener);

/** Keeps the page's one stream open, and gives whether it has been lost. @param {string} project */
export function useStream(project) {
  const [isLost, setLost] = useState(false);
  useEffect(() => {
    /** @type {EventSource | undefined} */
    let source;
    let timer = 0;
    const disconnect = () => {
      source?.close();
      clearTimeout(timer);
      lossListeners.forEach((listener) => listener());
    };
    const connect = () => {
      disconnect();
      // A browser allows a host six connections, so the streams of tabs left in the background would block it.
      if (document.hidden) return;
      source = new EventSource(`/v1/events?project=${project}`);
      source.onopen = () => {
        setLost(false);
        reloadAll();
      };
      source.onmessage = (message) => announce(listeners, message);
      source.addEventListener("text", (message) => announce(textListeners, message));
      source.onerror = () => {
        disconnect();
        setLost(true);
        // The token may have been revoked, which the next read finds out.
        reloadAll();
        timer = setTimeout(connect, RECONNECT_MS);
      };
    };
    connect();
    document.addEventListener("visibilitychange", connect);
    return () => {
      disconnect();
      document.removeEventListener("visibilitychange", connect);
    };
  }, [project]);
  return isLost;
}
