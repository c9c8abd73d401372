import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, it } from "vitest";
import { Home } from "../support/home.js";

it("keeps small outputs in the database, where every reader finds them until they are pruned", async () => {
  const home = await Home.withServer();
  const state = home.env.SNUG_HOME!;
  const lines = Array.from({ length: 300 }, (_, at) => `${at + 1}\n`).join("");
  await home.ok(["map", "--detach", "--", "echo"], { input: lines });
  const binary = await home.submit("-c", String.raw`printf 'a\n\0\377\nb'; echo warned >&2`);
  const largest = await home.submit("--", "printf", "%4096s");
  const larger = await home.submit("--", "printf", "%4097s");
  await home.ok(["wait", "--all"]);
  await expect.poll(() => readdirSync(join(state, "logs/0"))).toEqual([`${larger}.1.out`]);

  expect(await home.ok(["logs", "b1"])).toBe(lines);
  expect(await home.ok(["logs", "-f", "7"])).toBe("7\n");
  expect(await home.ok(["logs", String(largest)])).toHaveLength(4096);
  expect(await home.shell(`snug logs ${binary} | od -An -tx1`)).toMatchObject({
    stdout: " 61 0a 00 ff 0a 62\n",
    stderr: "warned\n",
  });
  expect(await home.ok(["logs", "--tail", "1", String(binary)])).toBe("b");
  const { attempts } = await home.json("show", String(binary));
  expect(attempts[0]).not.toHaveProperty("stdout_missing_bytes");

  await home.ok(["gc", "--older-than", "0s"]);
  await home.ok(["server", "stop"]);
  const database = new DatabaseSync(join(state, "snug.db"));
  expect(database.prepare("select * from outputs").all()).toEqual([]);
  database.close();
});
