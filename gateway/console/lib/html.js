// Markup is built from these templates alone, so text from people, models and feeds always stays text.

import htm from "htm";
import { createContext, h } from "preact";
import { useContext } from "preact/hooks";

export const html = htm.bind(h);

export const DeskContext = createContext(/** @type {Desk} */ ({}));

/** @returns {Desk} */
export const useDesk = () => useContext(DeskContext);
