import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { detectLabels, distributionNames, gpuNames } from "../../src/runner/detect-labels.js";
import { GpuWatch, gpuWarning } from "../../src/runner/gpu-watch.js";
import { searchGpus } from "../../src/runner/gpus.js";
import { newAttempt } from "../../src/runner/running-attempt.js";
import { Fleet } from "../support/fleet.js";
import { Home } from "../support/home.js";

const FOUR_CARDS = [0, 1, 2, 3].map((n) => `GPU ${n}: Tesla T4 (UUID: GPU-aa${n}-00)\n`).join("");
const SLICED = `GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-aa0-00)
  MIG 3g.40gb     Device  0: (UUID: MIG-bb0-00)
  MIG 1g.10gb     Device  1: (UUID: MIG-bb1-00)
GPU 1: NVIDIA A100-SXM4-80GB (UUID: GPU-aa1-00)
`;
const NO_DRIVER = "Failed to initialize NVML: Driver/library version mismatch";

/**
 * A stand-in for `nvidia-smi`, and the PATH that finds it. The file `apps` lists who uses the GPUs.
 * While there is a file `fault`, it prints that and fails.
 */
function standIn(home: Home, list: string, apps = "") {
  const script = `#!/bin/sh
cat ${home.path("fault")} 2>/dev/null && exit 18
case "$1" in
  -L) cat ${home.write("list", list)} ;;
  --query-compute-apps=pid,gpu_uuid,process_name) cat ${home.write("apps", apps)} ;;
  *) exit 2 ;;
esac
`;
  home.write("gpu-bin/nvidia-smi", script, 0o755);
  return `${home.path("gpu-bin")}:${home.env.PATH}`;
}

async function fleetWithGpus(apps: string) {
  const fleet = await Fleet.start();
  const PATH = standIn(fleet.home, FOUR_CARDS, apps);
  await fleet.join("g", ["--cpus", "4"], { PATH, CUDA_VISIBLE_DEVICES: "1,GPU-aa3" });
  return fleet;
}

describe("a worker with GPUs", () => {
  it("grants only free ones of its own, and lets CPU runs pass those that wait", async () => {
    const fleet = await fleetWithGpus(`${process.pid}, GPU-aa1-00, python\n`);
    expect(await fleet.worker("g")).toMatchObject({
      gpus: 2,
      free_gpus: 1,
      labels: { gpu: ["nvidia", "t4"], os: expect.arrayContaining(["linux"]), id: ["g"] },
    });
    const latch = fleet.latch();
    const urgent = { gpus: 1, priority: 10, on: ["gpu=t4"] };
    const first = await fleet.submit(`echo $CUDA_VISIBLE_DEVICES; ${latch.wait}`, urgent);
    const second = await fleet.submit("echo $CUDA_VISIBLE_DEVICES", urgent);
    await expect.poll(() => fleet.stdout(first).catch(() => "")).toBe("GPU-aa3\n");

    expect((await fleet.ended(await fleet.submit("true"))).state).toBe("succeeded");
    expect((await fleet.client.run(second)).attempts).toEqual([]);
    fleet.home.write("apps", "");
    await fleet.ended(second);
    expect(await fleet.stdout(second)).toBe("1\n");
  });

  it("warns of an attempt that uses one it was not granted", async () => {
    const fleet = await fleetWithGpus("");
    const latch = fleet.latch();
    const use = 'printf "$$, GPU-aa1-00, sh\\n$$, GPU-aa3-00, sh\\n" > apps';
    const id = await fleet.submit(`${use}; ${latch.wait}`, { gpus: 1 });
    await expect.poll(async () => (await fleet.worker("g")).free_gpus).toBe(0);
    latch.open();
    const { state, attempts } = await fleet.ended(id);
    expect(state).toBe("succeeded");
    expect(attempts[0].message).toMatch(/^it used GPU GPU-aa3, which it was not granted/);
  });
});

