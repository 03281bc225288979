// Keeps timelines current by reading on from where each stood, so that a long task costs no more than a short one.

import { useEffect, useState } from "preact/hooks";
import { list } from "./api.js";
import { onLost, reloadAll } from "./live.js";
import { useLatest, useLoad } from "./load.js";

/** @typedef {{items: Entry[], more: boolean}} Timeline */

let erasures = 0;

/** An erasure changes entries that have been read. */
export function forgetTimelines() {
  erasures++;
  reloadAll();
}

/** A call's entry changes when the call ends, so reading starts again at the first that has not.
 * @param {string} task @param {Entry[]} known @param {number} most @returns {Promise<Timeline>} */
async function readOn(task, known, most) {
  const from = known.find((entry) => entry.kind === "tool_call" && !entry.status) ?? known.at(-1);
  const kept = known.filter((entry) => entry.position < (from?.position ?? 0));
  const { items, more } = await list(`/v1/tasks/${task}/timeline`, Math.max(1, most - kept.length), from?.cursor);
  return { items: [...kept, ...items], more };
}

/** The first `most` entries of each task. @param {string[]} tasks @param {number} most @returns {Loaded<Timeline[]>} */
export function useTimelines(tasks, most) {
  const [known] = useState(() => /** @type {Map<string, Timeline>} */ (new Map()));
  // The server may come back from a restore, with another past.
  useEffect(() => onLost(() => known.clear()), []);
  /** @param {string} task */
  const read = async (task) => {
    const key = `${erasures} ${task}`;
    const timeline = await readOn(task, known.get(key)?.items ?? [], most);
    known.set(key, timeline);
    return timeline;
  };
  /** @param {LogEvent} event */
  const concerns = ({ stream }) => tasks.some((task) => stream.endsWith(task));
  return useLatest(useLoad(`${most} ${tasks.join()}`, () => Promise.all(tasks.map(read)), concerns));
}
