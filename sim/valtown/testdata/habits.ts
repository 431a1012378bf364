// Wraps the example in what real vals do. It throws if any of that is not as on Val Town.
import { sqlite as arrays } from "https://esm.town/v/std/sqlite";
import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";
import { adapter as bridge } from "../examples/bridge.ts";

function expect(got: unknown, want: unknown) {
  if (JSON.stringify(got) !== JSON.stringify(want)) throw new Error(`got ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
}

await sqlite.execute("CREATE TABLE IF NOT EXISTS log (line TEXT, at DEFAULT CURRENT_TIMESTAMP, token DEFAULT (hex(randomblob(4))))");
const log = (line: unknown) => sqlite.execute({ sql: "INSERT INTO log (line) VALUES (:line) RETURNING *", args: { line: String(line) } });
const instance = crypto.randomUUID();
let polls = 0;
setInterval(() => polls++, 60_000);

async function setup() {
  console.clear();
  expect([Deno.env.has("PATH"), Deno.env.has("toString")], [false, false]);
  await bridge.setup();
  const { rows: [row], lastInsertRowid } = await log("a");
  expect([row.line, new Date(row.at + "Z"), lastInsertRowid === 1n], ["a", new Date(), true]);
  expect((await arrays.execute("SELECT ?, ?, ?", [true, 1.5, new Date(0)])).rows, [[1, 1.5, "1970-01-01T00:00:00.000Z"]]);
  expect(await sqlite.batch(["DELETE FROM log", "SELECT nothing_here"]).catch((error) => error.code), "SQL_INPUT_ERROR");
  expect((await sqlite.execute("SELECT count(*) AS n FROM log")).rows, [{ n: 1 }]);
}

async function poll(request: Parameters<typeof bridge.poll>[0]) {
  console.log("poll", request);
  const order: number[] = [], began = Date.now();
  await Promise.all([100_000, 1].map(async (size) => order.push((await crypto.subtle.digest("SHA-256", new Uint8Array(size))).byteLength + size)));
  await Promise.all([log(order), log(`${instance} ${++polls}`), log([Math.random(), performance.now(), Date(), Temporal.Now.instant()])]);
  if (polls === 2) {
    await new Promise((resolve) => setTimeout(resolve, 1500));
    expect(Date.now() - began >= 1500, true);
  }
  log(crypto.getRandomValues(new Uint8Array(4)));
  const timeout = new Promise<never>((_, reject) => setTimeout(() => reject(new Error("too slow")), 10_000));
  return await Promise.race([bridge.poll(request), timeout]);
}

export const adapter = { setup, poll, result: bridge.result };
