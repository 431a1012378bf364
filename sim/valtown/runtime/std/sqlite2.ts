// std/sqlite2 is a libSQL client of the account's database.
import { Client } from "../libsql/client.ts";
export type { InArgs, InStatement, InValue, ResultSet, Value } from "../libsql/client.ts";

export const sqlite = new Client("global");
export default sqlite;
