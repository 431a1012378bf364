// The Brain's records, and the hash chain that has one event for each change to them.
import type { AgentSpec, TaskSpec } from "./commands.ts";
import { guard, query, sql, type Statement, transact } from "./db.ts";
import { GENESIS_HASH } from "./schema.ts";

export type Agent = AgentSpec & { kind: "agent"; active_at: number };
export type TaskLease = { agent: string; mode: string; expires_at: number };
export type Task = TaskSpec & {
  kind: "task";
  state: "READY" | "LEASED" | "DONE";
  lease: TaskLease | null;
  lease_generation: number;
};
export type Claim = { kind: "claim"; id: string; workstream: string; statement: string; depends_on: string[] };
export type Change = Agent | Task | Claim;
type Workstream = { kind: "workstream"; id: string; generation: number };
type Head = { generation: number; hash: string };
export type Brain = {
  head: Head;
  now: number;
  agents: Map<string, Agent>;
  tasks: Map<string, Task>;
  claims: Map<string, Claim>;
  workstreams: Map<string, Workstream>;
};

const EVENTS_PER_PAGE = 200;

export async function loadBrain(): Promise<Brain> {
  const [[{ now, ...head }], rows] = await transact<[(Head & { now: number })[], { kind: string; body: string }[]]>([
    sql`SELECT generation, hash, unixepoch() AS now FROM brain_head`,
    sql`SELECT kind, body FROM brain_records ORDER BY rowid`,
  ]);
  const all = <T extends Change | Workstream>(kind: T["kind"]): Map<string, T> => {
    const records = rows.filter((row) => row.kind === kind).map((row): T => JSON.parse(row.body));
    return new Map(records.map((record) => [record.id, record]));
  };
  return { head, now, agents: all("agent"), tasks: all("task"), claims: all("claim"), workstreams: all("workstream") };
}

export const generationOf = (brain: Brain, workstream: string): number =>
  brain.workstreams.get(workstream)?.generation ?? 0;

async function link(previous: Head, body: string): Promise<Head> {
  const generation = previous.generation + 1;
  const bytes = new TextEncoder().encode(`${previous.hash}\n${generation}\n${body}`);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return { generation, hash: Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") };
}

/** Builds the writes for one event, which advances each workstream it touches, and a receipt of the new state. */
export async function append(brain: Brain, changes: Change[], cause: object) {
  const advanced = [...new Set(changes.map((change) => change.workstream))]
    .map((id): Workstream => ({ kind: "workstream", id, generation: generationOf(brain, id) + 1 }));
  const generations = Object.fromEntries([...brain.workstreams.values(), ...advanced].map((w) => [w.id, w.generation]));
  const records = [...changes, ...advanced];
  const body = JSON.stringify({ ...cause, at: brain.now, records });
  const head = changes.length > 0 ? await link(brain.head, body) : brain.head;
  const writes: Statement[] = changes.length === 0 ? [] : [
    // Every change moves the head, so an unmoved head proves that all the decision relied on is still current.
    guard(sql`SELECT hash = ${brain.head.hash} FROM brain_head`),
    sql`UPDATE brain_head SET generation = ${head.generation}, hash = ${head.hash}`,
    sql`INSERT INTO brain_events VALUES (${head.generation}, ${body}, ${head.hash})`,
    ...records.map((record) =>
      sql`INSERT INTO brain_records VALUES (${record.kind}, ${record.id}, ${JSON.stringify(record)})
        ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body`
    ),
  ];
  return { writes, receipt: { ...head, workstream_generations: generations } };
}

/** Events never change, so pages read at different moments are consistent up to a fixed head. */
export async function verifyChain(head: Head): Promise<{ ok: boolean; verified_through: number }> {
  let verified: Head = { generation: 0, hash: GENESIS_HASH };
  while (verified.generation < head.generation) {
    const page = await query<Head & { body: string }>(sql`SELECT generation, body, hash FROM brain_events
      WHERE generation > ${verified.generation} AND generation <= ${head.generation}
      ORDER BY generation LIMIT ${EVENTS_PER_PAGE}`);
    if (page.length === 0) break;
    for (const event of page) {
      const expected = await link(verified, event.body);
      if (event.hash !== expected.hash) return { ok: false, verified_through: verified.generation };
      verified = expected;
    }
  }
  const ok = verified.generation === head.generation && verified.hash === head.hash;
  return { ok, verified_through: verified.generation };
}
