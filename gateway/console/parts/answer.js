// The field and the buttons that answer a card.

import { useEffect, useRef } from "preact/hooks";
import { post, request } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Button } from "./controls.js";
import { openDialog } from "./dialogs.js";
import { Arguments } from "./display.js";
import { Secret } from "./secret.js";

/** `lacking` is said in place of sending, if nothing was typed.
 * @typedef {{label: string, decision: string, option?: string, lacking?: string}} Way */

/** @type {Record<string, Way>} */
const OPTIONS = {
  revise_in_chat: { label: "Revise in chat", decision: "deny" },
  run_as_goal: { label: "Run as Goal", decision: "approve" },
  request_changes: { label: "Request changes", decision: "deny", lacking: "Say what should change first." },
  reject: { label: "Reject", decision: "deny" },
};
/** @type {Record<string, string>} */
const HINTS = { question: "Your answer", plan: "Feedback, for the revision or the run", review: "Reason or feedback" };

/** @param {Card} card @returns {Way[]} */
function waysOf({ kind, options = [] }) {
  /** @param {string} option */
  const way = (option) => ({ ...(OPTIONS[option] ?? { label: words(option), decision: "approve" }), option });
  if (options.length > 0) return options.map(way);
  if (kind === "question") return [{ label: "Answer", decision: "approve", lacking: "Write your answer first." }];
  return ["approve", "deny"].map((decision) => ({ label: words(decision), decision }));
}

/** @param {{text: string, close: () => void}} props */
const Unsent = ({ text, close }) => html`
  <${Secret} title="Your words were not sent" value=${text} close=${close}>
    The card was answered or withdrawn while you wrote. You can send them as a message.
  <//>`;

/** @param {{card: Card, address?: Json}} props */
export function Answer({ card, address }) {
  const draft = useDraft(`cards/${card.id}`);
  const sending = useRef(/** @type {Promise<unknown> | undefined} */ (undefined));
  /** A card that is only out of sight keeps its draft. One that has closed hands it back. */
  const handBack = async () => {
    await sending.current?.catch(() => {});
    if (!draft.read().trim()) return;
    /** @type {Bar | undefined} */
    const bar = await request(`/v1/tasks/${card.task}`).catch(() => undefined);
    if (!bar || bar.cards.some(({ id }) => id === card.id)) return;
    openDialog(Unsent, { text: draft.read() });
    draft.set("");
  };
  useEffect(() => () => void handBack(), []);
  /** @param {Way} way */
  const button = ({ label, decision, option, lacking }) => {
    const act = () => {
      const reason = draft.text.trim() || undefined;
      if (lacking && !reason) throw new Error(lacking);
      const answer = { cards: [card.id], decision, option, reason };
      sending.current = post(`/v1/tasks/${card.task}/cards`, answer).then(() => draft.set(""));
      return sending.current;
    };
    return html`<${Button} tone=${decision === "approve" ? "primary" : ""} act=${act}>${label}<//>`;
  };
  /** @param {EventOn<HTMLInputElement>} event */
  const onInput = (event) => draft.set(event.currentTarget.value);
  /** Only a question has one way to answer, so only there can Enter mean it.
   * @param {KeyboardEvent & EventOn<HTMLInputElement>} event */
  const onKeyDown = ({ key, isComposing, currentTarget }) => {
    if (key === "Enter" && !isComposing && card.kind === "question")
      currentTarget.parentElement?.querySelector("button")?.click();
  };
  const hint = HINTS[card.kind] ?? "Reason or feedback (optional)";
  return html`
    <div class="answer">
      ${address && html`<${Arguments} value=${address} />`}
      <input aria-label=${hint} placeholder=${hint} value=${draft.text} onInput=${onInput} onKeyDown=${onKeyDown} />
      ${waysOf(card).map(button)}
    </div>`;
}
