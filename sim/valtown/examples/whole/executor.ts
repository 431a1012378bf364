import { decide } from "./brain.ts";
import { parsePayload } from "./commands.ts";
import { backOff, guard, query, sql, type Statement, transactOnce } from "./db.ts";
import { recordWriterHeartbeat } from "./health.ts";
import { Refusal } from "./input.ts";
import { append, loadBrain } from "./ledger.ts";
import { finish, type Job, type Lease, leaseNext, type NoLease, readJob, stillLeased } from "./queue.ts";

const MAX_ATTEMPTS = 8;

export type Run = { outcome: NoLease } | { outcome: "FINISHED" | "FENCED"; job: Job };

/** Leases, executes and finishes at most one job. */
export async function runOne(workerId: string): Promise<Run> {
  const lease = await leaseNext(workerId);
  // Only after a poll that worked, so that health never vouches for an executor that cannot use the queue.
  // A lost heartbeat is no reason to abandon a leased job.
  await recordWriterHeartbeat("val_native").catch(console.warn);
  if (typeof lease === "string") return { outcome: lease };
  await execute(lease);
  // The row is the only truth: a batch that threw may have committed, and a fenced one did nothing.
  const job = await readJob(lease.job.id);
  return { outcome: job.state === "LEASED" ? "FENCED" : "FINISHED", job };
}

async function execute(lease: Lease): Promise<void> {
  // Failing the job also fences any batch of ours that is still in flight, so this verdict cannot turn out false.
  let error = { code: "NOT_APPLIED", message: "contention or database errors; the command had no effect" };
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    try {
      const [held] = await query<{ leased_at: number }>(
        sql`SELECT leased_at FROM brain_bridge_jobs WHERE ${stillLeased(lease)}`,
      );
      if (held) await transactOnce(await plan(lease, held.leased_at));
      return;
    } catch (cause) {
      if (cause instanceof Refusal) {
        error = { code: cause.code, message: cause.message };
        break;
      }
      console.warn(`job ${lease.job.id}, attempt ${attempt}: ${cause}`);
      await backOff(attempt);
    }
  }
  await query(finish(lease, { error }));
}

/** The Brain's change and the job's result share one batch, so neither can exist without the other. */
async function plan(lease: Lease, leasedAt: number): Promise<Statement[]> {
  const { command, timeout } = parsePayload(lease.job.op, lease.job.payload_json);
  const brain = await loadBrain();
  const deadline = leasedAt + timeout;
  if (brain.now > deadline) throw new Refusal("COMMAND_TIMEOUT", `not applied within ${timeout} seconds`);
  const { result, changes = [], validBefore = Infinity } = await decide(brain, command);
  const cause = { command: command.name, job_id: lease.job.id, epoch: lease.epoch };
  const { writes, receipt } = await append(brain, changes, cause);
  return [
    // The clock is checked again inside the batch, because this copy may stall before sending it.
    guard(sql`unixepoch() < ${Math.min(deadline + 1, validBefore)}`),
    finish(lease, { result: { ...result, ...receipt } }),
    // Stops here if the lease was lost, or if this same batch has already been applied.
    guard(sql`changes() = 1`),
    ...writes,
  ];
}
