import { once } from "node:events";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { forwardInput } from "../../src/shell/stdin/relay.js";

test("input goes once to the latest keeper, though the one before it closes late", async () => {
  const [stdin, earlier, latest] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const sent: string[] = [];
  for (const keeper of [earlier, latest]) {
    forwardInput(stdin, keeper as never, (bytes) => sent.push(bytes.toString()));
  }
  stdin.write("first");
  await once(earlier.destroy(), "close");
  stdin.write("last");
  await expect.poll(() => sent).toEqual(["first", "last"]);
  expect(latest.read().toString()).toMatch(/first.*last$/s);
});
