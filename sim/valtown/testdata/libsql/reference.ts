// Prints what the cases see of the real @libsql/client, whose node_modules is the argument.
//
// The client's HTTP requests go to a function here, which runs them on the real libSQL engine. libSQL's server is not on npm,
// so this function also stands for it: it gives each request a new connection, and names errors and counts as the server's source does.
import { createRequire } from "node:module";
import { type Client, type Clients, observe } from "./cases.ts";

const require = createRequire(`${Deno.args[0]}/`);
const { createClient, LibsqlError } = require("@libsql/client/web"), Database = require("libsql");

type Value = { type: string; value?: string | number; base64?: string };
type Statement = { sql?: string; sql_id?: number; args?: Value[]; named_args?: { name: string; value: Value }[] };
type Condition = { type: string; step: number; cond: Condition };
type Request = { type: string; sql: string; sql_id: number; stmt: Statement; batch: { steps: { stmt: Statement; condition?: Condition }[] } };

function fromHrana({ type, value, base64 }: Value) {
  return type === "integer" ? BigInt(value!) : type === "blob" ? require("node:buffer").Buffer.from(base64, "base64") : value ?? null;
}

function toHrana(value: null | bigint | number | string | Uint8Array): Value {
  if (value === null) return { type: "null" };
  if (typeof value === "object") return { type: "blob", base64: btoa(String.fromCharCode(...new Uint8Array(value))) };
  return typeof value === "bigint" ? { type: "integer", value: String(value) } : { type: typeof value === "number" ? "float" : "text", value };
}

function refusal(thrown: unknown) {
  const { code, message } = thrown as { code: string; message: string };
  return { code: code === "SQLITE_ERROR" ? "SQLITE_UNKNOWN" : code.split("_", 2).join("_"), message: `SQLite error: ${message}` };
}

function pipeline(file: string, requests: Request[]) {
  const db = new Database(file), texts = new Map<number | undefined, string>();
  function execute({ sql: text, sql_id, args = [], named_args = [] }: Statement) {
    const sql = text ?? texts.get(sql_id)!, statement = db.prepare(sql).safeIntegers(true), columns: { name: string; type?: string }[] = statement.columns();
    const values = named_args.length ? Object.fromEntries(named_args.map(({ name, value }) => [name.replace(/^[:@$]/, ""), fromHrana(value)])) : args.map(fromHrana);
    const rows: Parameters<typeof toHrana>[0][][] = columns.length ? statement.raw(true).all(values) : (statement.run(values), []);
    const [changes, rowid] = db.prepare("SELECT changes(), last_insert_rowid()").raw(true).get(), verb = sql.match(/^(?:WITH .*\) )?(INSERT|REPLACE|UPDATE|DELETE)/)?.[1];
    return {
      cols: columns.map(({ name, type }) => ({ name, decltype: type })),
      rows: rows.map((row) => row.map(toHrana)),
      affected_row_count: verb ? changes : 0,
      last_insert_rowid: verb === "INSERT" || verb === "REPLACE" ? String(rowid) : null,
    };
  }
  function batch({ steps }: Request["batch"]) {
    const step_results: unknown[] = steps.map(() => null), step_errors = [...step_results];
    const holds = (condition: Condition): boolean => condition.type === "not" ? !holds(condition.cond) : step_results[condition.step] !== null;
    for (const [i, { stmt, condition }] of steps.entries()) {
      try {
        if (!condition || holds(condition)) step_results[i] = execute(stmt);
      } catch (error) {
        step_errors[i] = refusal(error);
      }
    }
    return { step_results, step_errors };
  }
  const results = requests.map((request) => {
    const { type } = request;
    try {
      if (type === "store_sql") texts.set(request.sql_id, request.sql);
      if (type === "sequence") db.exec(request.sql);
      return { type: "ok", response: { type, result: type === "execute" ? execute(request.stmt) : type === "batch" ? batch(request.batch) : undefined } };
    } catch (error) {
      return { type: "error", error: refusal(error) };
    }
  });
  if (db.inTransaction) db.exec("ROLLBACK");
  db.close();
  return Response.json({ results });
}

function connect(file: string): Client {
  return createClient({ url: "http://database.invalid", fetch: async (request: Body) => pipeline(file, (await request.json()).requests) });
}

/** Val Town's API, and the account-wide std/sqlite that calls it, pass JSON both ways. */
function throughJSON(client: Client): Clients["account"] {
  const call = (method: "execute" | "batch") => async (...args: unknown[]) => {
    const body = JSON.stringify(args);
    try {
      return JSON.parse(JSON.stringify(await Reflect.apply(client[method], client, JSON.parse(body))));
    } catch (thrown) {
      const { code, message } = thrown as { code?: string; message: string };
      throw code ? new LibsqlError(message.replace(`${code}: `, ""), code) : new Error(message);
    }
  };
  return { execute: call("execute"), batch: call("batch") };
}

console.log(JSON.stringify(await observe({ scoped: connect("val.db"), account: throughJSON(connect("account.db")), LibsqlError })));
