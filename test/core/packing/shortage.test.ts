import { describe, expect, test } from "vitest";
import { MIB } from "../../../src/core/units.js";
import {
  backstopBytes,
  cgroupLimitBytes,
  chooseVictims,
  protectedUse,
  shortfallBytes,
} from "../../../src/core/packing/shortage.js";

function guess(useMib: number, grantMib: number, changes = {}) {
  const sizes = { useBytes: useMib * MIB, grantBytes: grantMib * MIB, limitBytes: null };
  return { ...sizes, run: 0, mayGrow: true, rerunnable: true, ...changes };
}

function declared(useMib: number, grantMib: number) {
  return guess(useMib, grantMib, { mayGrow: false, limitBytes: grantMib * 1.25 * MIB });
}

describe("a shortage", () => {
  test("is actual use beyond the room, whatever was granted", () => {
    expect(shortfallBytes([guess(100, 900), guess(100, 900)], 1000 * MIB, 0)).toBe(0);
    expect(shortfallBytes([guess(700, 10), declared(400, 400)], 1000 * MIB, 0)).toBe(100 * MIB);
  });

  test("takes a frozen attempt last, even after one that cannot be rerun", () => {
    const users = [guess(600, 100, { isFrozen: true }), guess(500, 500, { rerunnable: false })];
    expect(chooseVictims(users, 100 * MIB)).toEqual([users[1]]);
  });

  test("is not a lone declared attempt in its margin, unless the host is in distress", () => {
    expect(shortfallBytes([declared(1200, 1000)], 1000 * MIB, 0)).toBe(0);
    expect(shortfallBytes([declared(1200, 1000)], 1000 * MIB, MIB)).toBe(MIB);
  });

  test("takes the furthest over its grant first, and what cannot be rerun last", () => {
    const precious = guess(900, 10, { rerunnable: false });
    const [within, largest, furthest] = [guess(100, 200), guess(800, 700), guess(300, 50)];
    const users = [precious, within, largest, furthest];
    expect(chooseVictims(users, 300 * MIB)).toEqual([furthest]);
    expect(chooseVictims(users, 301 * MIB)).toEqual([furthest, largest]);
    expect(chooseVictims(users, Infinity)).toEqual([furthest, largest, within, precious]);
  });

  test("takes the pausable one that loses least work, after any that no pause holds", () => {
    const pausable = (unpausedMs) => guess(300, 100, { pausing: { needMib: null }, unpausedMs });
    const [old, young, unheld, within] = [
      pausable(9000),
      pausable(50),
      guess(60, 50),
      declared(99, 100),
    ];
    expect(chooseVictims([within, old, young, unheld], Infinity)).toEqual([
      unheld,
      young,
      old,
      within,
    ]);
  });

  test("allows for a pause's coming late, but not to an attempt that runs alone", () => {
    const pausable = (useMib) => guess(useMib, 100, { pausing: { needMib: null } });
    expect(shortfallBytes([pausable(600), pausable(500)], 1024 * MIB, 0)).toBe(0);
    expect(shortfallBytes([pausable(600), pausable(600)], 1024 * MIB, 0)).toBe(80 * MIB);
    expect(shortfallBytes([pausable(1100)], 1024 * MIB, 0)).toBe(76 * MIB);
  });

  test("does not kill a parent in order to spare its child, which would end with it", () => {
    const pausing = { job: "any", needMib: null };
    // The parent has been paused for most of the child's time.
    const parent = guess(250, 100, { run: 1, pausing, unpausedMs: 300 });
    for (const rerunnable of [true, false]) {
      const child = guess(150, 100, { run: 2, parentRun: 1, pausing, unpausedMs: 900, rerunnable });
      expect(chooseVictims([parent, child], 1)).toEqual([child]);
    }
  });

  test("spares what would free next to nothing", () => {
    expect(chooseVictims([guess(2, 64)], Infinity)).toEqual([]);
  });
});

describe("a cgroup's limit", () => {
  /** The way in which snug can still send SIGTERM: three quarters of an eighth of the room. */
  const WARNING_MIB = 93;
  const limitMib = (user, others) =>
    cgroupLimitBytes(user, protectedUse([user, ...others]), 1000 * MIB)! / MIB;

  test("is a declared attempt's own", () => {
    expect(limitMib(declared(0, 400), [guess(900, 900)])).toBe(500);
  });

  test("leaves others what they use within their grants, and no more", () => {
    expect(limitMib(guess(50, 100), [declared(100, 400), guess(500, 200)])).toBe(700 + WARNING_MIB);
  });

  test("stays between the grant and the maximum", () => {
    expect(limitMib(guess(50, 300), [declared(900, 900)])).toBe(300);
    expect(limitMib(guess(50, 100, { limitBytes: 600 * MIB }), [])).toBe(600);
  });

  test("of one that cannot be rerun yields only to its like", () => {
    const precious = (useMib) => guess(useMib, 200, { rerunnable: false });
    expect(limitMib(precious(50), [precious(100), declared(400, 400)])).toBe(900 + WARNING_MIB);
  });

  test("on all attempts lies above the room and above any declared limit", () => {
    expect(backstopBytes([guess(0, 100)], 1000 * MIB)).toBe(1125 * MIB);
    expect(backstopBytes([declared(0, 1000)], 1000 * MIB)).toBe(1375 * MIB);
  });
});
