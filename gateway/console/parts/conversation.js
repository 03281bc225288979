// A session's messages and tool calls, and the reply that is being written.

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { post } from "../lib/api.js";
import { words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { noticeChanges } from "../lib/places.js";
import { useTimelines } from "../lib/timelines.js";
import { useWriting } from "../lib/writing.js";
import { Asked, Closed } from "./card_lines.js";
import { Button, Failure } from "./controls.js";
import { Badge, Empty, TaskLink, Wait } from "./display.js";
import { Aside, Confidence, isAsked, Said, ToolCall } from "./timeline.js";

const ENTRIES_READ = 5000;
/** The tool calls of older tasks and chats are on their own pages. */
const TASKS_WITH_CALLS = 5;
const NEAR_END_PIXELS = 120;
const OF_MEMBERS = ["brief", "report", "verdict", "card"];

export const concernsSession = of("task", "agent", "channel", "side", "inbox", "notebook");

/** The tool calls of the session's latest tasks.
 * @param {string[]} live @param {Message[]} messages newest first @returns {Call[]} */
function useCalls(live, messages) {
  const past = messages.flatMap(({ kind, task }) => (task && !OF_MEMBERS.includes(kind) ? [task] : []));
  const tasks = [...new Set([...live, ...past])].slice(0, TASKS_WITH_CALLS).sort();
  const { data = [] } = useTimelines(tasks, ENTRIES_READ);
  return data.flatMap((page) => page.items).filter((entry) => entry.kind === "tool_call");
}

/** Keeps an element scrolled to its end, unless the person has scrolled up. */
function useFollowing() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const follows = useRef(true);
  const follow = () => {
    if (!follows.current) return;
    ref.current?.scrollTo(0, ref.current.scrollHeight);
    noticeChanges();
  };
  useLayoutEffect(follow);
  // The bar and its cards take their room from this element.
  useEffect(() => {
    const watcher = new ResizeObserver(follow);
    if (ref.current) watcher.observe(ref.current);
    return () => watcher.disconnect();
  }, []);
  /** @param {EventOn<HTMLElement>} event */
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
    follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  };
  return { ref, onScroll };
}

/** @param {number} position @param {View} view */
const placed = (position, view) => ({ position, view });

/** @param {{address: string, view: Session, bar?: Bar, isPlanning: boolean}} props */
export function Conversation({ address, view, bar, isPlanning }) {
  const { mayEdit } = useDesk();
  /** @type {Paged<Message>} */
  const { data: messages, error, showMore } = useList(`${address}/messages?newest_first=true`, concernsSession, 100);
  const { chats, chat } = view;
  const since = showMore ? (messages?.at(-1)?.position ?? 0) : 0;
  const calls = useCalls(bar ? [bar.id, ...chats] : chats, messages ?? []).filter((call) => call.position > since);
  const cards = [...(bar?.cards ?? []), ...view.chat_cards];
  const writing = useWriting(view.session, messages);
  const speaker = view.lead ?? view.agent ?? view.name;
  const shown = [
    ...(messages ?? []).map((it) =>
      placed(it.position, html`<${MessageView} key="${it.position}/${it.id}" message=${it} />`),
    ),
    ...(messages ?? []).flatMap(({ card }) =>
      card?.closed ? [placed(card.closed.position, html`<${Closed} key=${card.id} card=${card} />`)] : [],
    ),
    ...calls.map((it) =>
      placed(it.position, html`<${ToolCall} key="${it.position}/${it.id}" entry=${it} asked=${isAsked(it, cards)} />`),
    ),
  ].sort((a, b) => a.position - b.position);
  const howToStart = mayEdit && " Write a message below, or press the target beside it to give a task.";
  return html`
    <div class="conversation" role="log" aria-label="Messages" tabindex="0" ...${useFollowing()}>
      ${showMore && html`<button class="more" onClick=${showMore}>Show earlier messages</button>`}
      ${!messages && html`<${Failure} error=${error} />`}
      ${messages?.length === 0 && !isPlanning && html`<${Empty}>Nothing has been said yet.${howToStart}<//>`}
      ${shown.map(({ view }) => view)}
      ${writing && html`<${Said} kind="writing" author=${speaker} text=${writing} />`}
      ${isPlanning && html`<p class="aside">${speaker} is drafting a plan…</p>`}
      ${chat.replying && html`<p class="aside">Replying…<${Wait} wait=${chat.waits_for} /></p>`}
    </div>`;
}

/** @param {{message: Message}} props */
function MessageView({ message }) {
  const { path, mayEdit } = useDesk();
  const { kind, author, to, text, at, status, failure } = message;
  if (kind === "notice") return html`<${Aside} at=${at}>${text}<//>`;
  if (message.card) return html`<${Asked} card=${message.card} />`;
  const state = status === "cancelled" ? "withdrawn" : status === "failed" && kind === "command" ? "refused" : status;
  const takeBack = () => post(`${path}/messages/${message.id}/cancel`);
  const tags = html`
    ${to && ["brief", "verdict"].includes(kind) && html`<small>to ${to}</small>`}
    ${
      ["task", "brief", "report", "verdict", "summary"].includes(kind) &&
      html`
        <${TaskLink} id=${message.task}><${Badge} state=${kind === "task" ? "working" : kind}>${words(kind)}<//><//>`
    }
    ${state && state !== "delivered" && html`<${Badge} state=${state} />`}
    ${status === "queued" && mayEdit && html`<${Button} tone="link" act=${takeBack}>Take back<//>`}`;
  return html`
    <${Said} kind=${state === "withdrawn" || state === "refused" ? "void" : kind} author=${author} at=${at} tags=${tags}
      plain=${message.author_kind === "person"} text=${text}>
      ${failure && html`<p class="failure">${failure}</p>`}
      <${Confidence} notification=${message.notification} position=${message.position} />
    <//>`;
}
