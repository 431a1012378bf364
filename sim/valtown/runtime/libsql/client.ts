// Behaves as @libsql/client does over HTTP. It is bundled with the val, and each call becomes a request to the host.
import type * as wire from "../wire.ts";
import { LibsqlBatchError, LibsqlError } from "./errors.ts";

// The parameter of the function into which the val is bundled.
declare const __host: wire.Host;

export type Value = null | number | string | ArrayBuffer;
export type InValue = Value | boolean | bigint | Uint8Array | Date;
export type InArgs = InValue[] | Record<string, InValue>;
export type InStatement = string | { sql: string; args?: InArgs } | [string, InArgs?];
export type Row = Record<string, Value> & { length: number };
export type Mode = "write" | "read" | "deferred";

const base64 = (data: ArrayBuffer | Uint8Array) => btoa(Array.from(new Uint8Array(data), (byte) => String.fromCharCode(byte)).join(""));

function encode(value: InValue | undefined): wire.Argument {
  if (value === null) return null;
  if (value instanceof Date) return encode(value.valueOf());
  if (value instanceof ArrayBuffer || value instanceof Uint8Array) return { blob: base64(value) };
  switch (typeof value) {
    case "string":
      return value;
    case "number":
      if (!Number.isFinite(value)) throw new RangeError("Only finite numbers (not Infinity or NaN) can be passed as arguments");
      // Every number binds as REAL, so a TEXT column stores 1 as "1.0".
      return { real: value };
    case "boolean":
      return Number(value);
    case "bigint":
      if (BigInt.asIntN(64, value) !== value) throw new RangeError("This bigint value is too large to be represented as a 64-bit integer and passed as argument");
      return { integer: String(value) };
    case "object":
      return String(value);
  }
  throw new TypeError("Unsupported type of value");
}

function decode(value: wire.Value): Value {
  if (value === null || typeof value !== "object") return value;
  if ("blob" in value) return Uint8Array.from(atob(value.blob), (char) => char.charCodeAt(0)).buffer;
  throw new RangeError("Received integer which is too large to be safely represented as a JavaScript number");
}

function toWire(statement: InStatement): wire.Statement {
  const [sql, args] = typeof statement === "string" ? [statement] : Array.isArray(statement) ? statement : [statement.sql, statement.args];
  if (!args || Array.isArray(args)) return { sql, args: args ? Array.from(args, encode) : undefined };
  return { sql, args: Object.fromEntries(Object.entries(args).map(([name, value]) => [name, encode(value)])) };
}

/** A row can be read by index and by name, and lists only its names. Of two columns with one name, the first has it. */
export function toRow(columns: string[], values: Value[]): Row {
  const row = Object.defineProperty({}, "length", { value: values.length });
  values.forEach((value, i) => {
    Object.defineProperty(row, i, { value });
    if (!Object.hasOwn(row, columns[i])) Object.defineProperty(row, columns[i], { value, enumerable: true, configurable: true, writable: true });
  });
  return row as Row;
}

type MakeRow = typeof toRow;

export class ResultSet {
  columns: string[];
  columnTypes: string[];
  rows: Row[];
  rowsAffected: number;
  lastInsertRowid: bigint | undefined;

  constructor(result: wire.Result, makeRow: MakeRow) {
    this.columns = result.columns;
    this.columnTypes = result.types;
    this.rows = result.rows.map((values) => makeRow(result.columns, values.map(decode)));
    this.rowsAffected = result.rows_affected;
    this.lastInsertRowid = result.last_rowid === undefined ? undefined : BigInt(result.last_rowid);
  }

  toJSON() {
    const rows = this.rows.map((row) => Array.from<Value, Value>(row, (value) => value instanceof ArrayBuffer ? base64(value) : value));
    return { ...this as Omit<ResultSet, "toJSON">, rows, lastInsertRowid: this.lastInsertRowid?.toString() ?? null };
  }
}

export class Client {
  protocol = "http";
  #database: wire.Database;
  #makeRow: MakeRow;
  #closed = false;

  constructor(database: wire.Database, makeRow = toRow) {
    this.#makeRow = makeRow;
    this.#database = database;
  }

  async execute(statement: InStatement, args?: InArgs): Promise<ResultSet> {
    const batch = [toWire(typeof statement === "string" ? [statement, args] : statement)];
    return (await this.#send(() => __host.server.execute({ database: this.#database, batch })))[0];
  }

  async batch(statements: InStatement[], mode: Mode = "deferred"): Promise<ResultSet[]> {
    const batch = statements.map(toWire);
    if (!["write", "read", "deferred"].includes(mode)) {
      throw new RangeError('Unknown transaction mode, supported values are "write", "read" and "deferred"');
    }
    return await this.#send(() => __host.server.execute({ database: this.#database, batch, mode }));
  }

  migrate(statements: InStatement[]): Promise<ResultSet[]> {
    return this.batch(statements);
  }

  async executeMultiple(script: string): Promise<void> {
    await this.#send(() => __host.server.executeScript(this.#database, script));
  }

  transaction(): Promise<never> {
    return __host.unsupported("sqlite.transaction() is not simulated; put the statements in one sqlite.batch(), which is atomic");
  }

  sync(): never {
    throw new LibsqlError("sync not supported in http mode", "SYNC_NOT_SUPPORTED");
  }

  close() {
    this.#closed = true;
  }

  reconnect(): Promise<void> {
    this.#closed = false;
    return Promise.resolve();
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** The error is made here, after the wait, so that its stack leads to the val's own call. */
  async #send(request: () => Promise<wire.Answer>): Promise<ResultSet[]> {
    if (this.#closed) throw new LibsqlError("Client is closed: ClientError: Client was manually closed", "UNKNOWN");
    const answer = await request();
    if (Array.isArray(answer)) return answer.map((result) => new ResultSet(result, this.#makeRow));
    const { code, message, statement } = answer, error = new LibsqlError(message, code);
    throw statement === undefined ? error : new LibsqlBatchError(error.message, statement, code);
  }
}
