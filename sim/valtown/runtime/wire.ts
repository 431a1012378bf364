// The messages of docs/reference/targets.md, and what the driver gives a loaded val.

export type Value = null | number | string | { blob: string } | { integer: string };
export type Argument = Value | { real: number };
export type Statement = { sql: string; args?: Argument[] | Record<string, Argument> };
export type Database = "main" | "global";
export type Request = { database: Database; batch: Statement[]; mode?: string };
export type Result = { columns: string[]; types: string[]; rows: Value[][]; rows_affected: number; last_rowid?: number };
export type Response = { results?: Result[]; error?: string; statement?: number; offset?: number };

export type Lease = { job_id: string; worker_id?: string };
export type Poll = { worker_id: string; writer: string; instance_id?: string };
export type Report = { lease: Lease; state: string; body: string };
export type Beat = Record<"instance_id" | "provider_id" | "brain_agent_id" | "workstream" | "capabilities_json" | "state" | "metadata_json", string>;
export type Authority = { writer: string; epoch: number };
export type Durability = {
  state: string;
  canonical_generation?: number;
  max_verified_replica_generation?: number | null;
  verified_replica_count?: number;
  lag_generations?: number | null;
};
export type Health = { alive: boolean; durability?: Durability };
export type Fabric = { live: number; recent?: number };
export type Offers = {
  operations: string[];
  own: string[];
  workers?: number;
  alive_seconds?: number;
  commands: Record<string, string[]>;
  views?: Record<string, string>;
};
export type Reply = { outcome: string; job_id?: string; lease?: Lease; offers?: Offers; health?: Health; fabric?: Fabric };

export type Call = { process: number; now: number; op?: string; beat: Beat; authority: Authority; name: string } & Response & Poll & Report;
export type Message = Request | Reply | { sleep: number } | { uncaught: string } | { error: string } | { fatal: string };

type Later<T> = T | Promise<T>;

/** What a val's adapter may offer. It needs either tick, or poll and result. */
export interface Adapter {
  setup?(): unknown;
  workers?: number;
  tick?(poll: { worker_id: string }): unknown;
  poll?(poll: Poll): Later<Reply>;
  result?(report: Report): Later<Reply>;
  commands?: Record<string, string | string[]>;
  views?: Record<string, string>;
  beat?(beat: Beat): Later<boolean>;
  fabric?(): Later<Fabric>;
  health?(): Later<Health>;
  aliveSeconds?: number;
  setWriter?(authority: Authority): unknown;
  own?: Record<string, () => unknown>;
}

/** An error of libSQL's server. In a batch, it has the index of the statement that failed. */
export type Refusal = { code: string; message: string; statement?: number };
export type Answer = Result[] | Refusal;

export interface Server {
  execute(request: Request): Promise<Answer>;
  executeScript(database: Database, script: string): Promise<Answer>;
}

export interface Host {
  server: Server;
  /** Stops the check, because the val needs something that is not simulated. */
  unsupported(why: string): Promise<never>;
  builtin(name: string): unknown;
  meta(url: string): ImportMeta;
  exports?: { adapter?: Adapter };
}
