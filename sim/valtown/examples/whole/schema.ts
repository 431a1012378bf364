import { sql, transact } from "./db.ts";

export const GENESIS_HASH = "0".repeat(64);

const SCHEMA = [
  sql`CREATE TABLE IF NOT EXISTS brain_guard (ok INTEGER CONSTRAINT guard_failed CHECK (ok = 1))`,
  // Clients may insert jobs with plain SQL, so the columns that the protocol does not name are all optional.
  sql`CREATE TABLE IF NOT EXISTS brain_bridge_jobs (id TEXT NOT NULL PRIMARY KEY, priority INTEGER NOT NULL,
    op TEXT NOT NULL, payload_json TEXT NOT NULL, state TEXT NOT NULL, lease_owner TEXT, lease_expires_at TEXT,
    result_json TEXT, error_json TEXT, created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
    lease_token TEXT, leased_at INTEGER)`,
  sql`CREATE INDEX IF NOT EXISTS brain_bridge_jobs_by_state ON brain_bridge_jobs (state)`,
  sql`CREATE TABLE IF NOT EXISTS brain_control_plane_authority_v1 (id INTEGER PRIMARY KEY CHECK (id = 1),
    epoch INTEGER NOT NULL, writer TEXT NOT NULL)`,
  sql`CREATE TABLE IF NOT EXISTS brain_authority_changes (epoch INTEGER PRIMARY KEY, writer TEXT NOT NULL,
    lag_generations INTEGER NOT NULL, changed_at TEXT NOT NULL)`,
  sql`CREATE TABLE IF NOT EXISTS brain_writer_heartbeats (writer TEXT PRIMARY KEY, seen_at INTEGER NOT NULL)`,
  sql`CREATE TABLE IF NOT EXISTS brain_replicas (id TEXT PRIMARY KEY, generation INTEGER NOT NULL)`,
  // The head is kept apart from the events so that a chain which lost its tail does not verify.
  sql`CREATE TABLE IF NOT EXISTS brain_head (id INTEGER PRIMARY KEY CHECK (id = 1), generation INTEGER NOT NULL,
    hash TEXT NOT NULL)`,
  sql`CREATE TABLE IF NOT EXISTS brain_events (generation INTEGER PRIMARY KEY, body TEXT NOT NULL,
    hash TEXT NOT NULL)`,
  sql`CREATE TABLE IF NOT EXISTS brain_records (kind TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (kind, id))`,
  sql`CREATE TABLE IF NOT EXISTS agent_fabric_execution_heartbeats (instance_id TEXT PRIMARY KEY,
    provider_id TEXT NOT NULL, brain_agent_id TEXT NOT NULL, workstream TEXT NOT NULL,
    capabilities_json TEXT NOT NULL, state TEXT NOT NULL, started_at TEXT NOT NULL, heartbeat_at TEXT NOT NULL,
    expires_at TEXT NOT NULL, metadata_json TEXT NOT NULL DEFAULT '{}')`,
  sql`INSERT OR IGNORE INTO brain_control_plane_authority_v1 VALUES (1, 2, 'val_native')`,
  sql`INSERT OR IGNORE INTO brain_head VALUES (1, 0, ${GENESIS_HASH})`,
];

let ready = false;

export async function ensureSchema(): Promise<void> {
  if (!ready) await transact(SCHEMA);
  ready = true;
}
