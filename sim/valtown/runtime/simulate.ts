// Replaces what would let two runs of a val differ: time, chance, timers, the environment and work on other threads.

type Timer = { id: number; due: number; every?: number; fire: () => void };

/** What one simulated process is waiting for, beside SQL. */
export class Waits {
  timers: Timer[] = [];
  /** Work that really is asynchronous. Each waits for its own, and then lets the val see it. */
  chores: (() => Promise<void>)[] = [];

  /** The milliseconds until a timer is due, or Infinity if there is none. */
  untilTimer(): number {
    return Math.min(...this.timers.map((timer) => timer.due)) - world.now;
  }

  /** Fires the timer that is due first. */
  fireTimer() {
    const timer = this.timers.sort((a, b) => a.due - b.due || a.id - b.id).shift();
    if (timer?.every !== undefined) this.timers.push({ ...timer, due: Math.max(timer.due, world.now) + timer.every });
    try {
      timer?.fire();
    } catch (error) {
      reportError(error);
    }
  }
}

/** The time in milliseconds, and the waits of the process that is running. */
export const world = { now: 0, waits: new Waits() };

let state = 0, timerIds = 0;
const variables: Record<string, string> = Object.create(null);

export function reset() {
  state = timerIds = 0;
  for (const name in variables) delete variables[name];
}

/** SplitMix32. */
export function random(): number {
  let z = state = state + 0x9e3779b9 | 0;
  z = Math.imul(z ^ z >>> 16, 0x21f0aaad);
  z = Math.imul(z ^ z >>> 15, 0x735a2d97);
  return ((z ^ z >>> 15) >>> 0) / 2 ** 32;
}

function fill<T extends ArrayBufferView>(array: T): T {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  for (let i = 0; i < bytes.length; i++) bytes[i] = random() * 256;
  return array;
}

function randomUUID(): string {
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => Math.floor(random() * 16).toString(16));
}

function addTimer(repeats: boolean) {
  return (callback: (...args: unknown[]) => void, delay = 0, ...args: unknown[]) => {
    const wait = Math.max(Number(delay) || 0, repeats ? 1 : 0);
    world.waits.timers.push({ id: ++timerIds, due: world.now + wait, every: repeats ? wait : undefined, fire: () => callback(...args) });
    return timerIds;
  };
}

function clearTimer(id: number) {
  world.waits.timers = world.waits.timers.filter((timer) => timer.id !== id);
}

const setTimer = addTimer(false);

function replace(object: object, members: Record<string, unknown>) {
  for (const [name, value] of Object.entries(members)) Object.defineProperty(object, name, { value, writable: true, configurable: true });
}

/** Makes a method's promises settle in the order of the calls, however the threads behind them race. */
function order(object: object, name: string) {
  const real: (...args: unknown[]) => Promise<unknown> = Reflect.get(object, name);
  replace(object, {
    [name](...args: unknown[]) {
      const settled = Promise.allSettled([real.apply(this, args)]);
      return new Promise((resolve, reject) =>
        world.waits.chores.push(async () => {
          const [outcome] = await settled;
          outcome.status === "fulfilled" ? resolve(outcome.value) : reject(outcome.reason);
        })
      );
    },
  });
}

export function install() {
  const RealDate = Date, instant = () => Temporal.Instant.fromEpochMilliseconds(world.now);
  const zoned = (zone = "UTC") => instant().toZonedDateTimeISO(zone);
  const timers = { setTimeout: setTimer, setInterval: addTimer(true), clearTimeout: clearTimer, clearInterval: clearTimer };
  replace(RealDate, { now: () => world.now });
  replace(globalThis, {
    ...timers,
    setImmediate: (callback: () => void, ...args: unknown[]) => setTimer(callback, 0, ...args),
    clearImmediate: clearTimer,
    Date: new Proxy(RealDate, {
      construct: (_, args, subclass) => Reflect.construct(RealDate, args.length ? args : [world.now], subclass),
      apply: () => new RealDate(world.now).toString(),
    }),
  });
  replace(Temporal.Now, {
    instant,
    zonedDateTimeISO: zoned,
    plainDateTimeISO: (zone?: string) => zoned(zone).toPlainDateTime(),
    plainDateISO: (zone?: string) => zoned(zone).toPlainDate(),
    plainTimeISO: (zone?: string) => zoned(zone).toPlainTime(),
  });
  replace(performance, { now: () => world.now, timeOrigin: 0 });
  replace(AbortSignal, {
    timeout(delay: number) {
      const controller = new AbortController();
      setTimer(() => controller.abort(new DOMException("Signal timed out.", "TimeoutError")), delay);
      return controller.signal;
    },
  });
  replace(Math, { random });
  replace(crypto, { randomUUID, getRandomValues: fill });
  for (const name of ["digest", "importKey", "exportKey", "sign", "verify", "encrypt", "decrypt", "deriveBits", "deriveKey"]) order(crypto.subtle, name);
  replace(process, { env: variables });
  replace(Deno.env, {
    get: (name: string) => variables[name],
    set: (name: string, value: string) => void (variables[name] = value),
    has: (name: string) => name in variables,
    delete: (name: string) => void delete variables[name],
    toObject: () => ({ ...variables }),
  });
  // Stdout carries the protocol.
  replace(globalThis, { console: new Proxy(console, { get: (real, name) => Reflect.get(real, quiet.includes(name) ? "error" : name) }) });
}

const quiet: (string | symbol)[] = ["log", "info", "debug", "dir", "dirxml", "table", "group", "groupCollapsed", "count", "timeLog", "timeEnd", "clear"];

const builtins = new Map<string, unknown>();

/** Returns a node: module, with its chance and its timers simulated too. */
export function builtin(name: string): unknown {
  if (!builtins.has(name)) {
    const real = process.getBuiltinModule(name);
    if (!real) throw new Error(`Deno has no module ${name}`);
    const simulated = {
      "node:crypto": () => ({ randomUUID, getRandomValues: fill, randomBytes: (size: number) => fill(process.getBuiltinModule("node:buffer").Buffer.alloc(size)) }),
      "node:timers": () => ({ setTimeout, setInterval, clearTimeout, clearInterval }),
      "node:timers/promises": () => ({ setTimeout: (delay: number, value: unknown) => new Promise((resolve) => setTimer(resolve, delay, value)) }),
    }[name];
    builtins.set(name, simulated ? { ...real, ...simulated() } : real);
  }
  return builtins.get(name);
}

/** Returns the import.meta of a module that was imported from a URL. */
export function meta(url: string): ImportMeta {
  return { url, main: false, resolve: (specifier) => new URL(specifier, url).href };
}
