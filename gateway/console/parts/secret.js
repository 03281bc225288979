// A token, link or key that is shown to be copied.

import { useState } from "preact/hooks";
import { html } from "../lib/html.js";
import { Button, Dialog } from "./controls.js";

/** A browser offers its clipboard only over HTTPS and on loopback. @param {{value: string}} props */
function Copy({ value }) {
  const [isCopied, setCopied] = useState(false);
  const act = () => navigator.clipboard.writeText(value).then(() => setCopied(true));
  return html`<div><${Button} act=${act}>${isCopied ? "Copied" : "Copy"}<//></div>`;
}

/** A dialog that is open while there is a `value`.
 * @param {{title: string, value: string, close: () => void, children: View}} props */
export const Secret = ({ title, value, close, children }) =>
  value &&
  html`
    <${Dialog} title=${title} close=${close}>
      <p>${children}</p>
      <pre class="secret" tabindex="0">${value}</pre>
      ${navigator.clipboard && html`<${Copy} value=${value} />`}
    <//>`;
