// Subscriptions to notices, and what became of each notice.

import { useState } from "preact/hooks";
import { post, write } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, polled, useGet, useList } from "../../lib/load.js";
import { Button, Dialog, Opener } from "../../parts/controls.js";
import { Badge, Panel, When } from "../../parts/display.js";
import { Secret } from "../../parts/secret.js";
import { Listing } from "../../parts/table.js";
import { SubscriptionDialog, TOPICS } from "./subscription.js";

/** @type {Column<Delivery>[]} */
const DELIVERIES = [
  { title: "Notice", cell: (it) => html`<span class="clamp">${it.title}</span><small>${it.error}</small>` },
  { title: "State", cell: (it) => html`<${Badge} state=${it.state} />` },
  { title: "Queued", figure: true, cell: (it) => html`<${When} at=${it.queued_at} />` },
  { title: "Next try", figure: true, cell: (it) => html`<${When} at=${it.next_attempt_at} />` },
];

/** @param {{address: string, close: () => void}} props */
const Deliveries = ({ address, close }) => html`
  <${Dialog} title="Recent notices" close=${close}>
    <${Listing} of=${useList(`${address}/deliveries`, polled())} label="Notices" columns=${DELIVERIES}
      empty="Nothing has been sent yet." />
  <//>`;

/** @param {Subscription} subscription */
function destination({ to, scope, person }) {
  const where =
    to.way === "email" ? to.address : to.way === "webhook" ? to.url : `Slack, ${to.channel ?? "by direct message"}`;
  return html`<span class="clamp">${where}</span><small>For ${scope === "project" ? "the project" : person}</small>`;
}

/** @param {Subscription} subscription */
function topicsOf({ topics }) {
  const chosen = TOPICS.filter(([topic]) => topics?.some((it) => it === topic)).map(([, label]) => label);
  return html`<span class="clamp">${chosen.length === TOPICS.length ? "Everything" : chosen.join(", ")}</span>`;
}

/** @param {Subscription} subscription */
function stateOf({ state, waiting, last_error }) {
  const detail = last_error ?? (waiting > 0 && `${count(waiting, "notice")} waiting`);
  return html`<${Badge} state=${state === "active" && last_error ? "failing" : state} /> <small>${detail}</small>`;
}

export function Notifications() {
  const { me, path, mayWrite } = useDesk();
  const ways = /** @type {Loaded<Api["NoticeWays"]>} */ (useGet("/v1/notices/ways", never)).data;
  const [secret, setSecret] = useState("");
  const [sent, setSent] = useState(false);
  /** @param {Subscription} [saved] */
  const opens = (saved) => ({ dialog: SubscriptionDialog, with: { saved, ways, onSecret: setSecret } });
  /** @param {Subscription} subscription */
  const actions = (subscription) => {
    const address = `${path}/subscriptions/${subscription.id}`;
    const test = async () => {
      setSent(false);
      setSent(/** @type {Api["NoticeDelivery"]} */ (await post(`${address}/test`)).state === "sent");
    };
    const isOwn = subscription.scope === "project" || subscription.person === me.name;
    const own = html`<${Button} act=${test}>Test<//><${Opener} ...${opens(subscription)}>Edit<//>`;
    const remove = html`
      <${Button} confirm="Remove this subscription?" act=${() => write("DELETE", address)}>Remove<//>`;
    return html`
      <div class="actions">
        <${Opener} dialog=${Deliveries} with=${{ address }}>Recent<//>
        ${mayWrite && isOwn && own}${mayWrite && remove}
      </div>`;
  };
  /** @type {Column<Subscription>[]} */
  const columns = [
    { title: "To", cell: destination },
    { title: "When", cell: topicsOf },
    { title: "State", cell: stateOf },
    { title: "Actions", figure: true, cell: actions },
  ];
  const add = mayWrite && ways && html`<${Opener} tone="primary" ...${opens()}>New subscription<//>`;
  return html`
    <${Panel} title="Notifications" actions=${add}>
      <${Listing} of=${useList(`${path}/subscriptions`, polled())} label="Subscriptions" columns=${columns}
        empty="Subscribe to hear by e-mail, Slack or webhook when something needs you." />
      ${sent && html`<p class="muted" role="status">The test notice was sent.</p>`}
      <${Secret} title="The webhook's secret" value=${secret} close=${() => setSecret("")}>
        The receiver checks each notice's signature with it, as Standard Webhooks prescribes.
      <//>
    <//>`;
}
