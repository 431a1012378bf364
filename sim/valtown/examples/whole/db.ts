// Any request may fail, commit without answering, or arrive twice, so every write in this val is harmless to
// repeat. Time is always the database's, because it is the only clock that all copies share.
import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";

export type Value = string | number | null;
export type Statement = { sql: string; args: Value[] };

/** Binds interpolated values as arguments and splices in interpolated statements. */
export function sql(text: TemplateStringsArray, ...parts: (Value | Statement)[]): Statement {
  const pieces = parts.map((part) => typeof part === "object" && part ? part : { sql: "?", args: [part] });
  return {
    sql: text.map((chunk, i) => chunk + (pieces[i]?.sql ?? "")).join(""),
    args: pieces.flatMap((piece) => piece.args),
  };
}

/** Rolls its batch back unless the condition holds; this stands in for an interactive transaction. */
export const guard = (condition: Statement): Statement =>
  sql`INSERT INTO brain_guard (ok) SELECT 0 WHERE (${condition}) IS NOT TRUE`;

/** Jitter keeps copies that collided once from colliding again. */
export const backOff = (attempt: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, Math.random() * 50 * attempt));

async function withRetries<T>(request: () => Promise<T>): Promise<T> {
  for (let attempt = 1;; attempt++) {
    try {
      return await request();
    } catch (error) {
      if (attempt === 3) throw error;
      await backOff(attempt);
    }
  }
}

export async function query<Row>(statement: Statement): Promise<Row[]> {
  return (await withRetries(() => sqlite.execute(statement))).rows as unknown as Row[];
}

/** Runs one transaction, so its reads agree with each other, and returns the rows of each statement. */
export async function transact<Rows extends unknown[][]>(statements: Statement[]): Promise<Rows> {
  const results = await withRetries(() => sqlite.batch(statements));
  return results.map((result) => result.rows) as unknown as Rows;
}

/** For guarded batches: after a failed guard the caller must decide afresh, not send the same batch again. */
export async function transactOnce(statements: Statement[]): Promise<void> {
  await sqlite.batch(statements);
}
