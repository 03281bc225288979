// Tokens: a person's own, or for the owner anyone's.

import { useState } from "preact/hooks";
import { post, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { never, polled, useList } from "../../lib/load.js";
import { Button, Form } from "../../parts/controls.js";
import { Panel, When } from "../../parts/display.js";
import { Field, Tick, useFields } from "../../parts/fields.js";
import { Secret } from "../../parts/secret.js";
import { Listing } from "../../parts/table.js";

const LISTED = 1000;
const LIVES = [
  ["", "With this session"],
  ["7d", "Within 7 days"],
  ["24h", "Within a day"],
  ["1h", "Within an hour"],
];
const LASTING = html`
  <small>
    A token made here ends when you sign out, or this session expires.${" "}
    For one that lasts, the owner runs <code>deskhand token create NAME</code>.
  </small>`;

/** @param {Token} token */
const nameOf = ({ label, kind }) =>
  label ?? { api: "API", console: "Console", sign_in_link: "Sign-in link", task: "For a task" }[kind];

/** What to ask before `token` is revoked. @param {Token} token @param {Token[]} all its person's @param {Me} me */
function warningFor(token, all, me) {
  /** @param {Token | undefined} other @returns {boolean} */
  const ends = (other) =>
    Boolean(other) && (other?.id === token.id || ends(all.find(({ id }) => id === other?.parent)));
  /** @param {Token} other */
  const lasts = ({ kind, read_only, expires_at }) => kind === "api" && !read_only && !expires_at;
  const isOwners = me.owner && token.person === me.name;
  const left = all.filter((other) => !ends(other) && !other.read_only && ["api", "console"].includes(other.kind));
  const signsOut = ends(me.token) ? " That signs you out." : "";
  const detail = `Tokens, sessions and links that were made with it end too.${signsOut}`;
  if (!isOwners || (left.length > 0 && (!lasts(token) || left.some(lasts))))
    return { confirm: "Revoke this token?", detail };
  return {
    confirm: "Revoke your last way in?",
    detail: `${detail} The owner then has no lasting token, and only a restart of the server makes a new one.`,
  };
}

export function Tokens() {
  const { me, mayWrite } = useDesk();
  const [person, setPerson] = useState(me.name);
  const [secret, setSecret] = useState("");
  const { values, bind, reset } = useFields({ read_only: false, expires_in: "" });
  const people = /** @type {Paged<Person>} */ (useList(me.owner ? "/v1/people" : null, never, LISTED)).data ?? [];
  const address = `/v1/people/${person}/tokens`;
  /** @type {Paged<Token>} */
  const tokens = useList(address, polled(), LISTED);
  const issue = async () => {
    const body = { ...values, label: values.label || undefined, expires_in: values.expires_in || undefined };
    setSecret(/** @type {Api["IssuedToken"]} */ (await post(address, body)).token);
    reset();
  };
  /** @type {Column<Token>[]} */
  const columns = [
    {
      title: "Token",
      cell: (token) => html`${nameOf(token)} <small>${token.id === me.token.id && "(this session)"}</small>`,
    },
    { title: "Rights", cell: (token) => (token.read_only ? "Reads only" : "Reads and writes") },
    { title: "Issued", cell: (token) => html`<${When} at=${token.issued_at} />` },
    { title: "Expires", cell: (token) => (token.expires_at ? html`<${When} at=${token.expires_at} />` : "Never") },
  ];
  /** @param {Token} token */
  const revoke = (token) => html`
    <${Button} ...${warningFor(token, tokens.data ?? [], me)} act=${() => write("DELETE", `${address}/${token.id}`)}>
      Revoke
    <//>`;
  if (mayWrite) columns.push({ title: "Actions", figure: true, cell: revoke });
  const whose =
    people.length > 1 &&
    html`<${Field} label="Of" options=${people.map((it) => [it.name])} value=${person} set=${setPerson} />`;
  return html`
    <${Panel} title="Tokens" actions=${whose}>
      <${Listing} of=${tokens} label="Tokens" columns=${columns} empty="There is no token." />
      ${
        mayWrite &&
        html`
          <${Form} inline act=${issue} submit="Issue a token">
            <${Field} label="Label" ...${bind("label")} />
            <${Field} label="Expires" options=${LIVES} ...${bind("expires_in")} />
            <${Tick} label="Reads only" ...${bind("read_only")} />
          <//>
          ${LASTING}`
      }
      <${Secret} title="The new token" value=${secret} close=${() => setSecret("")}>
        Copy it now. It is not shown again, and it ends when this session does.
      <//>
    <//>`;
}
