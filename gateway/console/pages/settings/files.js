// The project's files, which agents read and write.

import { escapePath, send, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { of, useList } from "../../lib/load.js";
import { Button, Failure, useAction } from "../../parts/controls.js";
import { Panel, TaskLink, When } from "../../parts/display.js";
import { Files } from "../../parts/files.js";
import { Listing } from "../../parts/table.js";

export function ProjectFiles() {
  const { path, mayEdit } = useDesk();
  const { error, run } = useAction();
  /** @param {string} file */
  const address = (file) => `${path}/files/${escapePath(file)}`;
  /** @param {EventOn<HTMLInputElement>} event */
  const upload = ({ currentTarget: input }) =>
    run(async () => {
      for (const file of input.files ?? []) await send(address(file.name), { method: "PUT", body: file });
      input.value = "";
    });
  /** @type {Column<FileVersion>[]} */
  const columns = [
    { title: "File", cell: (file) => html`<${Files} paths=${[file.path]} />` },
    { title: "By", cell: (file) => html`<${TaskLink} id=${file.task}>${file.author}<//>` },
    { title: "Version", figure: true, cell: (file) => file.version },
    { title: "Changed", figure: true, cell: (file) => html`<${When} at=${file.at} />` },
  ];
  /** @param {FileVersion} file */
  const remove = ({ path: file }) =>
    html`<${Button} confirm="Remove ${file}?" act=${() => write("DELETE", address(file))}>Remove<//>`;
  if (mayEdit) columns.push({ title: "Actions", figure: true, cell: remove });
  return html`
    <${Panel} title="Files"
      actions=${mayEdit && html`<input type="file" multiple aria-label="Upload files" onChange=${upload} />`}>
      <${Failure} error=${error} />
      <${Listing} of=${useList(`${path}/files`, of("project", "task"))} label="Files" columns=${columns}
        empty="There is no file yet. Agents can read whatever you upload." />
    <//>`;
}
