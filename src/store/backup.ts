import { DatabaseSync } from "@photostructure/sqlite";

/**
 * Makes a copy of the SQLite state safe to start a server on. What was open when it was taken may
 * have run since, so it is paused, and its running attempts count as lost, as after a reboot.
 */
export function sealCopy(path: string): void {
  const copy = new DatabaseSync(path);
  try {
    copy.exec(`pragma journal_mode = delete;
      pragma synchronous = full;
      begin;
      insert or replace into meta (name, value_json) values ('paused', 'true');
      update workers set record_json = json_replace(record_json, '$.identity.boot', null);
      commit`);
  } finally {
    copy.close();
  }
}
