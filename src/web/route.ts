/** Every view has an address, such as `#/runs?state=failed`. A fragment never reaches a server. */
import { Cell } from "./live/cell.js";

export interface Route {
  page: string;
  query: Record<string, string | undefined>;
}

type Query = Record<string, string | number | null | undefined>;

export const route = new Cell<Route>({ page: "", query: {} });

export function followRoute(): void {
  const update = (): void => {
    const [page = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
    route.set({ page, query: Object.fromEntries(new URLSearchParams(query.join("?"))) });
  };
  update();
  addEventListener("hashchange", update);
}

/** Empty values are left out. */
export function href(page: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text === "" ? `#/${page}` : `#/${page}?${text}`;
}

export function runHref(id: number): string {
  return href(`runs/${id}`);
}

/** Of a batch's name, like `b7`. */
export function batchHref(batch: string): string {
  return href(`batches/${batch.slice(1)}`);
}

export function jobHref({ job, project }: { job: string; project: string }): string {
  return href("job", { name: job, project });
}

export function go(address: string): void {
  location.hash = address;
}
