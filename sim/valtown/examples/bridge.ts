// The bridge's transport as a val: a queue with leases, on execute and batch alone.
// Val Town has no interactive transaction, so each operation must decide and write in one request.
// Rule IDs are those of docs/protocol.md.
//
//     bridgecheck check --val THIS_FILE [--strict]
import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";

export const WRITER = "val_native";
const EPOCH = 2, TRANSPORT_GENERATION = 1;

const READS = "'status', 'verify-chain', 'verify-claim-graph'";
const ADMISSION = `${READS}, 'register-agent', 'claim'`;
const QUALIFIED = `${ADMISSION}, 'ensure-task', 'renew-lease', 'commit', 'recover-stale'`;
const UNQUALIFIED = `'checkpoint', 'delegate-task', 'add-claim', 'invalidate-claim', 'supersede-task-context',
  'migrate-task-invariants', 'reconcile-causal-blocks'`;

// T2. A lease with no expiry has expired.
const ACTIVE = "ifnull(unixepoch(lease_expires_at), 0) > unixepoch()";

// T1: a real date and time, then perhaps a fraction and a zone. unixepoch() alone accepts far more.
const isTime = (column: string) =>
  `(${column} IS datetime(${column}, '+0 days') AND ${column} NOT NULL OR ifnull(
    datetime(substr(${column}, 1, 19), '+0 days') = substr(${column}, 1, 10) || ' ' || substr(${column}, 12, 8)
    AND substr(${column}, 11, 1) IN (' ', 'T') AND unixepoch(${column}) NOT NULL AND substr(${column}, 20) NOT GLOB '*[^0-9.:Z+-]*', 0))`;

// D1 to D5, as the code with which a new row will be refused.
const REFUSAL = `CASE
  WHEN op IS NOT 'brain' THEN 'VAL_NATIVE_UNSUPPORTED_TRANSPORT_OP'
  WHEN length(CAST(payload_json AS BLOB)) > 1048576 OR NOT ifnull(json_valid(payload_json), 0) THEN 'INVALID_PAYLOAD'
  WHEN (SELECT count(*) FROM json_each(payload_json)) != 2 THEN 'INVALID_PAYLOAD'
  WHEN NOT ifnull(json_type(payload_json, '$.timeout') IN ('integer', 'real') AND json_array_length(payload_json, '$.args') > 0
    AND payload_json ->> 'timeout' BETWEEN 1 AND 120 AND payload_json ->> 'timeout' = CAST(payload_json ->> 'timeout' AS INTEGER), 0)
    THEN 'INVALID_PAYLOAD'
  -- GLOB reads a lone surrogate as U+FFFD, and instr does not.
  WHEN EXISTS (SELECT 1 FROM json_each(payload_json, '$.args')
    WHERE type != 'text' OR value GLOB '*\ufffd*' AND NOT instr(value, '\ufffd')) THEN 'INVALID_PAYLOAD'
  WHEN payload_json ->> '$.args[0]' NOT IN (${QUALIFIED}, ${UNQUALIFIED}) THEN 'UNKNOWN_COMMAND'
  WHEN payload_json ->> '$.args[0]' IN (${READS}, 'recover-stale') AND json_array_length(payload_json, '$.args') > 1 THEN 'INVALID_ARGUMENTS'
  WHEN payload_json ->> '$.args[0]' = 'renew-lease'
    AND EXISTS (SELECT 1 FROM json_each(payload_json, '$.args') WHERE value || '=' GLOB '--lease-seconds=*') THEN 'INVALID_ARGUMENTS'
  WHEN payload_json ->> '$.args[0]' IN (${UNQUALIFIED}) THEN 'VAL_NATIVE_MUTATOR_NOT_YET_ATOMICALLY_QUALIFIED'
END`;

// S4.
const AGENT = `CASE payload_json ->> '$.args[0]'
  WHEN 'register-agent' THEN payload_json ->> '$.args[1]'
  WHEN 'claim' THEN (SELECT iif(value = '--agent', payload_json ->> ('$.args[' || (key + 1) || ']'), substr(value, 9))
    FROM json_each(payload_json, '$.args') WHERE value || '=' GLOB '--agent=*' LIMIT 1)
END`;

