import type { KyselyPlugin } from "kysely";

const LONGEST_HOLD_MS = 10;

/**
 * SQLite answers at once, so a chain of statements would never let a timer or another call in. This
 * lets them in between two statements, as PostgreSQL's driver does. The watchdog depends on it.
 */
export function breathing(): KyselyPlugin {
  let turn: { began: number; over: Promise<void> } | null = null;
  const begin = (): NonNullable<typeof turn> => ({
    began: performance.now(),
    over: new Promise((resolve) => {
      setImmediate(() => {
        turn = null;
        resolve();
      });
    }),
  });
  return {
    transformQuery: ({ node }) => node,
    async transformResult({ result }) {
      turn ??= begin();
      if (performance.now() - turn.began > LONGEST_HOLD_MS) await turn.over;
      return result;
    },
  };
}
