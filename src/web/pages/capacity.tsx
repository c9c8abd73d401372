import type { JSX } from "preact";
import { INSIGHT_LIMITS, type CapacityAnswer } from "../../api/insight.js";
import { LIMITS } from "../../api/limits.js";
import type { WorkerView } from "../../api/views.js";
import { poolsOf, usualPool } from "../../core/capacity/workers.js";
import { safeText } from "../../core/safe-text.js";
import { MAX_CPUS } from "../../core/sizing/request.js";
import { WORKERS_ADVICE } from "../../wording/capacity.js";
import { namesText } from "../../wording/queue.js";
import { sentence } from "../format.js";
import { client } from "../live/feed.js";
import { useLive } from "../live/use-live.js";
import { Field, Form } from "../parts/form.js";
import { Card, Loaded, Page, Said } from "../parts/layout.js";
import { Badge, toneOf } from "../parts/marks.js";
import { Table, type Column } from "../parts/table.js";
import { NoWorkers } from "../parts/workers-card.js";
import { go, href, type Route } from "../route.js";

type Query = Route["query"];

const COLUMNS: Column<CapacityAnswer["ruled_out"][number]>[] = [
  { title: "Because", cell: (cause) => cause.text },
  { title: "Workers", kind: "number", cell: (cause) => cause.workers },
  { title: "Names", kind: "long", cell: (cause) => namesText(cause.worker_names, cause.workers) },
];

export function CapacityPage({ query }: { query: Query }): JSX.Element {
  const live = useLive("workers", () => client.workers());
  return (
    <Page title="Capacity" lead="Would this fit, and what rules workers out?">
      <Loaded live={live}>
        {(workers) =>
          poolsOf(workers).length === 0 ? (
            <div class="card">
              <NoWorkers />
            </div>
          ) : (
            <Question workers={workers} query={query} />
          )
        }
      </Loaded>
    </Page>
  );
}

/** A pool that is typed among the labels moves to its own field. */
function poolAndLabels(workers: WorkerView[], query: Query): { pool: string; labels: string } {
  const { pool = usualPool(workers), labels = "" } = query;
  const [typed, ...more] = labels.matchAll(/(?:^|\s)pool=(\S+)/g);
  const named = poolsOf(workers).find((name) => name === typed?.[1]);
  if (typed === undefined || named === undefined || more.length > 0) return { pool, labels };
  return { pool: named, labels: labels.replace(typed[0], "").trim() };
}

function Question({ workers, query }: { workers: WorkerView[]; query: Query }): JSX.Element {
  const { cpus = "1", memory = "1G", gpus = "0" } = query;
  const values = { cpus, memory, gpus, ...poolAndLabels(workers, query) };
  const pools = [...new Set([...poolsOf(workers), values.pool])];
  const live = useLive(href("capacity", values), () =>
    client.capacity({ ...values, cpus: Number(cpus), gpus: Number(gpus) }),
  );
  return (
    <>
      <div class="card">
        <Form label="Request" values={values} submit={(asked) => go(href("capacity", asked))}>
          <Field label="CPUs">
            <input name="cpus" type="number" min={1} max={MAX_CPUS} required />
          </Field>
          <Field label="Memory">
            <input name="memory" size={8} maxLength={20} required />
          </Field>
          <Field label="GPUs">
            <input name="gpus" type="number" min={0} max={LIMITS.gpus} required />
          </Field>
          <Field label="Pool">
            <select name="pool">
              {pools.map((name) => (
                <option key={name} value={name}>
                  {safeText(name)}
                </option>
              ))}
            </select>
          </Field>
          <Field label="Labels" grows>
            <input
              name="labels"
              placeholder="os=linux disk=ssd"
              maxLength={INSIGHT_LIMITS.labelsLength}
            />
          </Field>
          <button class="primary">Check</button>
        </Form>
      </div>
      <div aria-live="polite">
        <Loaded live={live}>{(answer) => <Answer {...answer} />}</Loaded>
      </div>
      <p class="muted">
        {sentence(WORKERS_ADVICE)} For a Slurm cluster, use <code>snug capacity --slurm</code>.
      </p>
    </>
  );
}

function Answer({ verdict, text, ruled_out: ruledOut }: CapacityAnswer): JSX.Element {
  return (
    <>
      <p class={`notice verdict ${toneOf(verdict)}`}>
        <Badge state={verdict} />
        <span>
          <Said text={text} />
        </span>
      </p>
      {ruledOut.length > 0 && (
        <Card title="Ruled out">
          <Table label="Causes" columns={COLUMNS} rows={ruledOut} />
        </Card>
      )}
    </>
  );
}
