import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { InputError } from "../core/errors.js";
import { OTHER_HOME } from "../system/home-database.js";
import { DatabaseFault, expendableFile, explainSqlite, isLocked } from "../system/sqlite-fault.js";
import { errorMessage } from "../system/system-error.js";

export interface StateFolder {
  path: string;
  /** Made with the folder. Whoever knows it can speak for the worker's attempts. */
  id: string;
  release(): void;
}

/**
 * Takes the folder of the worker of this name for this process alone. Node has no file locks of its
 * own, and SQLite's go with their process however it ends.
 */
export function takeStateFolder(home: string, name: string): StateFolder {
  const path = join(home, "workers", name);
  const file = expendableFile(join(path, "worker.db"));
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const database = new DatabaseSync(file.path);
    database.exec("pragma locking_mode = exclusive; begin exclusive");
    database.exec("create table if not exists folder (id text not null)");
    database
      .prepare("insert into folder select ? where not exists (select 1 from folder)")
      .run(randomUUID());
    database.exec("commit");
    const { id } = database.prepare("select id from folder").get() as { id: string };
    return { path, id, release: () => database.close() };
  } catch (error) {
    const fault = explainSqlite(error, { ...file, elsewhere: OTHER_HOME });
    if (fault instanceof DatabaseFault) throw fault;
    if (isLocked(fault)) {
      throw new InputError(`a worker named ${name} is already running here; give another --name`);
    }
    const message = errorMessage(error);
    throw new InputError(`cannot keep the worker's state in ${path} (${message}); set SNUG_HOME`);
  }
}
