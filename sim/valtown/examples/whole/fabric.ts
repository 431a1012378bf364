// Heartbeats count capacity and nothing else. The Brain never reads them, so they can grant no authority.
import { isClaimable, isStale } from "./brain.ts";
import { query, sql } from "./db.ts";
import { type Fields, oneOf, Refusal, text, texts } from "./input.ts";
import { loadBrain } from "./ledger.ts";

const RECENT_SECONDS = 1800;

/** ENDED is final and an instance keeps its identity, so a late refresh can neither revive nor take over a row. */
export async function recordHeartbeat(body: Fields): Promise<object> {
  const instance = text(body.instance_id, "instance_id");
  const state = oneOf(body.state ?? "RUNNING", "state", ["RUNNING", "ENDED"]);
  const capabilities = text(JSON.stringify(texts(body.capabilities, "capabilities")), "capabilities", 2000);
  const metadata = text(JSON.stringify(body.metadata ?? {}), "metadata", 2000);
  const [row] = await query<object>(sql`INSERT INTO agent_fabric_execution_heartbeats
    SELECT ${instance}, ${text(body.provider_id, "provider_id")}, id, json_extract(body, '$.workstream'),
      ${capabilities}, ${state}, datetime('now'), datetime('now'), datetime('now', '+5 minutes'), ${metadata}
    FROM brain_records WHERE kind = 'agent' AND id = ${text(body.brain_agent_id, "brain_agent_id")}
    ON CONFLICT (instance_id) DO UPDATE SET state = excluded.state, heartbeat_at = excluded.heartbeat_at,
      expires_at = excluded.expires_at, capabilities_json = excluded.capabilities_json,
      metadata_json = excluded.metadata_json
    WHERE brain_agent_id = excluded.brain_agent_id AND provider_id = excluded.provider_id
      AND (state = 'RUNNING' OR excluded.state = 'ENDED')
    RETURNING *`);
  if (!row) throw new Refusal("HEARTBEAT_REFUSED", `unknown agent, or ${instance} has ended or is another's`, 409);
  return row;
}

export async function fabricState(): Promise<object> {
  const brain = await loadBrain();
  const attesters = await query<{ agent: string; live: number }>(sql`SELECT brain_agent_id AS agent,
    count(*) FILTER (WHERE state = 'RUNNING' AND expires_at > datetime('now')) AS live
    FROM agent_fabric_execution_heartbeats GROUP BY brain_agent_id`);
  const liveByAgent = new Map(attesters.map(({ agent, live }) => [agent, live]));
  const workstreams = [...brain.workstreams.values()].map(({ id, generation }) => {
    const tasks = [...brain.tasks.values()].filter((task) => task.workstream === id);
    const agents = [...brain.agents.values()].filter((agent) => agent.workstream === id);
    const recent = agents.filter((agent) => agent.active_at > brain.now - RECENT_SECONDS);
    const live = agents.reduce((sum, agent) => sum + (liveByAgent.get(agent.id) ?? 0), 0);
    return {
      id,
      generation,
      claimable_tasks: tasks.filter((task) => isClaimable(brain, task)).length,
      leased_tasks: tasks.filter((task) => task.state === "LEASED").length,
      stale_leases: tasks.filter((task) => isStale(brain, task)).length,
      recent_brain_identities: recent.length,
      attested_live_executions: live,
      // An agent that has never sent a heartbeat may simply predate them, so it is not presumed dead.
      estimated_capacity: live + recent.filter((agent) => !liveByAgent.has(agent.id)).length,
    };
  });
  return { generation: brain.head.generation, workstreams };
}
