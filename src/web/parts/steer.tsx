/** The controls that change runs. A read-only link has none. */
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { RUN_OPTIONS } from "../../api/run-options.js";
import type { Changed, Selection } from "../../api/submission.js";
import { safeText } from "../../core/safe-text.js";
import { count } from "../../core/units.js";
import { sentence } from "../format.js";
import { useCell } from "../live/cell.js";
import { client, connection, maySteer, refresh } from "../live/feed.js";
import { Field, Form } from "./form.js";
import { Problem } from "./layout.js";

export interface Action {
  label: string;
  /** As in "retried 3 runs". */
  done: string;
  look?: "primary" | "danger";
  /** Asked first, where a slip would throw work away or start much. */
  question?: string;
  call(): Promise<Changed>;
}

export function actionsOn(
  selection: Selection,
  name: string,
): Record<"pause" | "resume" | "cancel" | "retry", Action> {
  return {
    pause: {
      label: "Pause",
      done: "paused",
      call: () => client.call("POST /v1/runs/pause", selection),
    },
    resume: {
      label: "Resume",
      done: "resumed",
      call: () => client.call("POST /v1/runs/resume", selection),
    },
    cancel: {
      label: "Cancel",
      done: "cancelled",
      look: "danger",
      question: `Cancel ${name}?`,
      call: () => client.cancel(selection),
    },
    retry: {
      label: "Retry",
      done: "retried",
      look: "primary",
      call: () => client.retry(selection),
    },
  };
}

interface Props {
  actions: Action[];
  /** The waiting runs whose priority may be set, and what it is now. */
  priority?: { of: Selection; value: number } | false;
  /** Given for a single run, whose page shows what came of a call. A refusal ends with this state. */
  state?: string;
}

interface Outcome {
  text: string;
  isProblem: boolean;
  state: string | undefined;
}

export function Steer({ actions, priority, state }: Props): JSX.Element | null {
  const [outcome, setOutcome] = useState<Outcome | null>(null);
  const isBusy = useRef(false);
  const isAway = useCell(connection) !== "live";
  if (!useCell(maySteer)) return null;

  const act = async (action: Omit<Action, "label">): Promise<void> => {
    if (isBusy.current || (action.question && !confirm(action.question))) return;
    isBusy.current = true;
    setOutcome(null);
    const result = await action.call().then(
      (changed) => outcomeOf(changed, action.done, state !== undefined),
      (error: Error) => ({ text: error.message, isProblem: true }),
    );
    setOutcome(result && { ...result, state });
    isBusy.current = false;
    refresh();
  };
  const setPriority = (of: Selection, value: number): void =>
    void act({
      done: "set the priority of",
      call: () => client.call("POST /v1/update", { ...of, options: { priority: value } }),
    });
  const { min, max } = RUN_OPTIONS.priority;
  return (
    <div class="steer">
      {priority && (
        <Form
          label="Priority"
          values={{ priority: String(priority.value) }}
          submit={(values) => setPriority(priority.of, Number(values.priority))}
        >
          <Field label="Priority">
            <input name="priority" type="number" min={min} max={max} required />
          </Field>
          <button disabled={isAway}>Set</button>
        </Form>
      )}
      {actions.map((action) => (
        <button
          class={action.look}
          disabled={isAway}
          // By the second click of a double one, the button may be its own opposite.
          onClick={({ detail }) => detail <= 1 && void act(action)}
        >
          {action.label}
        </button>
      ))}
      {outcome && outcome.state === state && <Report {...outcome} />}
    </div>
  );
}

function outcomeOf(
  { changed, skipped: [skip] }: Changed,
  done: string,
  isSingle: boolean,
): Omit<Outcome, "state"> | null {
  if (isSingle) return skip ? { text: skip.why, isProblem: true } : null;
  const left = skip ? `, but not all; run ${skip.id} was left, as ${skip.why}` : "";
  return { text: `${done} ${count(changed, "run")}${left}`, isProblem: skip !== undefined };
}

function Report({ text, isProblem }: Outcome): JSX.Element {
  if (isProblem) return <Problem message={text} />;
  return (
    <p class="muted" role="status">
      {sentence(safeText(text))}
    </p>
  );
}
