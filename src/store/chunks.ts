/** Keeps a statement within both databases' limits on parameters. */
export const ROWS_PER_STATEMENT = 500;
const LARGEST_EVEN_CHUNK = 64;

export function* chunks<Item>(items: Iterable<Item>, size = ROWS_PER_STATEMENT): Generator<Item[]> {
  let chunk: Item[] = [];
  for (const item of items) {
    chunk.push(item);
    if (chunk.length === size) {
      yield chunk;
      chunk = [];
    }
  }
  if (chunk.length > 0) yield chunk;
}

/**
 * Chunks whose sizes are powers of two, so that the same few statements serve every commit. A large
 * one is slow to prepare, and its memory comes back only when the collector gets to it.
 */
export function* evenChunks<Item>(items: readonly Item[]): Generator<Item[]> {
  let start = 0;
  for (let size = LARGEST_EVEN_CHUNK; size >= 1; size /= 2) {
    for (; start + size <= items.length; start += size) yield items.slice(start, start + size);
  }
}
