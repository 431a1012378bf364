// stevekrouse/sqlite is a fork of the account-wide std/sqlite, whose rows have names.
import { toRow } from "../libsql/client.ts";
import { connect } from "./api.ts";
export type { InArgs, InStatement, InValue, ResultSet, Value } from "../libsql/client.ts";

export const sqlite = connect(toRow);
