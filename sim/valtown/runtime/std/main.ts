// std/sqlite/main.ts is a libSQL client of the val's own database.
import { Client } from "../libsql/client.ts";
export type { InArgs, InStatement, InValue, ResultSet, Value } from "../libsql/client.ts";

export const sqlite = new Client("main");
export default sqlite;