it("warns a map without --gpus that uses the card of another run", async () => {
  const home = new Home();
  home.env.PATH = standIn(home, FOUR_CARDS);
  await home.startServer();
  const small = ["--cpus", "1", "--memory", "64M"];
  const holder = await home.submit("--gpus", "1", ...small, "--", "sleep", "600");
  await home.until(holder, "running");
  // The second card, which is free, shows when the worker has looked.
  const use = `printf "$$, GPU-aa0-00, sh\\n$$, GPU-aa1-00, sh\\n" > new; mv new apps`;
  home.write("use", `${use}; until [ -e go ]; do sleep 0.05; done`);
  const map = home.startSnug(["map", ...small, "--", "sh", "{}", ":::", "use"]);
  await expect.poll(async () => (await home.json("workers"))[0].free_gpus).toBe(2);
  home.write("go", "");
  expect(await map.done).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`GPU 0, 1, which it was not granted, beside run ${holder};`),
  });
});

describe("when nvidia-smi fails at the start", () => {
  it("a server says so, keeps the runs that need GPUs, and starts them once it answers", async () => {
    const home = new Home();
    home.env.PATH = standIn(home, FOUR_CARDS);
    home.write("fault", NO_DRIVER);
    const gpuCheck = async () =>
      (await home.json("doctor")).checks.find(({ name }) => name === "gpus");
    expect(await gpuCheck()).toMatchObject({
      status: "limited",
      detail: expect.stringContaining(NO_DRIVER),
    });
    const start = await home.snug(["server", "start", "--cpus", "2", "--memory", "2G"]);
    expect(start.stderr).toContain(NO_DRIVER);
    const id = await home.submit(
      "--gpus",
      "2",
      "--on",
      "gpu=t4",
      "-c",
      "echo $CUDA_VISIBLE_DEVICES",
    );
    const elsewhere = await home.snug(["submit", "--gpus", "1", "--on", "os=plan9", "--", "true"]);
    expect(elsewhere.stderr).toContain("could never start");

    rmSync(home.path("fault"));
    await home.until(id, "succeeded");
    expect(await home.ok(["logs", String(id)])).toBe("0,1\n");
    expect((await home.json("server", "status")).warnings).toEqual([]);
    expect(readFileSync(join(home.env.SNUG_HOME!, "server.log"), "utf8")).toContain(NO_DRIVER);
    expect(await gpuCheck()).toMatchObject({ status: "ok", detail: "4 GPUs: Tesla T4" });
  });

  it("so does a worker, whose running attempts go on", async () => {
    const fleet = await Fleet.start();
    const PATH = standIn(fleet.home, FOUR_CARDS);
    fleet.home.write("fault", NO_DRIVER);
    const worker = await fleet.join("g", [], { PATH });
    await expect.poll(() => worker.output.stderr).toContain(NO_DRIVER);
    const latch = fleet.latch();
    const plain = await fleet.submit(`echo before; ${latch.wait}; echo after`);
    const id = await fleet.submit("echo $CUDA_VISIBLE_DEVICES", { gpus: 1, on: ["gpu=t4"] });
    await expect.poll(() => fleet.stdout(plain).catch(() => "")).toBe("before\n");

    rmSync(fleet.home.path("fault"));
    await fleet.ended(id);
    expect(await fleet.stdout(id)).toBe("0\n");
    latch.open();
    expect((await fleet.ended(plain)).attempts).toMatchObject([{ outcome: "succeeded" }]);
    expect(await fleet.stdout(plain)).toBe("before\nafter\n");
  });
});

