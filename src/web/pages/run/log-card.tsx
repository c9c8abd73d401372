/** The end of an attempt's output, as it is written. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { AttemptDetail } from "../../../api/insight.js";
import type { AttemptView, RunView } from "../../../api/views.js";
import { ApiError } from "../../../client/errors.js";
import { safeText } from "../../../core/safe-text.js";
import { formatBytes } from "../../../core/units.js";
import { goneOutputNotice, lostOutputNotice } from "../../../wording/run.js";
import { sentence } from "../../format.js";
import { useCell } from "../../live/cell.js";
import { connection } from "../../live/feed.js";
import { Card, Loading, Problem } from "../../parts/layout.js";
import { href, type Route } from "../../route.js";
import { LogTail, UNREAD } from "./log-tail.js";

const STREAMS = ["stdout", "stderr"] as const;
type Stream = (typeof STREAMS)[number];

interface Props {
  run: RunView;
  attempt: AttemptView;
  detail: AttemptDetail;
}

/** Each attempt takes a card of its own. */
export function LogCard({ query, ...props }: Props & Pick<Route, "query">): JSX.Element {
  const { run, attempt, detail } = props;
  // Once there is something to read, the stream no longer changes under its reader.
  const opened = useRef<Stream | null>(null);
  opened.current ??= firstStream(props);
  const stream = STREAMS.find((name) => name === query.stream) ?? opened.current ?? "stdout";
  const tabs = (
    <nav class="choices" aria-label="Streams">
      {STREAMS.map((name) => (
        <a href={href(`runs/${run.id}`, { ...query, stream: name })} aria-current={name === stream}>
          {name}, {formatBytes(detail[`${name}_bytes`])}
        </a>
      ))}
    </nav>
  );
  return (
    <Card title={`Output of attempt ${attempt.number}`} aside={tabs}>
      <Log key={stream} {...props} stream={stream} />
    </Card>
  );
}

/** The cause of a failure is usually in stderr. Null while nothing is written. */
function firstStream({ attempt: { outcome }, detail }: Props): Stream | null {
  const hasFailed = outcome !== null && outcome !== "succeeded" && outcome !== "cancelled";
  const order = hasFailed ? STREAMS.toReversed() : STREAMS;
  return order.find((name) => detail[`${name}_bytes`] > 0) ?? null;
}

function Log(props: Props & { stream: Stream }): JSX.Element {
  const { run, attempt, detail, stream } = props;
  const writtenBytes = detail[`${stream}_bytes`];
  const box = useRef<HTMLPreElement>(null);
  const tail = useRef<LogTail | null>(null);
  const isReading = useRef(false);
  const [read, setRead] = useState({ ...UNREAD, refusal: "" });
  // Each load of the run brings a new `detail`, so a read that is left out or fails is made up for.
  useEffect(() => {
    if (box.current === null || isReading.current) return;
    const request = { run: run.id, attempt: attempt.number, stream };
    const log = (tail.current ??= new LogTail(box.current, request));
    const show = (error?: unknown): void => {
      isReading.current = false;
      const refusal = error instanceof ApiError ? error.message : "";
      setRead({ ...log.progress, refusal });
    };
    isReading.current = true;
    log.advance(writtenBytes).then(show, show);
  }, [detail]);
  const isAway = useCell(connection) === "away";
  const isUnread = read.offset === 0 && (writtenBytes > 0 || (isAway && attempt.outcome === null));
  const command = `snug logs ${run.id} --attempt ${attempt.number}`;
  return (
    <>
      <pre ref={box} class="log" role="group" aria-label="Log" tabIndex={0} />
      {read.refusal !== "" ? (
        <Problem message={read.refusal} />
      ) : isUnread ? (
        <Loading />
      ) : (
        read.isEmpty && <p class="muted">{whyEmpty(props, stream)}</p>
      )}
      {read.isWaiting && (
        <p class="muted">
          More has been written. It shows once you scroll to the end and select nothing.
        </p>
      )}
      {read.isCut && (
        <p class="muted">
          This is only the end. <code>{command}</code> prints all that is kept.
        </p>
      )}
    </>
  );
}

function whyEmpty({ run, attempt, detail }: Props, stream: Stream): string {
  const file = run[`${stream}_file`];
  if (file !== null) return `This stream goes to ${safeText(file)}.`;
  if (attempt.output_lost) return sentence(lostOutputNotice(run.id));
  if (detail[`${stream}_bytes`] > 0) return sentence(goneOutputNotice(run.id, stream));
  return attempt.outcome === null
    ? "Nothing has been written here yet."
    : "Nothing was written here.";
}
