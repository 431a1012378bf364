import { AUTHORITY, type Authority, type Writer } from "./authority.ts";
import { query, sql, transact } from "./db.ts";
import { type Fields, integer, Refusal, text } from "./input.ts";

const FRESH_SECONDS = 180;

type Replication = { generation: number; replicated: number | null; replicas: number };

export async function recordWriterHeartbeat(writer: Writer): Promise<{ writer: Writer }> {
  await query(sql`INSERT OR REPLACE INTO brain_writer_heartbeats VALUES (${writer}, unixepoch())`);
  return { writer };
}

/** A replica counts only if its head is on the canonical chain; max() keeps a late report from winding it back. */
export async function recordReplica(body: Fields): Promise<object> {
  const [replica] = await query<object>(sql`INSERT INTO brain_replicas
    SELECT ${text(body.id, "id")}, generation FROM brain_events
    WHERE generation = ${integer(body.generation, "generation")} AND hash = ${text(body.hash, "hash")}
    ON CONFLICT (id) DO UPDATE SET generation = max(generation, excluded.generation) RETURNING id, generation`);
  if (!replica) throw new Refusal("REPLICA_NOT_ON_CHAIN", "no event has that generation and hash", 409);
  return replica;
}

/** `ok` is about the executor that holds authority: an endpoint that answers proves nothing about it. */
export async function health(): Promise<Fields & { ok: boolean }> {
  const [[authority], alive, duplicates, [{ generation, replicated, replicas }]] = await transact<
    [Authority[], { writer: Writer }[], object[], Replication[]]
  >([
    AUTHORITY,
    sql`SELECT writer FROM brain_writer_heartbeats WHERE seen_at > unixepoch() - ${FRESH_SECONDS}`,
    sql`SELECT 1 FROM brain_bridge_jobs WHERE state = 'LEASED' AND lease_expires_at > datetime('now')
      GROUP BY lease_owner HAVING count(*) > 1`,
    sql`SELECT (SELECT generation FROM brain_head) AS generation, max(generation) AS replicated,
      count(*) AS replicas FROM brain_replicas`,
  ]);
  const stateOf = (writer: Writer) => alive.some((row) => row.writer === writer) ? "UP" : "DOWN";
  const executorState = duplicates.length > 0 ? "INCONSISTENT" : stateOf(authority.writer);
  return {
    ok: executorState === "UP",
    endpoint_ok: true,
    control_plane_authority: authority,
    executor_state: executorState,
    worker_state: stateOf("host_bridge"),
    worker_health_scope: "HOST_BRIDGE_WORKER_ONLY",
    instance_identity_available: false,
    durability: {
      canonical_generation: generation,
      max_verified_replica_generation: replicated,
      verified_replica_count: replicas,
      lag_generations: replicated === null ? null : generation - replicated,
      state: replicated === null ? "UNKNOWN" : replicated < generation ? "LAGGING" : "CURRENT",
    },
  };
}
