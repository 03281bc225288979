// The terms of one subscription to notices.

import { write } from "../../lib/api.js";
import { figure } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useList } from "../../lib/load.js";
import { Dialog } from "../../parts/controls.js";
import { Field, Pick, PickSome, Tick, useFields } from "../../parts/fields.js";

export const TOPICS = [
  ["note_published", "A note is published"],
  ["note_changed", "A note stops being true"],
  ["card_opened", "A card opens"],
  ["task_ended", "A task ends"],
  ["task_paused", "A task pauses itself"],
  ["firing_skipped", "A firing is skipped"],
  ["feed_silent", "A feed falls silent"],
  ["cap_near", "A cap is near"],
];
const WAYS = [
  ["email", "E-mail"],
  ["slack", "Slack"],
  ["webhook", "Webhook"],
];
const SCOPES = [
  ["person", "Me"],
  ["project", "The project"],
];
/** @type {Record<string, string>} */
const NEEDS = { email: "[notices.email]", slack: "[slack]", webhook: "a signing key for [notices]" };

/** @param {Json} fields */
function termsOf({ way, address, url, channel, scope, topics, only_mine, remind_after_minutes, ...narrowing }) {
  const isPersonal = scope === "person";
  /** @type {Record<string, object>} */
  const where = { email: { address }, webhook: { url }, slack: isPersonal ? {} : { channel } };
  const remind = figure(remind_after_minutes) ?? null;
  return {
    to: { way, ...where[way] },
    scope,
    topics,
    only_mine: isPersonal && only_mine,
    remind_after_minutes: remind,
    watchlist: narrowing.watchlist || undefined,
    automation: narrowing.automation || undefined,
    replays: narrowing.replays,
  };
}

/** One that has been removed stays on offer while it is chosen. @param {{kind: string} & Json} props */
function Narrowing({ kind, ...field }) {
  const listed = /** @type {Paged<{name: string}>} */ (useList(`${useDesk().path}/${kind}`, never)).data ?? [];
  const names = new Set([...listed.map(({ name }) => name), field.value].filter(Boolean));
  return html`<${Field} options=${[["", "Any"], ...[...names].map((name) => [name])]} ...${field} />`;
}

/** `ways` says what the server can send. A webhook's secret goes to `onSecret`.
 * @param {{saved?: Subscription, ways: Record<string, boolean>, onSecret: (secret: string) => void,
 *   close: () => void}} props */
export function SubscriptionDialog({ saved, ways, onSecret, close }) {
  const { path, isAdmin } = useDesk();
  const { values, bind } = useFields({
    way: WAYS.find(([way]) => ways[way])?.[0] ?? "email",
    scope: "person",
    topics: TOPICS.map(([topic]) => topic),
    only_mine: false,
    remind_after_minutes: 60,
    ...saved,
    ...saved?.to,
  });
  const act = async () => {
    const address = `${path}/subscriptions${saved ? `/${saved.id}` : ""}`;
    onSecret((await write(saved ? "PUT" : "POST", address, termsOf(values))).secret ?? "");
  };
  const isPersonal = values.scope === "person";
  /** @type {Record<string, View>} */
  const destinations = {
    email: html`<${Field} label="Address" type="email" required ...${bind("address")} />`,
    webhook: html`<${Field} label="URL" type="url" required placeholder="https://" ...${bind("url")} />`,
    slack: isPersonal
      ? html`<small>It goes to the Slack user that is linked to you.</small>`
      : html`<${Field} label="Channel" required hint="Its id, such as C012AB3CD." ...${bind("channel")} />`,
  };
  const missing = html`<p class="muted">The server's configuration needs ${NEEDS[values.way]} first.</p>`;
  const reminder = html`
    <${Field} label="Remind of an open card after" type="number" min="1" max="10080" placeholder="No reminder"
      hint="Minutes." ...${bind("remind_after_minutes")} />`;
  return html`
    <${Dialog} title=${saved ? "Edit subscription" : "New subscription"} submit="Save" act=${act} close=${close}>
      ${isAdmin && !saved && html`<${Pick} label="For" options=${SCOPES} ...${bind("scope")} />`}
      <${Pick} label="By" options=${WAYS} ...${bind("way")} />
      ${ways[values.way] ? destinations[values.way] : missing}
      <${PickSome} label="When" options=${TOPICS} ...${bind("topics")} />
      <div class="row">
        <${Narrowing} kind="watchlists" label="About the watchlist" ...${bind("watchlist")} />
        <${Narrowing} kind="automations" label="From the automation" ...${bind("automation")} />
      </div>
      ${
        values.topics.includes("note_published") &&
        html`
        <${Tick} label="Also the notes of replays" ...${bind("replays")} />`
      }
      ${isPersonal && html`<${Tick} label="Only for tasks and automations that I run" ...${bind("only_mine")} />`}
      ${values.topics.includes("card_opened") && reminder}
    <//>`;
}
