// The project's files, which agents read and write.

import { useRef, useState } from "preact/hooks";
import { escapePath, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { of, useList } from "../../lib/load.js";
import { Button, Dialog, Failure, useAction } from "../../parts/controls.js";
import { openDialog } from "../../parts/dialogs.js";
import { Panel, TaskLink, When } from "../../parts/display.js";
import { EraseButton } from "../../parts/erase.js";
import { Field } from "../../parts/fields.js";
import { Files } from "../../parts/files.js";
import { Listing } from "../../parts/table.js";

const VERSIONS_REMAIN = "Its versions remain, and every member can still read them. An admin can erase them.";

/** @typedef {{name: string, address: string, content: File}} Upload */

/** Gives back those that `conditions` held up. @param {Upload[]} uploads @param {Json} [conditions] */
async function send(uploads, conditions) {
  /** @type {Upload[]} */
  const held = [];
  for (const upload of uploads) {
    await write("PUT", upload.address, upload.content, conditions).catch(({ status, message }) => {
      if (status !== 412) throw new Error(`${upload.name} was not uploaded. ${message}`);
      held.push(upload);
    });
  }
  return held;
}

/** @param {{uploads: Upload[], close: () => void}} props */
const Replace = ({ uploads, close }) => html`
  <${Dialog} title="Replace ${uploads.length === 1 ? "this file" : "these files"}?" submit="Replace"
    act=${() => send(uploads)} close=${close}>
    <${Files} paths=${uploads.map(({ name }) => name)} />
    <p>Agents then read the new version. You can still open the old one.</p>
  <//>`;

export function ProjectFiles() {
  const { path, mayEdit } = useDesk();
  const [folder, setFolder] = useState("");
  const picker = useRef(/** @type {HTMLInputElement | null} */ (null));
  const { busy, error, run } = useAction();
  /** @param {string} file */
  const address = (file) => `${path}/files/${escapePath(file)}`;
  /** @param {EventOn<HTMLInputElement>} event */
  const upload = ({ currentTarget: input }) => {
    const files = [...(input.files ?? [])];
    // Otherwise picking the same file again, as after a failure, would raise no event.
    input.value = "";
    const prefix = folder.split("/").filter(Boolean);
    const uploads = files.map((content) => {
      const name = [...prefix, content.name].join("/");
      return { name, address: address(name), content };
    });
    run(async () => {
      const taken = await send(uploads, { "if-none-match": "*" });
      if (taken.length > 0) openDialog(Replace, { uploads: taken });
    });
  };
  /** @type {Column<FileVersion>[]} */
  const columns = [
    { title: "File", cell: (file) => html`<${Files} paths=${[file.path]} />` },
    { title: "By", cell: (file) => html`<${TaskLink} id=${file.task}>${file.author}<//>` },
    { title: "Version", figure: true, cell: (file) => file.version },
    { title: "Changed", figure: true, cell: (file) => html`<${When} at=${file.at} />` },
  ];
  /** @param {FileVersion} file */
  const remove = ({ path: file }) => html`
    <div class="actions">
      <${Button} label="Remove ${file}" confirm="Remove ${file}?" detail=${VERSIONS_REMAIN}
        act=${() => write("DELETE", address(file))}>Remove<//>
      <${EraseButton} what=${file} address=${address(file)}>Erase<//>
    </div>`;
  if (mayEdit) columns.push({ title: "Actions", figure: true, cell: remove });
  const uploader = html`
    <${Field} label="Into folder" placeholder="None" value=${folder} set=${setFolder} />
    <input type="file" multiple hidden ref=${picker} onChange=${upload} />
    <button class="primary" aria-busy=${Boolean(busy)} onClick=${() => busy || picker.current?.click()}>
      ${busy ? "Uploading…" : "Upload files"}
    </button>`;
  return html`
    <${Panel} title="Files" actions=${mayEdit && uploader}>
      <${Failure} error=${error} />
      <${Listing} of=${useList(`${path}/files`, of("project", "task"))} label="Files" columns=${columns}
        empty="There is no file yet. Agents can read whatever you upload." />
    <//>`;
}
