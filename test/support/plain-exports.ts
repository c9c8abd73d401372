/**
 * Vitest makes each export a getter on a dictionary, so a call between modules costs many times
 * what it does in the build. The scheduler's property tests and the simulator are mostly such calls.
 */
import type { Plugin } from "vitest/config";

const OWN_MODULE = /\/(src|test)\/.*\.ts$/;
const REASSIGNED_EXPORT = /^export (let|var) /m;

/** It runs as a module ends, and so may refer to nothing outside itself. */
function settle(exported: Record<string, unknown>) {
  for (const [name, value] of Object.entries(exported)) {
    // In a cycle of imports, what another module passes on may have no value yet.
    if (value !== undefined) Object.defineProperty(exported, name, { value, writable: true });
  }
  // V8 gives up the dictionary of an object that is often searched as a prototype.
  const heir = Object.create(exported);
  for (let searches = 0; searches < 20; searches++) void heir.absent;
}

export const plainExports: Plugin = {
  name: "plain-exports",
  enforce: "post",
  transform(code, path) {
    if (!OWN_MODULE.test(path) || REASSIGNED_EXPORT.test(code)) return null;
    return { code: `${code}\n;(${settle})(__vite_ssr_exports__);`, map: null };
  },
};
