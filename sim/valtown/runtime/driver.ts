// Speaks the protocol of docs/reference/targets.md for a val. Its first line of input is the val's bundle.
import { Misuse, perform } from "./adapter.ts";
import { serve } from "./libsql/server.ts";
import { builtin, install, meta, random, reset, Waits, world } from "./simulate.ts";
import { type Uncaught, watchUncaught } from "./uncaught.ts";
import type { Call, Host, Message, Reply, Request, Response } from "./wire.ts";

const { setImmediate, setTimeout } = globalThis;
const encoder = new TextEncoder(), decoder = new TextDecoder(), chunk = new Uint8Array(1 << 16);
let unread = "";

function receive<T>(): T {
  let end = unread.indexOf("\n");
  while (end < 0) {
    const size = Deno.stdin.readSync(chunk) ?? Deno.exit(0);
    // Streaming is slow, and is needed only while a line is incomplete.
    const text = decoder.decode(chunk.subarray(0, size), { stream: chunk[size - 1] !== 10 });
    if (text.includes("\n")) end = unread.length + text.indexOf("\n");
    unread += text;
  }
  const line = unread.slice(0, end);
  unread = unread.slice(end + 1);
  return JSON.parse(line);
}

function send(message: Message) {
  for (let data = encoder.encode(JSON.stringify(message) + "\n"); data.length > 0;) data = data.subarray(Deno.stdout.writeSync(data));
}

/** An error with the frames that are in the user's files. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return `threw ${Deno.inspect(error)}`;
  const frames = (error.stack ?? "").split("\n")
    .filter((line) => /^\s+at .*val:\//.test(line) && !/bridgecheck:|stdin/.test(line)).map((line) => line.replace("val:/", ""));
  return [`${error.name}: ${error.message}`, ...frames.slice(0, 4)].join("\n");
}

type Pending = { request: Request; resolve: (response: Response) => void };

/** One instance of the val, with module-level state of its own, as each isolate on Val Town has. */
class Process extends Waits implements Host {
  exports: Host["exports"];
  builtin = builtin;
  meta = meta;
  server = serve((request) => new Promise((resolve) => this.#pending.push({ request, resolve })));
  uncaught: Uncaught[] = [];
  #pending: Pending[] = [];
  #sent?: Pending;
  #end?: Message;
  #fatal?: string;
  /** How many timers have fired since the adapter returned. */
  #lateTimers = 0;

  unsupported(why: string): Promise<never> {
    this.#fatal = why;
    return new Promise(() => {});
  }

  async handle(call: Call): Promise<Message> {
    const sent = this.#sent;
    this.#sent = undefined;
    if (call.op) {
      this.#end = undefined;
      this.#lateTimers = 0;
      this.#perform(call).then(
        (reply) => this.#end = reply,
        (error) => this.#end = error instanceof Misuse ? { fatal: error.message } : { error: describe(error) },
      );
    } else {
      sent?.resolve(call);
    }
    return await this.#run();
  }

  async #perform(call: Call): Promise<Reply> {
    if (!this.exports) await load(this);
    return await perform(this.exports ?? {}, call);
  }

  /** Runs the val until it needs the harness. An operation ends only after the SQL that it left unawaited, and the timers that are due. */
  async #run(): Promise<Message> {
    for (let idle = 0, fired = 0; idle < 100 && fired < 100_000;) {
      await new Promise((resolve) => setImmediate(resolve));
      const uncaught = this.uncaught.splice(0).find(({ handled }) => !handled);
      if (this.#fatal) {
        return { fatal: this.#fatal };
      } else if (uncaught) {
        return { uncaught: `${uncaught.kind}: ${describe(uncaught.error)}` };
      } else if (this.chores.length > 0) {
        await this.chores.shift()?.();
      } else if (this.#pending.length > 0) {
        // Concurrent calls are separate HTTP requests, which arrive in any order.
        [this.#sent] = this.#pending.splice(this.#pending.length > 1 ? random() * this.#pending.length : 0, 1);
        return this.#sent.request;
      } else if (this.#end) {
        // A timer that sets itself again at once would never let the operation end.
        if (this.#lateTimers++ >= 20 || this.untilTimer() > 0) return this.#end;
        this.fireTimer();
      } else if (idle++ < 3) {
        continue; // Deno's own promises get a few turns before simulated time moves.
      } else if (this.timers.length > 0) {
        const wait = this.untilTimer();
        if (wait > 0) return { sleep: wait / 1000 };
        fired++;
        idle = 0;
        this.fireTimer();
      } else {
        // Perhaps it waits for something of Deno's own, such as a stream.
        await new Promise((resolve) => setTimeout(resolve, idle < 20 ? 0 : 10));
      }
    }
    return { fatal: "the operation waits for a promise that nothing will settle" };
  }
}

const load: (host: Host) => Promise<void> = (await import(receive<string>())).default;
const processes = new Map<number, Process>();
install();
let running = new Process();
watchUncaught((uncaught) => running.uncaught.push(uncaught));

while (true) {
  const call = receive<Call>();
  if (call.op === "reset") {
    processes.clear();
    reset();
    send({ outcome: "ok" });
    continue;
  }
  running = processes.get(call.process) ?? new Process();
  processes.set(call.process, running);
  world.now = call.now * 1000;
  world.waits = running;
  try {
    send(await running.handle(call));
  } catch (error) {
    send({ fatal: describe(error) });
  }
}
