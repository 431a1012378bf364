// Calls a val's adapter, and names what is wrong with its shape or with what it returns.
import type { Adapter, Call, Host, Offers, Reply } from "./wire.ts";

/** A fault of the adapter, which stops the check, as against an error of the val, which is judged. */
export class Misuse extends Error {}

/** The operations, by their names in the adapter and in a target's lines. */
const operations = { tick: "tick", poll: "poll", result: "result", beat: "beat", fabric: "fabric", health: "health", setWriter: "set-writer" };

const isObjectOf = (fits: (member: unknown) => boolean) => (value: unknown) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && Object.values(value).every(fits);
const isFunction = (value: unknown) => typeof value === "function";
const isText = (value: unknown) => typeof value === "string";

const members: Record<string, [string, (value: unknown) => boolean]> = {
  ...Object.fromEntries(["setup", ...Object.keys(operations)].map((name) => [name, ["a function", isFunction]])),
  workers: ["a whole number", Number.isInteger],
  aliveSeconds: ["a whole number", Number.isInteger],
  commands: ["an object of texts, or of lists of texts", isObjectOf((words) => isText(words) || Array.isArray(words) && words.every(isText))],
  views: ["an object of SQL queries", isObjectOf(isText)],
  own: ["an object of functions", isObjectOf(isFunction)],
};

function offersOf(adapter: Adapter): Offers {
  const problems = Object.entries(members)
    .filter(([name, [, fits]]) => Reflect.get(adapter, name) !== undefined && !fits(Reflect.get(adapter, name)))
    .map(([name, [kind]]) => `adapter.${name} must be ${kind}`);
  // An adapter of only a poll and a result may keep helpers beside them.
  for (const name of adapter.tick || !adapter.poll ? Object.keys(adapter) : []) {
    if (!Object.hasOwn(members, name)) problems.push(`an adapter has no ${name}, only ${Object.keys(members).join(", ")}`);
  }
  if (problems.length > 0) throw new Misuse(problems.join("\n"));
  const commands = Object.entries(adapter.commands ?? {}).map(([name, words]) => [name, Array.isArray(words) ? words : words.trim().split(/\s+/)]);
  return {
    operations: Object.entries(operations).filter(([name]) => Reflect.get(adapter, name)).map(([, op]) => op),
    own: Object.keys(adapter.own ?? {}),
    workers: adapter.workers,
    alive_seconds: adapter.aliveSeconds,
    commands: Object.fromEntries(commands),
    views: adapter.views,
  };
}

/** Returns what a function of the adapter gave, if that has the shape which it must. */
function expect<T>(name: string, shape: string, value: T | undefined, fits: (value: T) => boolean): T {
  if (value === undefined || value === null || !fits(value)) throw new Misuse(`adapter.${name} must return ${shape}, and returned ${Deno.inspect(value)}`);
  return value;
}

export async function perform(exports: NonNullable<Host["exports"]>, call: Call): Promise<Reply> {
  const { adapter } = exports, outcome = "ok";
  if (typeof adapter !== "object" || !adapter) {
    throw new Misuse(
      `the file exports ${Object.keys(exports).join(", ") || "nothing"}, but no adapter, to say how the val is called.\n` +
        "Run `bridgecheck adapter > adapter.ts` beside it, fill that in, and check it with --val adapter.ts",
    );
  }
  switch (call.op) {
    case "setup": {
      const offers = offersOf(adapter);
      await adapter.setup?.();
      return { outcome, offers };
    }
    case "tick":
      await adapter.tick?.({ worker_id: call.worker_id });
      return { outcome };
    case "set-writer":
      await adapter.setWriter?.(call.authority);
      return { outcome };
    case "own":
      await adapter.own?.[call.name]();
      return { outcome };
    case "beat": {
      const accepted = expect("beat", "true or false", await adapter.beat?.(call.beat), (value) => typeof value === "boolean");
      return { outcome: accepted ? outcome : "refused" };
    }
    case "fabric": {
      const { live, recent } = expect("fabric", "{ live: COUNT, recent?: COUNT }", await adapter.fabric?.(), (value) =>
        Number.isInteger(value.live) && Number.isInteger(value.recent ?? 0));
      return { outcome, fabric: { live, recent } };
    }
    case "health": {
      const { alive, durability } = expect("health", "{ alive: true or false }", await adapter.health?.(), (value) => typeof value.alive === "boolean");
      if (!durability) return { outcome, health: { alive } };
      const { state, canonical_generation, max_verified_replica_generation, verified_replica_count, lag_generations } = durability;
      return { outcome, health: { alive, durability: { state, canonical_generation, max_verified_replica_generation, verified_replica_count, lag_generations } } };
    }
  }
  const { worker_id, writer, instance_id, lease, state, body } = call;
  const given = await (call.op === "poll" ? adapter.poll?.({ worker_id, writer, instance_id }) : adapter.result?.({ lease, state, body }));
  const reply = expect(String(call.op), "{ outcome: ... }", given, (value) => isText(value.outcome));
  return { outcome: reply.outcome, job_id: reply.job_id, lease: reply.lease };
}
