// The messages of docs/targets.md, and what the driver gives a loaded val.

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
export type Reply = { outcome: string; job_id?: string; lease?: Lease };

export type Call = { process: number; now: number; op?: string } & Response & Poll & Report;
export type Message = Request | Reply | { sleep: number } | { uncaught: string } | { error: string } | { fatal: string };

export interface Adapter {
  setup?(): unknown;
  poll(poll: Poll): Reply | Promise<Reply>;
  result(report: Report): Reply | Promise<Reply>;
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
