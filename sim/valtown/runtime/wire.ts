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
/** Each part means what that member of Adapter does. The operation own is offered by listing names in own, and not in operations. */
export type Offers = {
  operations: string[];
  own: string[];
  workers?: number;
  alive_seconds?: number;
  commands: Record<string, string[]>;
  views?: Record<string, string>;
};
/** The further operations answer "ok", with health or fabric if that was asked for. A beat, set-writer or own may answer "refused". */
export type Reply = { outcome: string; job_id?: string; lease?: Lease; offers?: Offers; health?: Health; fabric?: Fabric };

/** An operation has only its own fields: worker_id for tick, beat for beat, authority for set-writer, and name for own. */
export type Call = { process: number; now: number; op?: string; beat: Beat; authority: Authority; name: string } & Response & Poll & Report;
export type Message = Request | Reply | { sleep: number } | { uncaught: string } | { error: string } | { fatal: string };

type Later<T> = T | Promise<T>;

/** What a val's adapter may offer. It needs either tick, or poll and result. */
export interface Adapter {
  setup?(): unknown;
  /**
   * How many worker IDs really tick at once: 1 for a fixed ID, and 3, the most that are used, if each call makes one up. Ticks of
   * one ID overlap too.
   */
  workers?: number;
  /** Sweeps, leases, executes and finishes a job, or several. What it returns is ignored, since the harness reads the tables. */
  tick?(poll: { worker_id: string }): unknown;
  /** Does all that comes before the Brain, dispatch included, and then stops. docs/reference/targets.md has the outcomes. */
  poll?(poll: Poll): Later<Reply>;
  /** The lease's worker_id is sometimes the wrong worker, on purpose. */
  result?(report: Report): Later<Reply>;
  /** Without tick, a command that is left out is sent with the flags of docs/protocol.md, if poll hands such a job out. */
  commands?: Record<string, string | string[]>;
  /** Each may read either database. A workstream with no row is at generation 0, and the writer starts as val_native. */
  views?: Record<string, string>;
  /**
   * Starts, refreshes or ends an instance, by its state RUNNING or ENDED, and says whether that was accepted. The instance may
   * have ended, or never started.
   */
  beat?(beat: Beat): Later<boolean>;
  /** Counts the live instances, and the agents that the Brain has recently seen. */
  fabric?(): Later<Fabric>;
  /** Says whether the current writer's executor is alive. If a request fails, it may throw, or say no. */
  health?(): Later<Health>;
  /** For how long after its last tick the val may call itself alive. The default is an hour. */
  aliveSeconds?: number;
  /** Gets the new writer and the present epoch. It must raise the epoch, however far the replicas lag. */
  setWriter?(authority: Authority): unknown;
  /**
   * These may add jobs and sweep. They may not execute jobs, add ones that change the Brain, change the writer, or throw with no
   * fault injected.
   */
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
