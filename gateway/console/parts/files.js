// The project's files, which open in place, at the version that is meant.

import { useState } from "preact/hooks";
import { escapePath } from "../lib/api.js";
import { time } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { Dialog, Opener } from "./controls.js";
import { Badge, Empty, Panel, Show } from "./display.js";
import { Field } from "./fields.js";
import { FileContent } from "./file_content.js";

const VERSIONS_LISTED = 1000;

/** Which version to open: the last with the content `blob`, or up to the position `asOf`, by one of `tasks` if any is.
 * @typedef {{blob?: string, asOf?: number, tasks?: string[]}} Meant */

/** @param {FileVersion[]} versions newest first @param {Meant} meant */
function versionMeant(versions, { blob, asOf = Infinity, tasks = [] }) {
  const fitting = versions.filter((it) => it.position <= asOf && (!blob || it.blob === blob));
  return fitting.find((it) => tasks.includes(it.task ?? "")) ?? fitting[0];
}

/** @param {FileVersion} version */
const labelOf = ({ version, author, at, blob }) =>
  [`${version}`, blob ? `${author ?? "Deskhand"}` : `removed by ${author ?? "Deskhand"}`, time(at)].join(" · ");

/** @param {Meant & {file: string, close: () => void}} props */
function FileDialog({ file, close, ...meant }) {
  const { path } = useDesk();
  /** @type {Paged<FileVersion>} */
  const loaded = useList(`${path}/file-versions/${escapePath(file)}`, of("project", "task"), VERSIONS_LISTED);
  const [picked, setPicked] = useState(0);
  const versions = loaded.data ?? [];
  const shown = versions.find((it) => it.version === picked) ?? versionMeant(versions, meant);
  // What is being read is not swapped for a version that arrives meanwhile.
  if (shown && !picked) setPicked(shown.version);
  const show = () => {
    if (!shown)
      return html`<${Empty}>${loaded.showMore ? "That version is further back." : "There is no such file."}<//>`;
    const { version, blob } = shown;
    return html`
      <div class="actions versions">
        <${Field} label="Version" options=${versions.map((it) => [it.version, labelOf(it)])} value=${version}
          set=${(/** @type {string} */ value) => setPicked(Number(value))} />
        ${shown !== versions[0] && html`<${Badge} state="draft">Not the latest<//>`}
        ${
          blob &&
          html`
          <a href="${path}/files/${escapePath(file)}?version=${version}" download>Download version ${version}</a>`
        }
      </div>
      ${
        blob
          ? html`<${FileContent} key=${version} file=${file} version=${version} />`
          : html`
        <${Empty}>It was removed.<//>`
      }`;
  };
  return html`<${Dialog} title=${file} close=${close}><${Show} of=${loaded} show=${show} /><//>`;
}

/** @param {Meant & {file: string}} props */
const FileLink = (props) => html`<${Opener} tone="link file" dialog=${FileDialog} with=${props}>${props.file}<//>`;

/** @param {Meant & {paths?: string[]}} props */
export function Files({ paths = [], ...meant }) {
  /** @param {string} file */
  const item = (file) => html`<li key=${file}><${FileLink} file=${file} ...${meant} /></li>`;
  return paths.length > 0 && html`<ul class="files">${paths.map(item)}</ul>`;
}

/** The versions that a sign-off is about. @param {{pins: Pin[]}} props */
export function PinnedFiles({ pins }) {
  /** @param {Pin} pin */
  const item = ({ path, blob }) => html`
    <li key=${path}>
      ${blob ? html`<${FileLink} file=${path} blob=${blob} />` : html`${path} <${Badge} state="missing" />`}
    </li>`;
  return html`
    <ul class="files">${pins.map(item)}</ul>
    <small>You sign off these files as they are. A change to one withdraws this card.</small>`;
}

/** Each opens as the task or its members left it. @param {{bar: Bar}} props */
export function WrittenFiles({ bar }) {
  const members = bar.rounds.flatMap((round) => round.assignments.map(({ task }) => task));
  return html`<${Files} paths=${bar.files} asOf=${bar.position} tasks=${[bar.id, ...members]} />`;
}

/** @param {{bar: Bar}} props */
export const TaskFiles = ({ bar }) =>
  bar.files.length > 0 && html`<${Panel} title="Files"><${WrittenFiles} bar=${bar} /><//>`;
