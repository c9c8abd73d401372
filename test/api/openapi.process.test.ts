import { format, resolveConfig } from "prettier";
import { expect, it } from "vitest";
import * as answers from "../../src/api/schemas/answers.js";
import { call, collect, listening, submission } from "./support.js";

it("serves the document that docs/openapi.json holds (update it with vitest -u)", async () => {
  const { url, tokens } = await listening();
  const { text } = await call(`${url}/v1/openapi.json`, { token: tokens.read });
  const formatted = await format(text, {
    ...(await resolveConfig("docs/openapi.json")),
    parser: "json",
  });
  await expect(formatted).toMatchFileSnapshot("../../docs/openapi.json");

  const { schemas } = JSON.parse(text).components;
  for (const [, name] of text.matchAll(/"\$ref":"([^"]*)"/g)) {
    expect(Object.keys(schemas).map((known) => `#/components/schemas/${known}`)).toContain(name);
  }
});

it("describes every key that a real server answers", async () => {
  const { owner } = await listening();
  const receipt = await owner.submit(submission(["/bin/echo", "hi"]));
  const events = await collect(owner.watch({ runs: [1], attach: true }));
  const pairs = [
    [answers.receipt, receipt],
    [answers.watchEvent.array(), events],
    [answers.run, await owner.run(1, { env: true })],
    [answers.why, await owner.why(1)],
    [answers.job.array(), await owner.jobs()],
    [answers.queue.array(), await owner.queues()],
    [answers.status, await owner.status()],
    [answers.changed, await owner.cancel({ runs: [1] })],
    [answers.token.array(), await owner.tokens()],
  ] as const;
  // Parsing drops the keys that a schema lacks.
  for (const [schema, answer] of pairs) expect(schema.parse(answer)).toEqual(answer);
});

it("streams the change feed as one event a line", async () => {
  const { owner } = await listening();
  const feed = owner.changes();
  expect((await feed.next()).value).toEqual({ event: "opened", may_steer: true });
  await owner.submit(submission(["/bin/true"]));
  for await (const { event } of feed) if (event === "changed") break;
});
