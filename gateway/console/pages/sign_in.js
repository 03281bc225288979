// Trades a token for the console's cookie. The token itself is not kept.

import { useState } from "preact/hooks";
import { request } from "../lib/api.js";
import { html } from "../lib/html.js";
import { reloadAll } from "../lib/live.js";
import { never, useGet } from "../lib/load.js";
import { Form } from "../parts/controls.js";
import { Field } from "../parts/fields.js";

const HINT = html`
  The owner's is in <code>owner-token</code>, in the data folder.<br />
  Or run <code>deskhand sign-in</code> for a link.`;

/** By the query that the server sends the browser back with. @type {Record<string, string>} */
const FAILURES = {
  "?link=used":
    "That sign-in link has been used, or is older than 15 minutes. Ask for a new one, or sign in with a token.",
  "?sso=stale": "That attempt to sign in is too old, or was begun in another browser. Try again.",
  "?sso=no-access": "Your account has no access here. Ask to be added to one of the desk's groups.",
  "?sso=failed": "Single sign-on failed. Try again, or tell whoever runs this server: its log has the cause.",
};

export function SignIn() {
  const [token, setToken] = useState("");
  /** @type {Loaded<Api["SignInWays"]>} */
  const ways = useGet("/v1/sign-in-ways", never);
  const act = () =>
    request("/v1/sign-in", { method: "POST", headers: { authorization: `Bearer ${token.trim()}` } }).then(reloadAll);
  return html`
    <main class="sign-in">
      <img src="/console/icon.svg" alt="" width="40" height="40" />
      <h1>Sign in to Deskhand</h1>
      ${FAILURES[location.search] && html`<p class="failure" role="alert">${FAILURES[location.search]}</p>`}
      ${ways.data?.single_sign_on && html`<a class="button" href="/sso">Use single sign-on</a>`}
      <${Form} act=${act} submit="Sign in">
        <${Field} label="Token" type="password" required autocomplete="current-password" value=${token} set=${setToken}
          hint=${HINT} />
      <//>
    </main>`;
}
