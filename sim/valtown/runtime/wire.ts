// The messages of docs/targets.md, and what the driver gives a loaded val.

export type Value = null | number | string | { blob: string } | { integer: string };
export type Statement = { sql: string; args?: Value[] | Record<string, Value> };
export type Request = { batch: Statement[]; mode?: string };
export type Result = { columns: string[]; types: string[]; rows: Value[][]; rows_affected: number; last_rowid: number };

export type Lease = { job_id: string; worker_id?: string };
export type Poll = { worker_id: string; writer: string; instance_id?: string };
export type Report = { lease: Lease; state: string; body: string };
export type Reply = { outcome: string; job_id?: string; lease?: Lease };

export type Call = { process: number; now: number; op?: string; results?: Result[]; error?: string } & Poll & Report;
export type Message = Request | Reply | { sleep: number } | { uncaught: string } | { error: string } | { fatal: string };

export interface Adapter {
  setup?(): unknown;
  poll(poll: Poll): Reply | Promise<Reply>;
  result(report: Report): Reply | Promise<Reply>;
}

export interface Host {
  request(request: Request): Promise<Result[]>;
  builtin(name: string): unknown;
  exports?: { adapter?: Adapter };
}
