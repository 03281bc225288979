// A token, link or key that is shown to be copied.

import { html } from "../lib/html.js";
import { Dialog } from "./controls.js";

/** A dialog that is open while there is a `value`.
 * @param {{title: string, value: string, close: () => void, children: View}} props */
export const Secret = ({ title, value, close, children }) =>
  value &&
  html`
    <${Dialog} title=${title} close=${close}>
      <p>${children}</p>
      <pre class="secret" tabindex="0">${value}</pre>
    <//>`;
