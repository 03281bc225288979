// The project's files, which agents read and write.

import { useRef, useState } from "preact/hooks";
import { escapePath, send, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { of, useList } from "../../lib/load.js";
import { Button, Failure, useAction } from "../../parts/controls.js";
import { Panel, TaskLink, When } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { Files } from "../../parts/files.js";
import { Listing } from "../../parts/table.js";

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
    run(async () => {
      for (const file of files) {
        await send(address([...prefix, file.name].join("/")), { method: "PUT", body: file }).catch(({ message }) => {
          throw new Error(`${file.name} was not uploaded. ${message}`);
        });
      }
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
  const remove = ({ path: file }) =>
    html`<${Button} label="Remove ${file}" confirm="Remove ${file}?"
      act=${() => write("DELETE", address(file))}>Remove<//>`;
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
