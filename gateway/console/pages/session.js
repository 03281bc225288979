// A session: its messages and tool calls, its bar, and the composer.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { list, post } from "../lib/api.js";
import { words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { onChange, onText } from "../lib/live.js";
import { of, useGet, useList, useLoad } from "../lib/load.js";
import { Receipt, TaskBar } from "../parts/bar.js";
import { CardView } from "../parts/cards.js";
import { Composer } from "../parts/composer.js";
import { Button, Dialog, Failure } from "../parts/controls.js";
import { Badge, Empty, Files, PageHead, Panel, Show, TaskLink } from "../parts/display.js";
import { Rounds } from "../parts/rounds.js";
import { Aside, Confidence, Said, ToolCall } from "../parts/timeline.js";

const ENTRIES_READ = 5000;
/** The tool calls of older tasks are on their own pages. */
const TASKS_WITH_CALLS = 3;
const NEAR_END_PIXELS = 120;
const concerns = of("task", "agent", "channel", "side", "inbox");

/** @param {{page: string, rest: string[]}} props */
export function SessionPage({ page, rest: [name] }) {
  const { path, mayEdit } = useDesk();
  const session = `${page}/${name}`;
  const about = useGet(`${path}/${session}`, concerns);
  /** @type {Session | undefined} */
  const view = about.data;
  /** @type {Bar | undefined} */
  const bar = useGet(page === "side-sessions" ? (view?.task ? `/v1/tasks/${view.task}` : null) : `${path}/${session}/bar`, concerns).data ?? undefined;
  const [stopped, setStopped] = useState(/** @type {Bar | null} */ (null));
  if (!view) return html`<div class="page"><${Show} of=${about} show=${() => null} /></div>`;
  const note = view.members ? `${view.lead ? `Led by ${view.lead}` : "No lead"} · ${view.members.join(", ")}` : view.description;
  const hasRail = Boolean(bar?.rounds?.length || bar?.files?.length);
  return html`
    <div class="session ${hasRail ? "with-rail" : ""}">
      <${PageHead} title=${view.agent ?? name} note=${note} />
      <${Conversation} address="${path}/${session}" view=${view} bar=${bar} />
      ${bar && hasRail && html`
        <aside class="rail" aria-label="About the task" tabindex="0">
          <${Rounds} bar=${bar} />
          ${Boolean(bar.files?.length) && html`<${Panel} title="Files"><${Files} paths=${bar.files} /><//>`}
        </aside>`}
      <div class="dock">
        <div class="dock-work">
          ${view.chat_cards?.map((card) => html`<${CardView} key=${card.id} card=${card} mayAnswer=${mayEdit} />`)}
          ${bar && html`<${TaskBar} bar=${bar} onStopped=${setStopped} />`}
        </div>
        ${mayEdit && html`<${Composer} session=${session} name=${view.agent ?? name} bar=${bar} />`}
      </div>
      ${stopped && html`<${Dialog} title="The task was stopped" close=${() => setStopped(null)}><${Receipt} receipt=${stopped.receipt} /><//>`}
    </div>`;
}

/** @param {{address: string, view: Session, bar?: Bar}} props */
function Conversation({ address, view, bar }) {
  const messages = useList(`${address}/messages?newest_first=true`, concerns, 100);
  const given = (messages.data ?? []).filter((message) => message.kind === "task").slice(0, TASKS_WITH_CALLS).map((message) => message.id);
  const tasks = [...new Set([...(bar ? [bar.id] : []), ...given, ...(view.chats ?? [])])].sort();
  const timelines = () => Promise.all(tasks.map((id) => list(`/v1/tasks/${id}/timeline`, ENTRIES_READ)));
  const { data: pages = [] } = useLoad(tasks.join(), timelines, (event) => tasks.includes(event.correlation ?? ""));
  const writing = useWriting(view.session, messages.data);
  const since = messages.showMore ? (messages.data?.at(-1)?.position ?? 0) : 0;
  const calls = pages.flatMap((page) => page.items).filter((entry) => entry.kind === "tool_call" && entry.position > since);
  const shown = [...(messages.data ?? []), ...calls].sort((a, b) => a.position - b.position);

  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
    follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  };
  return html`
    <div class="conversation" role="log" aria-label="Messages" tabindex="0" ref=${box} onScroll=${onScroll}>
      ${messages.showMore && html`<button class="more" onClick=${messages.showMore}>Show earlier messages</button>`}
      ${!messages.data && html`<${Failure} error=${messages.error} />`}
      ${messages.data?.length === 0 && html`<${Empty}>Nothing has been said yet. Write a message, or press the target to give a task.<//>`}
      ${shown.map((item) => item.kind === "tool_call"
        ? html`<${ToolCall} key="${item.position}/${item.id}" entry=${item} />`
        : html`<${MessageView} key="${item.position}/${item.id}" message=${item} />`)}
      ${writing && html`<${Said} kind="writing" author=${view.lead ?? view.agent ?? view.name} text=${writing} />`}
    </div>`;
}

/** The reply that the session's own agent is writing. It stays up until the whole message has been read.
 * @param {string} session @param {Message[] | undefined} messages */
function useWriting(session, messages) {
  const [reply, setReply] = useState(/** @type {(LiveText & {settledAt?: number}) | null} */ (null));
  useEffect(() => {
    const stopText = onText((piece) => {
      if (piece.session !== session || piece.task !== piece.root) return;
      setReply((old) => ({ ...piece, text: (old?.task === piece.task && old.call === piece.call ? old.text : "") + piece.text }));
    });
    const stopEvents = onChange((event) => setReply((old) => {
      if (!event) return null;
      const settles = event.type === "call_settled" && old?.call === event.data.call && event.stream.endsWith(old?.task ?? "");
      return old && settles ? (event.data.outcome.replied ? { ...old, settledAt: event.position } : null) : old;
    }));
    return () => void [stopText(), stopEvents()];
  }, [session]);
  const isStored = (messages?.[0]?.position ?? 0) >= (reply?.settledAt ?? Infinity);
  return isStored ? "" : reply?.text;
}

/** @param {{message: Message}} props */
function MessageView({ message }) {
  const { path, mayEdit } = useDesk();
  const { kind, author, to, text, at, status, failure } = message;
  if (kind === "card" || kind === "notice") return html`<${Aside} at=${at}>${text}<//>`;
  const tags = html`
    ${to && ["brief", "verdict"].includes(kind) && html`<small>to ${to}</small>`}
    ${["task", "brief", "report", "verdict", "summary"].includes(kind) && html`
      <${TaskLink} id=${message.task}><${Badge} state=${kind === "task" ? "working" : kind}>${words(kind)}<//><//>`}
    ${status && status !== "delivered" && html`<${Badge} state=${status} />`}
    ${status === "queued" && mayEdit && html`<${Button} tone="link" act=${() => post(`${path}/messages/${message.id}/cancel`)}>Take back<//>`}`;
  return html`
    <${Said} kind=${kind} author=${author} at=${at} tags=${tags} plain=${message.author_kind === "person"} text=${text}>
      ${failure && html`<p class="failure">${failure}</p>`}<${Confidence} notification=${message.notification} />
    <//>`;
}
