/** How to start a server under `ulimit -v`, which counts what is reserved as well as what is used. */
import { MIB } from "../core/units.js";
import { ownBounds } from "../system/surroundings.js";

/** Node reserves 512 MB for compiled code. Under this limit the server's data needs that more. */
const LEAST_FOR_COMPILING_BYTES = 1200 * MIB;

export function withinAddressSpace(argv: string[]): { argv: string[]; env: NodeJS.ProcessEnv } {
  const { soft = null, hard = null } = ownBounds(false).limits.as ?? {};
  // The server's starter lifts the soft limit to the hard one.
  const mayCompile = (hard ?? Infinity) >= LEAST_FOR_COMPILING_BYTES;
  const node = mayCompile ? [process.execPath] : [process.execPath, "--jitless"];
  return {
    argv: argv.flatMap((word) => (word === process.execPath ? node : word)),
    // glibc would reserve 64 MB for each thread while it can, and so leave none for the heap.
    env: soft === null ? {} : { MALLOC_ARENA_MAX: "1" },
  };
}
