// Stands for the package @libsql/client, so that `error instanceof LibsqlError` holds for what std/sqlite throws.
export { LibsqlBatchError, LibsqlError } from "./errors.ts";

export function createClient(): never {
  throw new Error("a val has no network or files here, so createClient cannot connect; import std/sqlite instead");
}
