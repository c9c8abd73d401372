import { describe, expect, it } from "vitest";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";
import { grants, outcomes } from "./support.js";

describe.each(["auto", "watchdog"])("a worker that runs short, with limits %s", (limits) => {
  it("lets a run outgrow its guess while there is room", async () => {
    const home = await Home.withServer("--cpus", "16", "--limits", limits);
    const run = await home.ended(await home.submit("--", hogPath(), "500", "300"));
    expect([...outcomes(run), ...grants(run)]).toEqual(["succeeded", 128]);
    expect(run.attempts[0].grown_to_mib).toBeGreaterThanOrEqual(500);
  });

  it("tries once at its ceiling, then fails saying so", async () => {
    const home = await Home.withServer("--memory", "256M", "--limits", limits);
    const run = await home.ended(await home.submit("--", hogPath(), "600", "20000"));
    expect(grants(run)).toEqual([128, 256]);
    expect(run).toMatchObject({ state: "failed", exit_code: 137 });
    expect(run.message).toContain("the ceiling of the largest worker");
    expect((await home.json("why", String(run.id))).sizing).toContain("raised after attempt 1");
  });

  it("finishes 100 first runs that each need a third of it, and the later ones know", async () => {
    const home = await Home.withServer("--cpus", "16", "--memory", "300M", "--limits", limits);
    // Pausable runs may overlap, and then it is a matter of timing whether one is killed.
    const map = ["map", "--job", "third", "--no-pause", "--", hogPath(), "95"];
    await home.ok(map, { input: "150\n".repeat(100) });
    const runs = await home.json("ls", "--limit", "100");
    expect(runs.filter((run) => run.state === "succeeded")).toHaveLength(100);
    for (const run of runs.slice(50)) {
      expect(run.request_source).toBe("learned");
      expect(grants(run)).toHaveLength(1);
      expect(grants(run)[0]).toBeGreaterThanOrEqual(95);
    }
  });
});