const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS brain_bridge_jobs (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, priority NUMERIC, op TEXT, payload_json TEXT, state TEXT,
    lease_owner TEXT, lease_expires_at TEXT, result_json TEXT, error_json TEXT, created_at TEXT, updated_at TEXT,
    lease_instance TEXT, lease_attempt INTEGER UNIQUE)`,
  // The jobs that are READY or LEASED, each classified once. Only a job that can run has a command.
  `CREATE TABLE IF NOT EXISTS open_jobs (seq INTEGER PRIMARY KEY, created INTEGER, refusal TEXT, command TEXT, agent TEXT)`,
  `CREATE TRIGGER IF NOT EXISTS classify AFTER INSERT ON brain_bridge_jobs WHEN NEW.state IN ('READY', 'LEASED') BEGIN
    INSERT INTO open_jobs (seq, created, refusal) SELECT seq, unixepoch(created_at), ${REFUSAL} FROM brain_bridge_jobs WHERE seq = NEW.seq;
    UPDATE open_jobs SET (command, agent) = (
      SELECT payload_json ->> '$.args[0]', nullif(${AGENT}, '') FROM brain_bridge_jobs WHERE seq = NEW.seq)
    WHERE seq = NEW.seq AND refusal IS NULL;
  END`,
  `CREATE TRIGGER IF NOT EXISTS close AFTER UPDATE OF state ON brain_bridge_jobs WHEN NEW.state IN ('COMPLETE', 'FAILED') BEGIN
    DELETE FROM open_jobs WHERE seq = NEW.seq;
  END`,
  // Q2 to Q4 are triggers, since a conflict clause gets past a constraint.
  `CREATE TRIGGER IF NOT EXISTS guard_insert BEFORE INSERT ON brain_bridge_jobs
  WHEN EXISTS (SELECT 1 FROM brain_bridge_jobs WHERE id = NEW.id) OR EXISTS (SELECT 1 FROM brain_bridge_jobs WHERE seq = NEW.seq)
    OR ifnull(NEW.id, '') = '' OR typeof(NEW.priority) NOT IN ('integer', 'real')
    OR instr(' READY LEASED COMPLETE FAILED ', ' ' || ifnull(NEW.state, '') || ' ') = 0
    OR NOT ${isTime("NEW.created_at")} OR NEW.lease_expires_at NOT NULL AND NOT ${isTime("NEW.lease_expires_at")}
  BEGIN SELECT RAISE(ABORT, 'the ID is used, or the row is malformed'); END`,
  `CREATE TRIGGER IF NOT EXISTS guard_update BEFORE UPDATE ON brain_bridge_jobs
  WHEN instr(' READY>READY READY>LEASED READY>FAILED LEASED>LEASED LEASED>COMPLETE LEASED>FAILED ',
      ' ' || OLD.state || '>' || ifnull(NEW.state, '') || ' ') = 0
    OR (NEW.seq, NEW.id, NEW.op, NEW.payload_json, NEW.created_at) IS NOT (OLD.seq, OLD.id, OLD.op, OLD.payload_json, OLD.created_at)
    OR typeof(NEW.priority) NOT IN ('integer', 'real')
    OR NEW.lease_expires_at IS NOT OLD.lease_expires_at AND NEW.lease_expires_at NOT NULL AND NOT ${isTime("NEW.lease_expires_at")}
  BEGIN SELECT RAISE(ABORT, 'the job cannot change in that way'); END`,
  `CREATE TRIGGER IF NOT EXISTS guard_delete BEFORE DELETE ON brain_bridge_jobs BEGIN SELECT RAISE(ABORT, 'jobs are kept'); END`,
  // S1 to S5.
  `CREATE VIEW IF NOT EXISTS next_job AS
  SELECT seq FROM open_jobs job CROSS JOIN brain_bridge_jobs USING (seq)
  WHERE state = 'READY' AND NOT (ifnull(command, '') IN (${ADMISSION}) AND EXISTS (
    SELECT 1 FROM open_jobs first
    WHERE first.command = 'commit' AND (first.created, first.seq) < (job.created, job.seq)
      OR first.command = 'register-agent' AND job.command = 'claim' AND first.created = job.created AND first.agent = job.agent))
  ORDER BY command IS 'recover-stale' DESC, min(priority, 1000000000) DESC, created, id LIMIT 1`,
  `CREATE VIEW IF NOT EXISTS leases AS
  SELECT seq, lease_owner AS worker, ${ACTIVE} AS active FROM open_jobs CROSS JOIN brain_bridge_jobs USING (seq) WHERE state = 'LEASED'`,
];

export const SWEEP = `UPDATE brain_bridge_jobs SET state = 'FAILED', updated_at = datetime('now'),
  error_json = '{"code":"TRANSPORT_LEASE_EXPIRED_OUTCOME_UNKNOWN","message":"reconcile, then retry"}'
  WHERE seq IN (SELECT seq FROM leases WHERE NOT active)`;

export const HELD = "SELECT count(*) AS held FROM leases WHERE worker = :worker AND active";

// Leases the next job, or fails it if dispatch refuses it.
export const TAKE = `UPDATE brain_bridge_jobs SET updated_at = datetime('now'),
  (state, error_json, lease_owner, lease_expires_at, lease_instance, lease_attempt) = (SELECT
    iif(refusal IS NULL, 'LEASED', 'FAILED'),
    iif(refusal IS NULL, error_json, json_object('code', refusal, 'message', 'refused at dispatch')),
    iif(refusal IS NULL, :worker, lease_owner),
    iif(refusal IS NULL, datetime('now', '+180 seconds'), lease_expires_at),
    :instance,
    iif(refusal IS NULL, (SELECT ifnull(max(lease_attempt), 0) + 1 FROM brain_bridge_jobs), NULL)
  FROM open_jobs WHERE open_jobs.seq = brain_bridge_jobs.seq)
  WHERE seq = (SELECT seq FROM next_job)`;

export const TAKEN = "RETURNING id, state, op, payload_json, lease_expires_at, lease_attempt";

export type Poll = { worker_id: string; writer: string; instance_id?: string };
type Lease = {
  job_id: string; worker_id: string; instance_id?: string; attempt: number; transport_generation: number; authority_epoch: number;
  payload_sha256: string; expires_at: string; op: string; payload_json: string;
};
type Polled = { outcome: string; job_id?: string; lease?: Lease };

const digests = new Map<string, string>();

async function sha256(text: string): Promise<string> {
  if (!digests.has(text)) {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
    if (digests.size > 100) digests.clear();
    digests.set(text, Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join(""));
  }
  return digests.get(text)!;
}

export async function answer({ worker_id, instance_id }: Poll, held: number, job?: Record<string, unknown>): Promise<Polled> {
  if (!job) return { outcome: held > 1 ? "conflict" : held > 0 ? "busy" : "empty" };
  if (job.state === "FAILED") return { outcome: "rejected", job_id: String(job.id) };
  const payload_json = String(job.payload_json);
  return {
    outcome: "leased",
    lease: {
      job_id: String(job.id), worker_id, instance_id, attempt: Number(job.lease_attempt),
      transport_generation: TRANSPORT_GENERATION, authority_epoch: EPOCH, payload_sha256: await sha256(payload_json),
      expires_at: String(job.lease_expires_at), op: String(job.op), payload_json,
    },
  };
}

export async function poll(request: Poll): Promise<Polled> {
  const { worker_id: worker, instance_id: instance = "", writer } = request;
  if (!worker || writer !== WRITER && writer !== "host_bridge") return { outcome: "invalid" };
  if (writer !== WRITER) return { outcome: "not_writer" };
  // L2: the statement that takes a job also tests that the worker is free.
  const [, held, taken] = await sqlite.batch([
    SWEEP,
    { sql: HELD, args: { worker } },
    { sql: `${TAKE} AND (${HELD}) = 0 ${TAKEN}`, args: { worker, instance } },
  ], "write");
  return answer(request, Number(held.rows[0].held), taken.rows[0]);
}

function wellFormed(state: string, body: string): boolean {
  try {
    const value = JSON.parse(body);
    return state === "COMPLETE" || state === "FAILED" && Boolean(value.code);
  } catch {
    return false;
  }
}

// L3 and L4.
export async function result({ lease, state, body }: { lease: Lease; state: string; body: string }) {
  if (!wellFormed(state, body)) return { outcome: "invalid" };
  if (lease.authority_epoch !== EPOCH || lease.transport_generation !== TRANSPORT_GENERATION) return { outcome: "refused" };
  if (lease.payload_sha256 !== await sha256(lease.payload_json)) return { outcome: "refused" };
  const { rowsAffected } = await sqlite.execute({
    sql: `UPDATE brain_bridge_jobs SET state = :state, ${state === "COMPLETE" ? "result_json" : "error_json"} = :body, updated_at = datetime('now')
      WHERE id = :job_id AND state = 'LEASED' AND ${ACTIVE} AND lease_owner = :worker_id
      AND lease_instance = :instance_id AND lease_attempt = :attempt AND payload_json = :payload_json`,
    args: {
      state, body, job_id: lease.job_id, worker_id: lease.worker_id,
      instance_id: lease.instance_id ?? "", attempt: lease.attempt, payload_json: lease.payload_json,
    },
  });
  return { outcome: rowsAffected === 1 ? "ok" : "refused" };
}

// How bridgecheck calls this val. For one of your own, `bridgecheck adapter` prints a file to fill in.
export const adapter = { setup: () => sqlite.batch(SCHEMA, "write"), poll, result };
