/** The only modules that the simulator replaces. It must be imported before any production code. */
import { vi } from "vitest";
import { stage } from "./stage.js";

vi.mock("../../src/runner/runner.js", async () => ({
  Runner: (await import("./fake-runner.js")).FakeRunner,
}));

vi.mock("../../src/runner/keepers/claim.js", async (original) => ({
  ...(await original<object>()),
  ...(await import("./fake-kernel.js")).claims,
}));

vi.mock("../../src/runner/room/room-gauge.js", async (original) => ({
  ...(await original<object>()),
  RoomGauge: (await import("./fake-kernel.js")).RoomGauge,
}));

vi.mock("../../src/runner/room/host.js", () => import("./fake-kernel.js"));
vi.mock("../../src/runner/measure/activity.js", () => import("./fake-kernel.js"));
vi.mock("../../src/runner/measure/process-table.js", () => import("./fake-kernel.js"));
vi.mock("../../src/runner/measure/tree-memory.js", () => import("./fake-kernel.js"));

vi.mock("../../src/client/transport.js", async (original) => ({
  ...(await original<object>()),
  Transport: (await import("./fake-transport.js")).FakeTransport,
}));

vi.mock("../../src/worker/state-folder.js", () => ({
  takeStateFolder: (home, name) => ({ path: `${home}/${name}`, id: name, release() {} }),
}));

vi.mock("../../src/system/process-identity.js", async (original) => ({
  ...(await original<object>()),
  bootId: () => `boot-${stage.world.clock.current?.machine.boot}`,
}));

vi.mock("node:os", async (original) => ({ ...(await original<object>()), hostname: () => "head" }));

// Real waits for the disk would end at times that no seed fixes.
vi.mock("node:fs/promises", async (original) => {
  const fs = await import("node:fs");
  const atOnce = ["mkdir", "readdir", "rename", "rm", "rmdir", "stat"].map((name) => [
    name,
    async (...given) => fs[`${name}Sync`](...given),
  ]);
  return { ...(await original<object>()), ...Object.fromEntries(atOnce) };
});