describe("what nvidia-smi prints", () => {
  afterEach(() => void vi.unstubAllEnvs());

  function machine(list: string, apps = "", visible?: string) {
    const home = new Home();
    vi.stubEnv("PATH", standIn(home, list, apps));
    vi.stubEnv("CUDA_VISIBLE_DEVICES", visible);
    return home;
  }

  /** This process is the attempt of run 1, if that has a grant, and run 2 has the second slice. */
  async function watched(apps: string, granted?: string[]) {
    machine(SLICED, apps);
    const attempt = (run: number, gpuDevices?: string[]) =>
      newAttempt({ run, number: 1 }, "", { gpuDevices } as never);
    const own = { ...attempt(1, granted), keeperPid: process.pid };
    const attempts = new Map([["2", attempt(2, ["MIG-bb1-00"])]]).set("1", own);
    const watch = new GpuWatch(await searchGpus(), attempts);
    await watch.look();
    return { busy: watch.addTo({} as never).gpuDevices!.busy, warning: gpuWarning(own) };
  }

  it("gives each slice in place of its card, as far as CUDA_VISIBLE_DEVICES allows", async () => {
    machine(SLICED);
    const byPlace = "MIG-GPU-aa0-00/2/0";
    for (const [visible, devices] of [
      [undefined, ["MIG-bb0-00", "MIG-bb1-00", "1"]],
      ["MIG-bb1-00", ["MIG-bb1-00"]],
      ["MIG-bb1,1", ["MIG-bb1", "1"]],
      [byPlace, [byPlace]],
      ["0", ["MIG-bb0-00", "MIG-bb1-00"]],
      ["1,MIG-cc,0", ["1"]],
      ["NoDevFiles", []],
    ] as const) {
      vi.stubEnv("CUDA_VISIBLE_DEVICES", visible);
      expect(await searchGpus(), visible).toMatchObject({
        gpus: devices.map((device) => ({ device })),
      });
    }
  });

  it("labels a slice by its card and its size", async () => {
    machine(SLICED, "", "MIG-bb1-00");
    const labels = detectLabels(new GpuWatch(await searchGpus(), new Map()).gpus);
    expect(labels).toEqual(expect.arrayContaining(["gpu=a100", "gpu=mig", "gpu=mig-1g.10gb"]));
    expect(labels).not.toContain("gpu=mig-3g.40gb");
  });

  it("tells a machine with no GPUs from one with a card that has failed", async () => {
    const home = machine("");
    home.write("fault", "No devices were found\n");
    expect(await searchGpus()).toEqual({ kind: "listed", gpus: [] });
    const lost = "Unable to determine the device handle for GPU 0000:0B:00.0: Unknown Error";
    home.write("fault", `${FOUR_CARDS}${lost}\n`);
    expect(await searchGpus()).toEqual({ kind: "failed", cause: `nvidia-smi failed (${lost})` });
  });

  it.each([
    ["1, GPU-aa1-00, nvidia-cuda-mps-server", []],
    ["1, GPU-aa1-00, /usr/bin/nvidia-cuda-mps-server", []],
    ["1, GPU-aa1-00, nvidia-cuda-mps-server\n1, GPU-aa1-00, python", ["1"]],
    ["[N/A], GPU-aa1-00, [N/A]", ["1"]],
    ["WARNING: infoROM is corrupted at gpu 0000:3B:00.0", []],
    ["1, MIG-bb0-00, python", ["MIG-bb0-00"]],
    ["1, GPU-aa0-00, python", []],
  ])("with the processes %j, the busy ones are %j", async (apps, busy) => {
    expect(await watched(apps)).toEqual({ busy, warning: undefined });
  });

  it("warns of a sliced card only an attempt that has no slice of it", async () => {
    const apps = `${process.pid}, GPU-aa0-00, node`;
    expect((await watched(apps, ["MIG-bb0-00"])).warning).toBeUndefined();
    expect((await watched(apps, [])).warning).toContain(
      "GPU 0, which it was not granted, beside run 2",
    );
  });
});

describe("detected labels", () => {
  it.each([
    ["Tesla T4", ["nvidia", "t4"]],
    ["NVIDIA A100-SXM4-40GB", ["nvidia", "a100", "a100-sxm4-40gb"]],
    ["NVIDIA GeForce RTX 4070 Ti", ["nvidia", "rtx-4070", "rtx-4070-ti"]],
    ["NVIDIA TITAN V", ["nvidia", "titan-v"]],
  ])("name the GPU %s", (model, names) => {
    expect(gpuNames(model)).toEqual(names);
  });

  it("name the distribution with and without its version", () => {
    expect(distributionNames('VERSION_ID="12"\nID=debian\n')).toEqual(["debian", "debian-12"]);
    expect(distributionNames("ID=arch\nBUILD_ID=rolling\n")).toEqual(["arch"]);
    expect(distributionNames("")).toEqual([]);
  });
});
