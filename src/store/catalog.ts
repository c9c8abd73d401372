import { createHash } from "node:crypto";
import type { Kysely } from "kysely";
import { assert } from "../core/errors.js";
import type { Batch, Environment, Job, Spec } from "../core/scheduler/run.js";
import type { Settings } from "../core/scheduler/settings.js";
import { EMPTY_HISTORY, type JobHistory } from "../core/sizing/history.js";
import { AUTO } from "../core/sizing/request.js";
import type { SizingRules } from "../core/sizing/size-run.js";
import { chunks } from "./chunks.js";
import type { JobRow, Tables } from "./schema.js";

const JOBS_PER_PAGE = 100;
const UNSUBMITTED_RULES: SizingRules = {
  cpus: AUTO,
  memory: AUTO,
  policy: "adaptive",
  learn: true,
};

/** One object per id for as long as anything uses it, and no memory after that. */
class Shared<Id, Item extends { id: Id }> {
  private readonly items = new Map<Id, WeakRef<Item>>();
  private readonly collected = new FinalizationRegistry<Id>((id) => {
    if (this.get(id) === undefined) this.items.delete(id);
  });

  get(id: Id): Item | undefined {
    return this.items.get(id)?.deref();
  }

  /** The object in use under this one's id, or else this one. */
  share(item: Item): Item {
    const known = this.get(item.id);
    if (known !== undefined) return known;
    this.items.set(item.id, new WeakRef(item));
    this.collected.register(item, item.id);
    return item;
  }
}

/**
 * The objects that runs share. All runs of a job point at one `Job`, so what one teaches reaches
 * the others at once. Specs and environments are named by their content, and so are kept once.
 */
export class Catalog {
  private readonly jobs = new Shared<string, Job>();
  private readonly specs = new Shared<string, Spec>();
  private readonly environments = new Shared<string, Environment>();
  private readonly batches = new Shared<number, Batch>();

  constructor(private readonly db: Kysely<Tables>) {}

  /** The job of a name; a blank one, not yet stored, if it is new. */
  async jobNamed(project: string, name: string): Promise<Job> {
    const id = digest([project, name]);
    const blank = {
      id,
      project,
      name,
      history: EMPTY_HISTORY,
      rules: UNSUBMITTED_RULES,
      running: 0,
    };
    return (await this.job(id)) ?? this.jobs.share(blank);
  }

  async job(id: string): Promise<Job | undefined> {
    const known = this.jobs.get(id);
    if (known !== undefined) return known;
    const row = await this.db
      .selectFrom("jobs")
      .selectAll()
      .where("id", "=", id)
      .executeTakeFirst();
    return row && this.jobOf(row);
  }

  /** In any project. */
  async hasJobNamed(name: string): Promise<boolean> {
    const named = this.db.selectFrom("jobs").select("id").where("name", "=", name);
    return (await named.limit(1).executeTakeFirst()) !== undefined;
  }

  /** By project and name, a page at a time. */
  async *allJobs(): AsyncGenerator<Job[]> {
    const inOrder = this.db.selectFrom("jobs").orderBy("project").orderBy("name");
    const ids = (await inOrder.select("id").execute()).map((row) => row.id);
    for (const page of chunks(ids, JOBS_PER_PAGE)) {
      const rows = await inOrder.selectAll().where("id", "in", page).execute();
      yield rows.map((row) => this.jobs.get(row.id) ?? this.jobOf(row));
    }
  }

  newEnvironment(variables: Record<string, string>): Environment {
    return this.environments.share({ id: digest(variables), variables: Object.freeze(variables) });
  }

  newSpec(settings: Settings, environment: Environment): Spec {
    return this.specs.share({ id: digest([settings, environment.id]), settings, environment });
  }

  async spec(id: string): Promise<Spec> {
    const known = this.specs.get(id);
    if (known !== undefined) return known;
    const row = await this.db
      .selectFrom("specs")
      .innerJoin("environments", "environments.id", "specs.environment_id")
      .select(["environment_id", "settings_json", "variables_json"])
      .where("specs.id", "=", id)
      .executeTakeFirst();
    assert(row, `spec ${id} is stored`);
    const environment =
      this.environments.get(row.environment_id) ??
      this.newEnvironment(JSON.parse(row.variables_json) as Record<string, string>);
    return this.specs.share({
      id,
      settings: JSON.parse(row.settings_json) as Settings,
      environment,
    });
  }

  newBatch(id: number, maxFailures: number | null): Batch {
    return this.batches.share({ id, maxFailures, failures: 0 });
  }

  async batch(id: number): Promise<Batch | undefined> {
    const known = this.batches.get(id);
    if (known !== undefined) return known;
    const query = this.db.selectFrom("batches").selectAll().where("id", "=", id);
    const row = await query.executeTakeFirst();
    return row && this.batches.share({ id, maxFailures: row.max_failures, failures: row.failures });
  }

  private jobOf(row: JobRow): Job {
    return this.jobs.share({
      id: row.id,
      project: row.project,
      name: row.name,
      rules: JSON.parse(row.rules_json) as SizingRules,
      history: JSON.parse(row.history_json) as JobHistory,
      running: 0,
    });
  }
}

/** 96 bits of SHA-256: short enough for every run's row, and too long to collide. */
function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 16);
}
