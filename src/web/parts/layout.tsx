/** The frames that every page is made of. */
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { safeText } from "../../core/safe-text.js";
import { sentence } from "../format.js";
import { useCell } from "../live/cell.js";
import { connection } from "../live/feed.js";
import type { Live } from "../live/use-live.js";
import { Name } from "./marks.js";

interface Framed {
  title: string;
  /** Shown opposite the title. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page(props: Framed & { lead?: ComponentChildren }): JSX.Element {
  const title = safeText(props.title);
  useEffect(() => void (document.title = `${title} · snug`), [title]);
  return (
    <>
      <div class="page-head">
        <div>
          <h1>
            <Name text={props.title} />
          </h1>
          {props.lead && <p class="lead">{props.lead}</p>}
        </div>
        {props.aside}
      </div>
      {props.children}
    </>
  );
}

export function Card({ title, aside, children }: Framed): JSX.Element {
  return (
    <section class="card" aria-label={safeText(title)}>
      <div class="card-head">
        <h2>{safeText(title)}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** Says what is missing, and which command would fill the place. */
export function Empty(props: { command: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <p>{props.children}</p>
      <code>{props.command}</code>
    </div>
  );
}

export function Loaded<Data>(props: {
  live: Live<Data>;
  children: (data: Data) => ComponentChildren;
}): JSX.Element {
  const { data, refusal } = props.live;
  if (refusal !== null) return <Problem message={refusal.message} />;
  return data === null ? <Loading /> : <>{props.children(data)}</>;
}

export function Loading(): JSX.Element {
  const isAway = useCell(connection) === "away";
  return <p class="loading">{isAway ? "This shows once the server is back." : "Loading…"}</p>;
}

export function Problem({ message }: { message: string }): JSX.Element {
  return (
    <p class="notice warn" role="alert">
      <Said text={sentence(message)} />
    </p>
  );
}

/** Words that the terminal shows too, in which snug's commands and flags stand between backticks. */
export function Said({ text }: { text: string }): JSX.Element {
  const parts = safeText(text).split(/`((?:snug |--)[^`]*)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
}

export function Stat(props: {
  label: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="stat">
      <dt>{props.label}</dt>
      <dd class="figure">{props.value}</dd>
      {props.children && <dd class="muted">{props.children}</dd>}
    </div>
  );
}

/** Facts without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  const given = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{typeof value === "string" ? safeText(value) : value}</dd>
        </div>
      ))}
    </dl>
  );
}
