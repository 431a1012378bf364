// What libSQL's server adds to SQLite: which statements it takes, how it binds arguments, and how it names errors.
// The rules are those of query_analysis.rs, query.rs and hrana/stmt.rs in libsql-server.
import type { Answer, Database, Refusal, Request, Response, Result, Server, Statement } from "../wire.ts";
import { parse, type Parsed } from "./statement.ts";

const PRAGMAS = `table_list index_list table_info table_xinfo index_info index_xinfo pragma_list compile_options database_list function_list
  module_list encoding defer_foreign_keys foreign_keys foreign_key_list foreign_key_check collation_list data_version freelist_count
  integrity_check legacy_file_format page_count quick_check stats user_version`.toUpperCase().split(/\s+/);
/** These can be read, and not set. */
const SETTINGS = `schema_version analysis_limit application_id auto_vacuum automatic_index busy_timeout cache_size cache_spill cell_size_check
  checkpoint_fullfsync fullfsync hard_heap_limit journal_mode journal_size_limit legacy_alter_table locking_mode max_page_count mmap_size
  page_size query_only read_uncommitted recursive_triggers reverse_unordered_selects secure_delete soft_heap_limit synchronous temp_store
  threads trusted_schema wal_autocheckpoint`.toUpperCase().split(/\s+/);

function isSupported({ verb, words }: Parsed): boolean {
  if (verb === "PRAGMA") {
    const [name, ...value] = words.slice(words[2] === "." ? 3 : 1);
    return PRAGMAS.includes(name) || SETTINGS.includes(name) && value.length === 0;
  }
  return verb === "CREATE" ? !["TEMP", "TEMPORARY"].includes(words[1]) : !["VACUUM", "ANALYZE"].includes(verb);
}

function parseError(reason: string): Refusal {
  return { code: "SQL_PARSE_ERROR", message: `SQL string could not be parsed: ${reason}` };
}

function refuseText(sql: string): Refusal | undefined {
  const [first, second] = parse(sql);
  if (!first) return { code: "SQL_NO_STATEMENT", message: "SQL string does not contain any statement" };
  if (!isSupported(first)) return parseError(`unsupported statement: ${sql}`);
  if (second) return { code: "SQL_MANY_STATEMENTS", message: "SQL string contains more than one statement" };
}

/** Says why the arguments do not fit. Unlike SQLite, the server also refuses a name that the statement does not use. */
function misfit({ parameters }: Parsed, args: Statement["args"] = []): string | undefined {
  const count = Object.keys(args).length;
  if (count > parameters.length) return `too many parameters, expected ${parameters.length} found ${count}`;
  for (const [i, name] of parameters.entries()) {
    const positional = name === undefined || name[0] === "?";
    const found = Array.isArray(args) ? positional && i < count : !positional && (Object.hasOwn(args, name) || Object.hasOwn(args, name.slice(1)));
    if (!found) return `value for parameter ${name ?? i + 1} not found`;
  }
}

/** Names an error of the harness, which is either SQLite's own, as "CODE: message", or an injected fault. */
function translate({ error = "", statement, offset }: Response): Refusal {
  const [, code, message] = error.match(/^(SQLITE_\w+): ([^]*)/) ?? [];
  if (!code) return { code: "SERVER_ERROR", message: error };
  if (code !== "SQLITE_ERROR") return { code, message: `SQLite error: ${message}`, statement };
  if (/: syntax error$|^incomplete input$|^unrecognized token:/.test(message)) return parseError(message);
  if (offset !== undefined) return { code: "SQL_INPUT_ERROR", message: `SQL input error: ${message} (at offset ${offset})`, statement };
  return { code: "SQLITE_UNKNOWN", message: `SQLite error: ${message}`, statement };
}

const begins = ({ verb }: Parsed) => verb === "BEGIN";
const commits = ({ verb }: Parsed) => verb === "COMMIT" || verb === "END";

/** Each request has a connection of its own, so a BEGIN by itself succeeds, and its transaction is gone by the next request. */
function controlTransaction(parsed: Parsed): Answer | undefined {
  if (begins(parsed)) return [{ columns: [], types: [], rows: [], rows_affected: 0 }];
  const action = commits(parsed) ? "commit" : parsed.verb === "ROLLBACK" && !parsed.words.includes("TO") ? "rollback" : undefined;
  return action && translate({ error: `SQLITE_ERROR: cannot ${action} - no transaction is active` });
}

/** The server gives a count only for a statement that changes rows, and a rowid only for an insert. */
function trim(result: Result, { verb }: Parsed): Result {
  const inserts = verb === "INSERT" || verb === "REPLACE";
  if (!inserts) result.last_rowid = undefined;
  if (!inserts && verb !== "UPDATE" && verb !== "DELETE") result.rows_affected = 0;
  return result;
}

/** Returns the server, given the way to the harness. A request with a mode is a batch, and any other is one statement. */
export function serve(send: (request: Request) => Promise<Response>): Server {
  async function execute(request: Request): Promise<Answer> {
    const { batch, mode } = request, located = (refusal: Refusal) => mode ? refusal : { ...refusal, statement: undefined };
    const refusal = batch.map(({ sql }) => refuseText(sql)).find(Boolean);
    if (refusal) return refusal;
    const parsed = batch.map(({ sql }) => parse(sql)[0]);
    for (const [statement, { args }] of batch.entries()) {
      const reason = misfit(parsed[statement], args);
      if (reason) return located({ code: "ARGS_INVALID", message: `Arguments do not match SQL parameters: ${reason}`, statement });
    }
    const answer = mode ? undefined : controlTransaction(parsed[0]);
    if (answer) return answer;
    const response = await send(request);
    return response.results?.map((result, i) => trim(result, parsed[i])) ?? located(translate(response));
  }

  /** Each statement commits by itself, but for those between BEGIN and COMMIT. A transaction that is left open is rolled back. */
  async function executeScript(database: Database, script: string): Promise<Answer> {
    const statements = parse(script), refusal = statements.map(({ sql }) => refuseText(sql)).find(Boolean);
    if (refusal) return refusal;
    let open: Statement[] | undefined;
    for (const parsed of statements) {
      const { sql } = parsed;
      if (!open && begins(parsed)) {
        open = [];
      } else if (open && parsed.words.join(" ").match(/^ROLLBACK( TRANSACTION)?$/)) {
        open = undefined;
      } else if (open && !commits(parsed)) {
        open.push({ sql });
      } else {
        const answer = await execute(open ? { database, batch: open, mode: "deferred" } : { database, batch: [{ sql }] });
        if (!Array.isArray(answer)) return { ...answer, statement: undefined };
        open = undefined;
      }
    }
    return [];
  }

  return { execute, executeScript };
}
