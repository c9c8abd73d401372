/** The items under each of their keys. Groups, and the items in each, keep their order. */
export function groupBy<Item>(
  items: Iterable<Item>,
  keysOf: (item: Item) => readonly string[],
): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (groups.get(key)?.push(item) === undefined) groups.set(key, [item]);
    }
  }
  return groups;
}
