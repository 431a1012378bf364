import { type Command, parsePayload } from "./commands.ts";

/** A READY or LEASED job, its priority already capped. */
export type OpenJob =
  & Record<"id" | "op" | "payload_json" | "state" | "created_at", string>
  & { position: number; priority: number; lease_owner: string | null };
type Candidate = OpenJob & { command?: Command };

const ADMISSION_AND_READS = ["status", "verify-chain", "verify-claim-graph", "register-agent", "claim"];

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
const isRecovery = (job: Candidate): number => Number(job.command?.name === "recover-stale");

function withCommand(job: OpenJob): Candidate {
  try {
    return { ...job, command: parsePayload(job.op, job.payload_json).command };
  } catch {
    return job; // An invalid job holds nothing back, but still gets its turn so that it is failed.
  }
}

function mustWaitFor(job: Candidate, other: Candidate): boolean {
  if (!job.command) return false;
  const age = compare(job.created_at, other.created_at);
  // Admission advances the workstream, so a stream of it would otherwise make every waiting commit stale.
  if (other.command?.name === "commit") {
    return ADMISSION_AND_READS.includes(job.command.name) && (age || job.position - other.position) > 0;
  }
  // created_at has one-second resolution, so it cannot put a registration ahead of its own claim.
  return age === 0 && job.command.name === "claim" && other.command?.name === "register-agent" &&
    job.command.agent === other.command.spec.id;
}

/** LEASED jobs hold others back too: they have not taken effect yet, and a second worker could overtake them. */
export function selectNext(open: OpenJob[]): OpenJob | undefined {
  const jobs = open.map(withCommand);
  return jobs
    .filter((job) => job.state === "READY")
    .sort((a, b) =>
      isRecovery(b) - isRecovery(a) || b.priority - a.priority || compare(a.created_at, b.created_at) ||
      compare(a.id, b.id)
    )
    .find((job) => !jobs.some((other) => mustWaitFor(job, other)));
}
