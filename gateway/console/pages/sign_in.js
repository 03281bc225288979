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

const USED_LINK = html`
  <p class="failure" role="alert">
    That sign-in link has been used, or is older than 15 minutes. Ask for a new one, or sign in with a token.
  </p>`;

export function SignIn() {
  const [token, setToken] = useState("");
  const act = () =>
    request("/v1/sign-in", { method: "POST", headers: { authorization: `Bearer ${token.trim()}` } }).then(reloadAll);
  return html`
    <main class="sign-in">
      <img src="/console/icon.svg" alt="" width="40" height="40" />
      <h1>Sign in to Deskhand</h1>
      ${new URLSearchParams(location.search).has("link") && USED_LINK}
      <${Form} act=${act} submit="Sign in">
        <${Field} label="Token" type="password" required autocomplete="current-password" value=${token} set=${setToken}
          hint=${HINT} />
      <//>
    </main>`;
}
