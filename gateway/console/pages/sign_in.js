// Trades a token for the console's cookie. The token itself is not kept.

import { useState } from "preact/hooks";
import { request } from "../lib/api.js";
import { html } from "../lib/html.js";
import { reloadAll } from "../lib/live.js";
import { Form } from "../parts/controls.js";
import { Field } from "../parts/fields.js";

const HINT = html`
  The owner's is in <code>owner-token</code>, in the data folder.<br />
  Or run <code>deskhand sign-in</code> for a link.`;

export function SignIn() {
  const [token, setToken] = useState("");
  const act = () =>
    request("/v1/sign-in", { method: "POST", headers: { authorization: `Bearer ${token.trim()}` } }).then(reloadAll);
  return html`
    <main class="sign-in">
      <img src="/console/icon.svg" alt="" width="40" height="40" />
      <h1>Sign in to Deskhand</h1>
      <${Form} act=${act} submit="Sign in">
        <${Field} label="Token" type="password" required autocomplete="current-password" value=${token} set=${setToken}
          hint=${HINT} />
      <//>
    </main>`;
}
