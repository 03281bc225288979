// Where a person writes to a session.

import { post } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { html, useDesk } from "../lib/html.js";
import { Failure, Opener, useAction } from "./controls.js";
import { EditTask, GiveTask } from "./task_dialog.js";

const TARGET = html`
  <svg viewBox="0 0 20 20" width="20" height="20" fill="none" stroke="currentColor" stroke-width="1.6"
    aria-hidden="true">
    <circle cx="10" cy="10" r="8" /><circle cx="10" cy="10" r="4.2" /><circle cx="10" cy="10" r="0.9" />
  </svg>`;

/** `session` is such as `agents/analyst`. @param {{session: string, name: string, bar?: Bar}} props */
export function Composer({ session, name, bar }) {
  const { path } = useDesk();
  const { text, set: setText, sent } = useDraft(session);
  const { busy, error, run } = useAction();
  const isLive = bar?.actions.includes("edit");
  const resumes = bar && ["paused", "stuck", "done", "needs_call"].includes(bar.state) && bar.pause_reason !== "limit";
  const hint = resumes ? "Tell it what to do next…" : isLive ? "Add a note for its next step…" : `Message ${name}…`;
  /** @param {Event} event */
  const send = (event) => {
    event.preventDefault();
    if (busy || !text.trim()) return;
    run(() => post(`${path}/${session}/messages`, { text }).then(() => sent(text)));
  };
  /** Enter presses the button, so it is refused too when Send has just become Send and continue.
   * @param {KeyboardEvent & EventOn<HTMLTextAreaElement>} event */
  const onKeyDown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.currentTarget.form?.querySelector("button")?.click();
  };
  /** @param {EventOn<HTMLTextAreaElement>} event */
  const onInput = (event) => setText(event.currentTarget.value);
  const opens = isLive
    ? { label: "Edit task", dialog: EditTask, with: { bar } }
    : { label: "Give the agent a task", dialog: GiveTask, with: { session } };
  return html`
    <${Failure} error=${error} />
    <div class="composer">
      ${!session.startsWith("side") && html`<${Opener} tone="icon" ...${opens}>${TARGET}<//>`}
      <form onSubmit=${send}>
        <textarea rows="1" aria-label=${hint} placeholder=${hint} value=${text} onInput=${onInput}
          onKeyDown=${onKeyDown} />
        <button class="primary" aria-busy=${Boolean(busy)}>${resumes ? "Send and continue" : "Send"}</button>
      </form>
    </div>`;
}
