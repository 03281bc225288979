// Text that was typed and not sent. It outlasts a change of page and a reload, and goes with the tab or the sign-in.

import { useState } from "preact/hooks";
import { useDesk } from "./html.js";

const STORED_AS = "drafts";

/** A browser may deny storage, or have no room left. Drafts then last until a reload.
 * @template T @param {() => T} use */
function withStorage(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** @type {Map<string, string>} */
const drafts = new Map(withStorage(() => JSON.parse(sessionStorage.getItem(STORED_AS) ?? "[]")));
const store = () => withStorage(() => sessionStorage.setItem(STORED_AS, JSON.stringify([...drafts])));

export function forgetDrafts() {
  drafts.clear();
  store();
}

/** `read` and `set` also work after the page has gone, as when an answer comes late. @param {string} place */
export function useDraft(place) {
  const { me, project } = useDesk();
  const [, setChanges] = useState(0);
  const key = `${me.name}/${project.name}/${place}`;
  const read = () => drafts.get(key) ?? "";
  /** @param {string} text */
  const set = (text) => {
    if (text) drafts.set(key, text);
    else drafts.delete(key);
    store();
    setChanges((changes) => changes + 1);
  };
  /** Whatever was typed while `text` was on its way is kept. @param {string} text */
  const sent = (text) => read().startsWith(text) && set(read().slice(text.length));
  return { text: read(), read, set, sent };
}
