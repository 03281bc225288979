// Writing a note beside its preview. The draft lasts until it is published or discarded.

import { ask, write } from "../../lib/api.js";
import { useDraft } from "../../lib/drafts.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useLatest, useLoad, useSettled } from "../../lib/load.js";
import { go } from "../../lib/route.js";
import { Button, Form } from "../../parts/controls.js";
import { Empty, PageHead, Panel, Show } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { NoteBody } from "../../parts/note_body.js";
import { useNote } from "./note.js";

const EXAMPLE = `Revenue was {{ fact("AAPL", "revenue", "FY2024") }}.

{{ chart("AAPL", "revenue", "FY2022, FY2023, FY2024") }}

{{ watch(fact("AAPL", "net_income", "latest") < 0, "It makes a loss") }}`;

/** @typedef {{title: string, body: string, as_of?: string, after_version?: number}} Draft */

/** @param {Api["NotePreview"]} preview */
function Preview({ title, layout, figures, faults }) {
  /** @param {Api["NoteFault"]} fault */
  const item = ({ line, text }) => html`<li><b>${line ? `Line ${line}` : "Title"}:</b> ${text}</li>`;
  return html`
    ${faults.length > 0 && html`<ul class="plain failure" aria-label="Faults">${faults.map(item)}</ul>`}
    <p class="headline">${title}</p>
    <${NoteBody} layout=${layout} figures=${figures} />`;
}

/** @param {{note?: Api["WholeNote"]}} props */
function Editor({ note }) {
  const { path, link } = useDesk();
  const kept = useDraft(`notes/${note?.id ?? "new"}`);
  /** @type {Draft} */
  const draft = kept.text
    ? JSON.parse(kept.text)
    : { title: note?.written_title ?? "", body: note?.body ?? "", after_version: note?.version };
  /** @param {Partial<Draft>} changes */
  const change = (changes) => kept.set(JSON.stringify({ ...draft, ...changes }));
  /** @param {"title" | "body" | "as_of"} name */
  const bind = (name) => ({ value: draft[name], set: (/** @type {string} */ value) => change({ [name]: value }) });
  const whole = { ...draft, as_of: draft.as_of || undefined };
  const settled = useSettled(
    draft.body.trim() ? JSON.stringify({ ...whole, title: draft.title.trim() || "Untitled" }) : "",
  );
  /** @type {Loaded<Api["NotePreview"]>} */
  const preview = useLatest(
    useLoad(settled || null, () => ask("POST", `${path}/note-previews`, JSON.parse(settled)), never),
  );
  const publish = async () => {
    const { id } = await write(note ? "PUT" : "POST", `${path}/notes${note ? `/${note.id}` : ""}`, whole);
    kept.set("");
    go(link(`notes/${id}`));
  };
  const overtaken =
    note &&
    draft.after_version !== note.version &&
    html`
    <div class="answer">
      <p role="alert">Version ${note.version} came out while you wrote. <a
        href=${link(`notes/${note.id}/versions`)}>See what changed.</a></p>
      <${Button} act=${() => change({ after_version: note.version })}>Follow it with mine<//>
    </div>`;
  const discard = html`<${Button} confirm="Discard this draft?" act=${() => kept.set("")}>Discard<//>`;
  return html`
    <${PageHead} title=${note ? "New version" : "New note"} actions=${kept.text && discard}
      note="Markdown, with each figure as a formula. Publishing sends it to its readers." />
    <div class="columns editor">
      <section class="panel">
        ${overtaken}
        <${Form} act=${publish} submit="Publish">
          <${Field} label="Title" required ...${bind("title")} />
          <${Field} label="Text" required rows=${18} class="code" placeholder=${EXAMPLE} ...${bind("body")} />
          <${Field} label="As of" type="date" hint="Leave it empty for now. A note dated in the past says so."
            ...${bind("as_of")} />
        <//>
      </section>
      <${Panel} title="Preview">
        ${settled ? html`<${Show} of=${preview} show=${Preview} />` : html`<${Empty}>It appears as you write.<//>`}
      <//>
    </div>`;
}

export const NewNote = () => html`<div class="page"><${Editor} /></div>`;

/** @param {{id: string}} props */
export function NextVersion({ id }) {
  const note = useNote(id);
  return html`<div class="page"><${Show} of=${note} show=${() => html`<${Editor} note=${note.data} />`} /></div>`;
}
