import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { domainOf } from "../../src/config/storage-settings.js";
import { placeScratch } from "../../src/scratch/place.js";
import { Warden } from "../../src/scratch/warden.js";
import { tempFolder } from "../support/folder.js";

test("scratch that is made after its worker gave up waiting for it is freed", async () => {
  const [home, folder] = [tempFolder().root, tempFolder().root];
  const settings = { margin_inodes: 0, quota_command: "echo 8000 9000 9000" };
  const domains = [domainOf("slow", folder, settings, {})];
  let answer = () => {};
  const hanging = new Promise<void>((resolve) => (answer = resolve)).then(() => domains);
  const warden = new Warden(
    home,
    () => hanging,
    () => {},
  );
  const order = { ticket: null, domains: null, wantInodes: 900, leastInodes: 900 };

  const requests = [
    warden.obey({ request: "begin", key: "1.1", order, temporary: folder }),
    warden.obey({ request: "finish", key: "1.1" }),
    warden.obey({ request: "forget", key: "1.1" }),
  ];
  answer();
  await Promise.all(requests);
  expect(readdirSync(folder).filter((name) => !name.startsWith("."))).toEqual([]);
  expect((await placeScratch(domains, order)).kind).toBe("admitted");
});
