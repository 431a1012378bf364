// The Brain's rules. They decide on a snapshot and write nothing, so a decision can always be made again.
import type { AgentSpec, Command, HeldLease, TaskSpec } from "./commands.ts";
import { Refusal } from "./input.ts";
import { type Brain, type Change, generationOf, type Task, type TaskLease, verifyChain } from "./ledger.ts";

/** `validBefore` is the moment at which a task lease that the decision relies on runs out. */
type Decision = { result: object; changes?: Change[]; validBefore?: number };

const MAX_LISTED = 50;

export async function decide(brain: Brain, command: Command): Promise<Decision> {
  switch (command.name) {
    case "status":
      return { result: status(brain) };
    case "verify-chain":
      return { result: await verifyChain(brain.head) };
    case "verify-claim-graph":
      return { result: verifyClaimGraph(brain) };
    case "register-agent":
      return registerAgent(brain, command.spec);
    case "ensure-task":
      return ensureTask(brain, command.spec);
    case "claim":
      return claim(brain, command.agent, command.mode, command.seconds);
    case "renew-lease":
      return renewLease(brain, command.held, command.seconds);
    case "commit":
      return commit(brain, command.held, command.expectedGeneration, command.result);
    case "recover-stale":
      return recoverStale(brain);
  }
}

export const isStale = (brain: Brain, task: Task): boolean => task.lease !== null && task.lease.expires_at <= brain.now;

export const isClaimable = (brain: Brain, task: Task): boolean =>
  task.state === "READY" && task.depends_on.every((id) => brain.tasks.get(id)?.state === "DONE");

function status({ agents, tasks }: Brain): object {
  const open = [...tasks.values()].filter((task) => task.state !== "DONE");
  const listed = open.slice(0, MAX_LISTED).map(({ success: _tooLong, ...summary }) => summary);
  return { agents: agents.size, tasks: tasks.size, open_tasks: listed, truncated: open.length > listed.length };
}

/** Claims come in the order recorded, after their premises, so one pass finds dangling references and cycles alike. */
function verifyClaimGraph({ claims }: Brain): object {
  const grounded = new Set<string>();
  for (const { id, depends_on } of claims.values()) {
    if (depends_on.every((premise) => grounded.has(premise))) grounded.add(id);
  }
  const ungrounded = [...claims.keys()].filter((id) => !grounded.has(id));
  return { ok: ungrounded.length === 0, claims: claims.size, ungrounded: ungrounded.slice(0, MAX_LISTED) };
}

/** Repeating a definition changes nothing, which lets a client retry a job whose outcome it never learnt. */
function define(existing: Change | undefined, spec: AgentSpec | TaskSpec, fresh: Change): Decision {
  if (!existing) return { result: { created: true, [fresh.kind]: fresh }, changes: [fresh] };
  if (JSON.stringify({ ...existing, ...spec }) !== JSON.stringify(existing)) {
    throw new Refusal("DEFINITION_CONFLICT", `${existing.kind} ${spec.id} is already defined differently`);
  }
  return { result: { created: false, [existing.kind]: existing } };
}

function registerAgent(brain: Brain, spec: AgentSpec): Decision {
  if (spec.capabilities.includes("human_authority_approval")) {
    throw new Refusal("FORBIDDEN_CAPABILITY", "an agent cannot declare human_authority_approval");
  }
  return define(brain.agents.get(spec.id), spec, { kind: "agent", ...spec, active_at: brain.now });
}

function ensureTask(brain: Brain, spec: TaskSpec): Decision {
  // Dependencies must exist first and are never edited, so they cannot form a cycle.
  const missing = spec.depends_on.find((id) => !brain.tasks.has(id));
  if (missing) throw new Refusal("UNKNOWN_DEPENDENCY", `no task ${missing}`);
  const fresh: Task = { kind: "task", ...spec, state: "READY", lease: null, lease_generation: 0 };
  return define(brain.tasks.get(spec.id), spec, fresh);
}

/** Every task change made by an agent is also a sign of life, which the fabric state reports. */
function act(brain: Brain, agentId: string, ...changes: Change[]): Change[] {
  const agent = brain.agents.get(agentId);
  return agent ? [...changes, { ...agent, active_at: brain.now }] : changes;
}

function claim(brain: Brain, agentId: string, mode: string, seconds: number): Decision {
  const agent = brain.agents.get(agentId);
  if (!agent) throw new Refusal("UNKNOWN_AGENT", `${agentId} is not registered`);
  const tasks = [...brain.tasks.values()].filter((task) => task.workstream === agent.workstream);
  // An agent that missed the answer to its claim gets the same task back instead of stranding it.
  const current = tasks.find((task) => task.lease?.agent === agentId && !isStale(brain, task));
  if (current) return { result: { task: current }, validBefore: current.lease?.expires_at };
  const [best] = tasks
    .filter((task) => isClaimable(brain, task) && task.capabilities.every((need) => agent.capabilities.includes(need)))
    .sort((a, b) => b.value - a.value);
  if (!best) return { result: { task: null } };
  const lease = { agent: agentId, mode, expires_at: brain.now + seconds };
  const task: Task = { ...best, state: "LEASED", lease, lease_generation: best.lease_generation + 1 };
  return { result: { task }, changes: act(brain, agentId, task), validBefore: lease.expires_at };
}

/** The generation tells an agent's old lease from a later one that the same agent took on the same task. */
function requireLease(brain: Brain, held: HeldLease): [Task, TaskLease] {
  const task = brain.tasks.get(held.task);
  if (!task?.lease || task.lease.agent !== held.agent || task.lease_generation !== held.leaseGeneration) {
    throw new Refusal("TASK_LEASE_NOT_HELD", `${held.agent} does not hold that lease on ${held.task}`);
  }
  if (isStale(brain, task)) throw new Refusal("TASK_LEASE_EXPIRED", `the lease on ${task.id} has expired`);
  return [task, task.lease];
}

function renewLease(brain: Brain, held: HeldLease, seconds: number): Decision {
  const [leased, lease] = requireLease(brain, held);
  const task = { ...leased, lease: { ...lease, expires_at: Math.max(lease.expires_at, brain.now + seconds) } };
  return { result: { task }, changes: act(brain, held.agent, task), validBefore: lease.expires_at };
}

function commit(brain: Brain, held: HeldLease, expectedGeneration: number, statement: string): Decision {
  const [leased, lease] = requireLease(brain, held);
  const { id, workstream, depends_on } = leased;
  const generation = generationOf(brain, workstream);
  if (generation !== expectedGeneration) {
    throw new Refusal("STALE_WORKSTREAM_WRITE", `${workstream} is at ${generation}, not ${expectedGeneration}`);
  }
  const task: Task = { ...leased, state: "DONE", lease: null };
  const changes = act(brain, held.agent, task, { kind: "claim", id, workstream, statement, depends_on });
  return { result: { task }, changes, validBefore: lease.expires_at };
}

function recoverStale(brain: Brain): Decision {
  const stale = [...brain.tasks.values()].filter((task) => isStale(brain, task));
  const changes = stale.map((task): Task => ({ ...task, state: "READY", lease: null }));
  return { result: { recovered: stale.map((task) => task.id) }, changes };
}
