import { sql, type Statement, transact } from "./db.ts";
import { type Fields, integer, oneOf, Refusal } from "./input.ts";

export type Writer = "val_native" | "host_bridge";
export type Authority = { epoch: number; writer: Writer };

export const AUTHORITY = sql`SELECT epoch, writer FROM brain_control_plane_authority_v1`;

/** Checks the epoch too, so that a stalled copy stays fenced after authority has gone away and come back. */
export const nativeWriterAt = (epoch: number): Statement =>
  sql`EXISTS (${AUTHORITY} WHERE writer = 'val_native' AND epoch = ${epoch})`;

/** The log decides who gets an epoch, and still gives a repeated request its answer after further changes. */
export async function changeWriter(body: Fields): Promise<Authority> {
  const writer = oneOf<Writer>(body.writer, "writer", ["val_native", "host_bridge"]);
  const expected = integer(body.expected_epoch, "expected_epoch");
  const acceptedLag = integer(body.accept_lag_generations ?? 0, "accept_lag_generations");
  const logged = sql`SELECT epoch, writer FROM brain_authority_changes WHERE epoch = ${expected + 1}`;
  const [, , [change], [current]] = await transact<[never[], never[], Authority[], Authority[]]>([
    sql`INSERT OR IGNORE INTO brain_authority_changes
      SELECT epoch + 1, ${writer}, behind, datetime('now') FROM brain_control_plane_authority_v1,
        (SELECT generation - (SELECT coalesce(max(generation), 0) FROM brain_replicas) AS behind FROM brain_head)
      WHERE epoch = ${expected} AND behind <= ${acceptedLag}`,
    sql`UPDATE brain_control_plane_authority_v1 SET (epoch, writer) = (${logged})
      WHERE epoch = ${expected} AND EXISTS (${logged})`,
    logged,
    AUTHORITY,
  ]);
  if (change?.writer === writer) return change;
  if (current.epoch !== expected) throw new Refusal("STALE_AUTHORITY_EPOCH", `the epoch is ${current.epoch}`, 409);
  throw new Refusal("DURABILITY_LAG", `replicas lag by more than ${acceptedLag} generations`, 409);
}
