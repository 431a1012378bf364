// std/sqlite and std/sqlite/global.ts reach the account's database through Val Town's API. Their rows are arrays.
import { connect } from "./api.ts";
export type { InArgs, InStatement, InValue, ResultSet, Value } from "../libsql/client.ts";

export const sqlite = connect((_columns, values) => values);
export default sqlite;
