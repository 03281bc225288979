// A new project.

import { useState } from "preact/hooks";
import { refuseTaken, write } from "../../lib/api.js";
import { html } from "../../lib/html.js";
import { go } from "../../lib/route.js";
import { Dialog } from "../../parts/controls.js";
import { NameField } from "../../parts/fields.js";

/** @param {{close: () => void}} props */
export function NewProject({ close }) {
  const [name, setName] = useState("");
  const act = async () => {
    await refuseTaken("/v1/projects", name);
    await write("PUT", `/v1/projects/${name}`, {});
    go(`#/${name}`);
  };
  return html`
    <${Dialog} title="New project" submit="Save" act=${act} close=${close}>
      <p class="muted">It has its own agents, files and members. Nothing in it is visible from another project.</p>
      <${NameField} value=${name} set=${setName} />
    <//>`;
}
