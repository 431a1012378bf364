// A job only moves forward: READY, LEASED, then COMPLETE or FAILED. So a late or repeated write finds nothing to do.
import { AUTHORITY, type Authority, nativeWriterAt } from "./authority.ts";
import { parsePayload } from "./commands.ts";
import { query, sql, type Statement, transact } from "./db.ts";
import { type Fields, invalid, Refusal, text } from "./input.ts";
import { type OpenJob, selectNext } from "./selection.ts";

const PRIORITY_CAP = 1_000_000_000;
const LEASE_SECONDS = 180;
const LEASE_ROUNDS = 3;

export type Job =
  & Record<"id" | "op" | "payload_json" | "state" | "updated_at", string>
  & Record<"lease_owner" | "lease_expires_at" | "result_json" | "error_json", string | null>;
export type Lease = { job: OpenJob; token: string; epoch: number };
export type NoLease = "NOT_WRITER" | "WORKER_BUSY" | "IDLE" | "CONTENDED";
export type Outcome = { result: object } | { error: { code: string; message: string } };

export async function readJob(id: string): Promise<Job> {
  const [job] = await query<Job>(sql`SELECT id, op, payload_json, state, lease_owner, lease_expires_at,
    result_json, error_json, updated_at FROM brain_bridge_jobs WHERE id = ${id}`);
  if (!job) throw new Refusal("JOB_NOT_FOUND", `no job ${id}`, 404);
  return job;
}

/** The caller's ID is the idempotency key: submitting the same job again returns it as it now stands. */
export async function submitJob({ id: rawId, op: rawOp = "brain", priority = 0, payload }: Fields): Promise<Job> {
  const id = text(rawId, "id");
  const op = text(rawOp, "op");
  const payloadJson = JSON.stringify(payload ?? null);
  if (typeof priority !== "number" || !Number.isFinite(priority)) invalid("priority must be a number");
  parsePayload(op, payloadJson);
  await query(sql`INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at)
    VALUES (${id}, ${priority}, ${op}, ${payloadJson}, 'READY', datetime('now'), datetime('now'))
    ON CONFLICT (id) DO NOTHING`);
  const job = await readJob(id);
  if (job.op !== op || job.payload_json !== payloadJson) throw new Refusal("JOB_ID_TAKEN", `${id} is another job`, 409);
  return job;
}

// The protocol forbids redelivery: the client reconciles with the Brain and retries under a new ID.
const EXPIRY = { code: "TRANSPORT_LEASE_EXPIRED_OUTCOME_UNKNOWN", message: "reconcile before submitting a new job" };
const FAIL_EXPIRED = sql`UPDATE brain_bridge_jobs
  SET state = 'FAILED', error_json = ${JSON.stringify(EXPIRY)}, updated_at = datetime('now')
  WHERE state = 'LEASED' AND (lease_expires_at > datetime('now')) IS NOT TRUE`;

export async function leaseNext(workerId: string): Promise<Lease | NoLease> {
  for (let round = 0; round < LEASE_ROUNDS; round++) {
    const [, [authority], open] = await transact<[never[], Authority[], OpenJob[]]>([
      FAIL_EXPIRED,
      AUTHORITY,
      sql`SELECT rowid AS position, id, op, payload_json, state, created_at, lease_owner,
        min(CAST(priority AS REAL), ${PRIORITY_CAP}) AS priority
        FROM brain_bridge_jobs WHERE state IN ('READY', 'LEASED') ORDER BY rowid`,
    ]);
    if (authority.writer !== "val_native") return "NOT_WRITER";
    const held = open.filter((job) => job.state === "LEASED" && job.lease_owner === workerId);
    if (held.length > 1) throw new Refusal("DUPLICATE_ACTIVE_LEASE", `${workerId} holds several leases`, 409);
    if (held.length === 1) return "WORKER_BUSY";
    const job = selectNext(open);
    if (!job) return "IDLE";
    const lease = { job, token: crypto.randomUUID(), epoch: authority.epoch };
    if (await acquire(lease, workerId, open[open.length - 1].position)) return lease;
  }
  return "CONTENDED";
}

/**
 * The selection may be minutes old, so the UPDATE checks its premises again, including that no job has since arrived
 * which this one might have to wait for. Success is read from the token, as a repeated UPDATE changes no rows.
 */
async function acquire({ job, token, epoch }: Lease, workerId: string, lastSeen: number): Promise<boolean> {
  const [, won] = await transact([
    sql`UPDATE brain_bridge_jobs SET state = 'LEASED', lease_owner = ${workerId}, lease_token = ${token},
        leased_at = unixepoch(), lease_expires_at = datetime('now', ${`+${LEASE_SECONDS} seconds`}),
        updated_at = datetime('now')
      WHERE id = ${job.id} AND state = 'READY' AND payload_json = ${job.payload_json} AND ${nativeWriterAt(epoch)}
        AND NOT EXISTS (SELECT 1 FROM brain_bridge_jobs WHERE state = 'LEASED' AND lease_owner = ${workerId})
        AND NOT EXISTS (SELECT 1 FROM brain_bridge_jobs
          WHERE state IN ('READY', 'LEASED') AND rowid > ${lastSeen} AND created_at <= ${job.created_at})`,
    sql`SELECT 1 FROM brain_bridge_jobs WHERE id = ${job.id} AND lease_token = ${token}`,
  ]);
  return won.length > 0;
}

/** Matches the job's row only while this very attempt is still entitled to finish it. */
export const stillLeased = ({ job, token, epoch }: Lease): Statement =>
  sql`id = ${job.id} AND state = 'LEASED' AND lease_token = ${token} AND lease_expires_at > datetime('now')
    AND payload_json = ${job.payload_json} AND ${nativeWriterAt(epoch)}`;

export function finish(lease: Lease, outcome: Outcome): Statement {
  const verdict = "result" in outcome
    ? sql`state = 'COMPLETE', result_json = ${JSON.stringify(outcome.result)}`
    : sql`state = 'FAILED', error_json = ${JSON.stringify(outcome.error)}`;
  return sql`UPDATE brain_bridge_jobs SET ${verdict}, updated_at = datetime('now') WHERE ${stillLeased(lease)}`;
}
