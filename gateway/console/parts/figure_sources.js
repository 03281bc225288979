// Where a note's figure comes from: its formula, each source in its own words, and the place in that source.

import { useEffect, useRef, useState } from "preact/hooks";
import { withQuery } from "../lib/api.js";
import { exactly } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { once, useGet } from "../lib/load.js";
import { Dialog } from "./controls.js";
import { Badge, Code, Show } from "./display.js";
import { Pick } from "./fields.js";

/** Only the source's text is shown, so its own markup never reaches the page. @param {Api["SourceExcerpt"]} excerpt */
function Excerpt({ source, title, before, marked, after, exact }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    const [frame, mark] = [box.current, box.current?.querySelector("mark")];
    if (frame && mark) frame.scrollTop = mark.offsetTop - frame.clientHeight / 2;
  }, [before, marked]);
  return html`
    <a href=${useDesk().link(withQuery("research", { source }))}>${title ?? source}</a>
    <pre class="excerpt" tabindex="0" ref=${box}>${before}<mark>${marked}</mark>${after}</pre>
    ${!exact && html`<small>The source does not tag this figure, so its digits were looked for.</small>`}`;
}

/** @param {{inputs: Api["FigureInput"][], excerpts?: string, isQuoted: boolean}} props */
function Sources({ inputs, excerpts, isQuoted }) {
  const sources = inputs.flatMap((input) => input.sources);
  const [picked, setPicked] = useState("0");
  const { hash, filed } = sources[Number(picked)] ?? {};
  const address = excerpts && (hash || filed) ? `${excerpts}&source=${picked}` : null;
  /** @type {Loaded<Api["SourceExcerpt"]>} */
  const excerpt = useGet(address, once);
  /** @param {Api["FigureSource"]} source @param {number} at */
  const option = ({ source, label, period, value, unit, filed }, at) => [
    String(at),
    html`
      <span>
        ${!isQuoted && html`${[label, period].filter(Boolean).join(", ")}: ${exactly(value)} ${unit}<br />`}
        <small>${source}${filed && `, filed ${filed}`}</small>
      </span>`,
  ];
  return html`
    <div class="sources">
      <${Pick} label="Sources" options=${sources.map(option)} value=${picked} set=${setPicked} />
    </div>
    ${address && html`<${Show} of=${excerpt} show=${() => html`<${Excerpt} ...${excerpt.data} />`} />`}`;
}

const MOMENTS = [
  ["then", "As published"],
  ["now", "Now"],
];

/** @param {{figure: NoteFigure, excerpts?: string, close: () => void}} props */
export function FigureSources({ figure: { kind, text, formula, inputs, notes, change, unchecked }, excerpts, close }) {
  const [moment, setMoment] = useState("then");
  const isNow = moment === "now";
  const changed =
    change &&
    html`
    <p><${Badge} state=${change.state} /> ${kind !== "watch" && html`Now <b>${change.text}</b>: `}${change.cause}</p>
    <${Pick} label="Show it" options=${MOMENTS} value=${moment} set=${setMoment} />`;
  return html`
    <${Dialog} title=${kind === "quotation" ? "A quotation" : text} close=${close}>
      <${Code} value=${formula} />
      ${changed}
      ${unchecked && html`<p class="muted">It could not be checked lately: ${unchecked}</p>`}
      <${Sources} key=${moment} inputs=${isNow ? change?.inputs : inputs} isQuoted=${kind === "quotation"}
        excerpts=${excerpts && `${excerpts}&now=${isNow}`} />
      ${notes.map((note) => html`<small>${note}</small>`)}
    <//>`;
}
