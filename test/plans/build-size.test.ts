import { expect, test } from "vitest";
import { buildSize } from "../../src/plans/run/build-size.js";

const node = (cpus: number, gib: number, gpus = 0) => ({ cpus, memoryMib: gib * 1024, gpus });
const atLeast = (gib: number) => ({ mib: gib * 1024, floor: true });

test.each([
  ["large nodes", {}, [node(128, 512)], "1..8", atLeast(16)],
  ["few CPUs", {}, [node(4, 64)], "1..4", atLeast(8)],
  ["little memory", {}, [node(16, 6)], "1..3", atLeast(6)],
  ["hardly any", {}, [node(2, 0.5)], "1..1", atLeast(0.5)],
  ["unlike nodes", {}, [node(64, 4), node(6, 64)], "1..6", atLeast(12)],
  ["a GPU", { gpus: 1 }, [node(64, 64), node(4, 4, 1)], "1..2", atLeast(4)],
  ["declared CPUs", { cpus: "32" }, [node(32, 48), node(16, 512)], "32", atLeast(48)],
  ["declared memory", { memory: "4G" }, [node(64, 64)], "1..2", undefined],
  ["both left to learning", { cpus: "auto", memory: "auto" }, [node(64, 64)], "auto", undefined],
  ["no word from Slurm", {}, [], "1..8", { mib: 16_384, floor: false }],
])("a phase's size with %s", (_, configured, largest, cpus, memory_guess) => {
  expect(buildSize(configured, largest)).toEqual({ cpus, memory_guess });
});
