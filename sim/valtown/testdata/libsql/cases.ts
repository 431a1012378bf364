// Uses a SQLite client in many ways, and writes down all that a program could see of each outcome.
// The same code runs as a val, and under plain Deno with the real @libsql/client.
import type { Client as Ours, InArgs, InValue } from "../../runtime/libsql/client.ts";

export type Client = Pick<Ours, keyof Ours>;
export type Clients = { scoped: Client; account: Pick<Client, "execute" | "batch">; LibsqlError: new (...args: never[]) => Error };
type Case = () => unknown;

const VALUES = [
  null, undefined, true, false, 0, 1, -7, 1.5, 2 ** 53, 1e21, 5e-324, NaN, Infinity, 3n, 2n ** 60n, 2n ** 63n, -(2n ** 63n), "", "é😀", "12",
  new Date(1798804800123), new Uint8Array([0, 255]), new Uint8Array([1, 2, 3]).subarray(1), new Uint8Array([7]).buffer, { a: 1 }, [1, 2], () => 1,
] as InValue[];

const STATEMENTS: [string, InArgs?][] = [
  ["SELECT * FROM t"],
  ["SELECT * FROM t WHERE 0"],
  [`SELECT 1 AS a, 2 AS a, 3 AS length, 4 AS "1", 5 AS toString, 6 AS __proto__, 7`],
  ["SELECT x'00ff', 1.0, 9007199254740991, NULL"],
  ["SELECT 9007199254740992"],
  ["SELECT :a, @b, $c, :a", { a: 1, "@b": 2, c: 3 }],
  ["SELECT ?2, ?1, ?", [1, 2, 3]],
  ["SELECT ':no ?' /* ; @no */, ? AS [;?] -- $no\n;", [1]],
  ["SELECT 7 / ?, datetime(0, '+' || ? || ' days')", [2, 3]],
  ["INSERT INTO t (name) VALUES (?)", [5]],
  ["INSERT INTO t (name) VALUES ('b'), ('c') RETURNING *"],
  ["WITH n (name) AS (SELECT 'd') INSERT INTO t (name) SELECT name FROM n"],
  ["REPLACE INTO t (id, name) VALUES (0, 'zero')"],
  ["UPDATE t SET size = 2 WHERE id > 2"],
  ["DELETE FROM t WHERE name = 'd'"],
  ["CREATE TRIGGER guard BEFORE DELETE ON t BEGIN SELECT CASE WHEN 1 THEN RAISE(ABORT, 'kept') END; END;"],
  ["DELETE FROM t"],
  ["INSERT INTO t (name) VALUES ('a')"],
  ["INSERT INTO t (name) VALUES (NULL)"],
  ["INSERT INTO t (name, parent) VALUES ('e', 99)"],
  ["INSERT INTO t (id, name) VALUES ('text', 'f')"],
  ["SELECT * FROM missing"],
  ["SELECT json('{')"],
  ["PRAGMA table_info(t)"],
  ["PRAGMA integrity_check"],
  ["COMMIT"],
  ["SELECT name, typeof(name) FROM t"],
];

function common(db: Clients["account"]): Case[] {
  const insert = (name: string) => ({ sql: "INSERT INTO t (name) VALUES (?)", args: [name] });
  return [
    () => db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, size REAL, parent REFERENCES t)"),
    () => db.execute(insert("a")),
    ...VALUES.map((value) => () => db.execute({ sql: "SELECT typeof(?1), ?1", args: [value] })),
    ...STATEMENTS.map(([sql, args = []]) => () => db.execute({ sql, args })),
    () => db.batch([]),
    () => db.batch([insert("g"), "SELECT count(*) FROM t"], "write"),
    () => db.batch([insert("h"), insert("a"), insert("i")]),
    () => db.batch([insert("j"), "SAVEPOINT s", insert("k"), "ROLLBACK TO s", "RELEASE s"]),
    () => db.batch(["SELECT name FROM t"], "read"),
    () => db.batch(["SELECT 1"], "exclusive" as "read"),
  ];
}

function wholeClient(db: Client): Case[] {
  return [
    () => db.execute("SELECT ?", [1]),
    () => db.batch([["SELECT ?", [1]], ["SELECT 2"]]),
    () => db.migrate(["CREATE TABLE u (a UNIQUE)"]),
    () => db.executeMultiple("INSERT INTO u VALUES (';'); BEGIN; INSERT INTO u VALUES (2); COMMIT; BEGIN; INSERT INTO u VALUES (3);"),
    () => db.executeMultiple("INSERT INTO u VALUES (4); INSERT INTO u VALUES (4); INSERT INTO u VALUES (5)"),
    () => db.execute("BEGIN"),
    () => db.execute("SELECT * FROM u"),
    () => db.sync(),
    () => [db.protocol, db.closed, db.close(), db.closed],
    () => db.execute("SELECT 1"),
    () => db.reconnect().then(() => db.execute("SELECT 1")),
  ];
}

// The bundle also holds the runtime's class of this name, so the bundler must rename one of the two.
class ResultSet {}

const environment: Case[] = [
  () => ResultSet.name,
  () => [import.meta.main, import.meta.url.split("/").slice(-2), import.meta.resolve("../a.ts").split("/").at(-1)],
  () => (function (this: unknown) { return this; })(),
];

/** Returns one line for each case. */
export async function observe({ scoped, account, LibsqlError }: Clients): Promise<string[]> {
  const lines = [];
  for (const run of [...common(scoped), ...wholeClient(scoped), ...common(account), ...environment]) {
    try {
      const value = await run();
      const plain = (result: object) => result && typeof result === "object" && "rows" in result ? { ...result } : result;
      lines.push(Deno.inspect([[value].flat().map((result) => plain(result as object)), JSON.stringify(value)], { showHidden: true, depth: 9, breakLength: Infinity, compact: true }));
    } catch (thrown) {
      const error = thrown as Error & { code?: string; statementIndex?: number };
      lines.push(JSON.stringify([error.name, error instanceof LibsqlError, error.code, error.statementIndex, error.message]));
    }
  }
  return lines.map((line) => line.replace(/\n\s*/g, " "));
}
