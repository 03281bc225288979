// A session: its conversation, its bar and cards, and the composer.

import { useState } from "preact/hooks";
import { request, write } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { useGet, useLoad } from "../lib/load.js";
import { TaskBar } from "../parts/bar.js";
import { CardView } from "../parts/cards.js";
import { ChatLine } from "../parts/chat_line.js";
import { Composer } from "../parts/composer.js";
import { Button, Dialog } from "../parts/controls.js";
import { concernsSession, Conversation } from "../parts/conversation.js";
import { PageHead, Show } from "../parts/display.js";
import { EraseButton } from "../parts/erase.js";
import { TaskFiles } from "../parts/files.js";
import { Receipt } from "../parts/receipt.js";
import { Rounds } from "../parts/rounds.js";

/** Each card that offers a plan is held by a task of its own. @param {string} address */
async function readPlanning(address) {
  /** @type {Api["Planning"]} */
  const planning = await request(`${address}/planning`);
  /** @type {Bar[]} */
  const holders = await Promise.all(planning.cards.map(({ id }) => request(`/v1/tasks/${id}`)));
  return { ...planning, cards: holders.flatMap((holder) => holder.cards) };
}

/** @param {Session} view */
function describe({ members, lead, description }) {
  if (!members) return description;
  const others = members.filter((member) => member !== lead).join(", ");
  return `${lead ? `Led by ${lead}` : "No lead"}${others && `, with ${others}`}`;
}

/** @param {{page: string, rest: string[]}} props */
export function SessionPage({ page, rest: [name] }) {
  const { path, link, mayEdit } = useDesk();
  const session = `${page}/${name}`;
  const address = `${path}/${session}`;
  /** @type {Loaded<Session>} */
  const about = useGet(address, concernsSession);
  /** @type {Session | undefined} */
  const view = about.data;
  const barPath = page === "side-sessions" ? view?.task && `/v1/tasks/${view.task}` : `${address}/bar`;
  const bar = /** @type {Loaded<Bar | null>} */ (useGet(barPath ?? null, concernsSession)).data ?? undefined;
  const planning = useLoad(address, () => readPlanning(address), concernsSession).data;
  const [stopped, setStopped] = useState(/** @type {Bar | null} */ (null));
  if (!view) return html`<div class="page"><${Show} of=${about} show=${() => null} /></div>`;

  const title = view.members ? `#${name}` : (view.agent ?? name);
  const hasRail = Boolean(bar?.rounds.length || bar?.files.length);
  const rail =
    hasRail &&
    html`
      <aside class="rail" aria-label="About the task" tabindex="0">
        <${Rounds} bar=${bar} /><${TaskFiles} bar=${bar} />
      </aside>`;
  const links = html`
    ${hasRail && html`<a class="for-rail" href=${link(`tasks/${bar?.id}`)}>Details</a>`}
    <a href=${link(`records/${session}`)}>Decisions and work items</a>
    <a href=${link(`tasks?session=${view.session}`)}>Past tasks</a>
    <${EraseButton} what="this chat" address="${address}/messages" tone="link">Erase this chat<//>`;
  const cards = [...view.chat_cards, ...(planning?.cards ?? [])];
  const planningNote =
    mayEdit &&
    planning?.on &&
    html`
      <div class="aside">
        Planning is on, so each message revises the plan.
        <${Button} tone="link" act=${() => write("PUT", `${address}/planning`, { on: false })}>Turn it off<//>
      </div>`;
  const receipt =
    stopped &&
    html`
      <${Dialog} title="The task was stopped" close=${() => setStopped(null)}>
        <${Receipt} bar=${stopped} />
      <//>`;
  return html`
    <div class="session ${hasRail ? "with-rail" : ""}">
      <${PageHead} title=${title} note=${describe(view)} actions=${links} />
      <${Conversation} address=${address} view=${view} bar=${bar} isPlanning=${Boolean(planning?.turn)} />
      ${rail}
      <div class="dock">
        <div class="dock-work">
          ${cards.map((card) => html`<${CardView} key=${card.id} card=${card} mayAnswer=${mayEdit} />`)}
          ${bar && html`<${TaskBar} bar=${bar} onStopped=${setStopped} />`}
        </div>
        ${planningNote}
        ${mayEdit && html`<${Composer} session=${session} name=${title} bar=${bar} />`}
        <${ChatLine} view=${view} />
      </div>
      ${receipt}
    </div>`;
}
