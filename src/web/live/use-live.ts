import { useEffect, useState } from "preact/hooks";
import { pause } from "../../client/base-transport.js";
import { ApiError } from "../../client/errors.js";
import { restAfterLoads } from "../../client/rest.js";
import { revision } from "./feed.js";

export interface Live<Data> {
  /** The last answer, which stays while the server is away. */
  data: Data | null;
  refusal: ApiError | null;
}

const NOTHING = { data: null, refusal: null };

/** A slow load may `preview` a part, which is shown only while there is no whole answer yet. */
type Load<Data> = (signal: AbortSignal, preview: (part: Data) => void) => Promise<Data>;

/** Loads now, and again at each beat. `subject` names what is loaded. */
export function useLive<Data>(subject: string, load: Load<Data>): Live<Data> {
  const [last, setLast] = useState<{ subject: string; live: Live<Data> } | null>(null);
  useEffect(() => {
    const left = new AbortController();
    void keepLoading(load, (live) => setLast({ subject, live }), left.signal);
    return () => left.abort();
  }, [subject]);
  return last?.subject === subject ? last.live : NOTHING;
}

async function keepLoading<Data>(
  load: Load<Data>,
  show: (live: Live<Data>) => void,
  signal: AbortSignal,
): Promise<void> {
  let answered = false;
  const restAfter = restAfterLoads();
  const preview = (data: Data): void => {
    if (!answered && !signal.aborted) show({ data, refusal: null });
  };
  while (!signal.aborted) {
    const loaded = revision.value;
    const began = performance.now();
    const live = await load(signal, preview).then(
      (data) => ({ data, refusal: null }),
      (error: unknown) => (error instanceof ApiError ? { data: null, refusal: error } : null),
    );
    answered ||= live !== null;
    if (live !== null && !signal.aborted) show(live);
    await pause(restAfter(performance.now() - began), signal);
    if (revision.value === loaded && !signal.aborted) await nextRevision(signal);
  }
}

function nextRevision(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      stopListening();
      signal.removeEventListener("abort", end);
      resolve();
    };
    const stopListening = revision.listen(end);
    signal.addEventListener("abort", end);
  });
}
