// Loaded by --require, this moves a Node process's clock by CLOCK_SHIFT_MS, and runs it at CLOCK_SPEED.
const shiftMs = Number(process.env.CLOCK_SHIFT_MS);
const realNow = Date.now;
const began = realNow();
const speed = Number(process.env.CLOCK_SPEED ?? 1);

Date.now = () => began + (realNow() - began) * speed + shiftMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, subclass) =>
    Reflect.construct(target, args.length === 0 ? [Date.now()] : args, subclass),
});
