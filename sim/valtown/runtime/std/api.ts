// Val Town's HTTP API takes statements as JSON, gives them to a libSQL client of its own, and returns the results as JSON.
import { Client, type InArgs, type InStatement, type Mode, type ResultSet, type Row as NamedRow, type Value } from "../libsql/client.ts";
import { LibsqlError } from "../libsql/errors.ts";

/** So a Date becomes ISO text, undefined and NaN in a list become null, and a bigint throws. */
const asJSON = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** Only the code and the message of an error come through. */
function rethrow(error: Error): never {
  throw error instanceof LibsqlError ? new LibsqlError(error.message.slice(`${error.code}: `.length), error.code) : new Error(error.message);
}

export function connect<Row>(toRow: (columns: string[], values: Value[]) => Row) {
  // Naming the columns of a row is slow, and JSON would drop the names.
  const client = new Client("global", (_columns, values) => values as unknown as NamedRow);
  function receive(result: ResultSet) {
    const json = result.toJSON();
    return { ...json, rows: json.rows.map((values) => toRow(json.columns, values)) };
  }
  return {
    async execute(statement: InStatement, args?: InArgs) {
      return receive(await client.execute(asJSON(typeof statement === "string" ? { sql: statement, args } : statement)).catch(rethrow));
    },
    async batch(statements: InStatement[], mode?: Mode) {
      return (await client.batch(asJSON(statements), mode).catch(rethrow)).map(receive);
    },
  };
}
