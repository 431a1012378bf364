// Tells bridgecheck how to call your val. Save it beside the val, change it to fit, and run:
//
//     bridgecheck check --val adapter.ts
//
// Only parts 1 and 2 are needed. Delete what your val lacks: the verdict names what was offered.
// Keep the val's logic out of this file, since what is here is checked as if it were the val's.

// 1. Your val. Deno.env starts empty, so set what the val reads before importing it.
Deno.env.set("BRAIN_TOKEN", "test");
const { default: handler } = await import("./main.ts");

const request = (path: string, body?: object): Promise<Response> =>
  handler(new Request(`https://val.invalid${path}`, {
    method: body ? "POST" : "GET",
    headers: { "authorization": "Bearer test", "content-type": "application/json" },
    body: JSON.stringify(body),
  }));

/** Requests fail on purpose. Whenever the val does not know the outcome, the adapter must throw. */
async function call(path: string, body?: object): Promise<Response> {
  const response = await request(path, body);
  if (response.status >= 500) throw new Error(await response.text());
  return response;
}

export const adapter = {
  // 2. The entry point, which leases, executes and finishes a job, and how many worker IDs really call it.
  //    Add a setup function if the val does not create its tables at import or in its first tick.
  workers: 3,
  tick: ({ worker_id }: { worker_id: string }) => call("/run", { worker_id }),

  // 3. The arguments of the commands whose flags are the val's own. Each {field} is filled in.
  commands: {
    "ensure-task": "{task} --workstream {workstream} --success done --value 1",
    "renew-lease": "{task} --agent {agent} --lease-generation {lease_generation} --seconds {seconds}",
    "commit": "{task} --agent {agent} --lease-generation {lease_generation} --expected-workstream-generation {generation} --result done",
  },

  // 4. Queries that give the val's tables these column names. The first four show the Brain.
  views: {
    agents: "SELECT id FROM brain_records WHERE kind = 'agent'",
    // A state is 'LEASED' or 'DONE', and any other counts as free. Show what is stored: do not read the clock here.
    tasks: `SELECT id, body ->> 'workstream' AS workstream, body ->> 'state' AS state, body ->> '$.lease.agent' AS holder,
      body ->> '$.lease.expires_at' AS expires_at, body ->> 'lease_generation' AS lease_generation
      FROM brain_records WHERE kind = 'task'`,
    workstreams: "SELECT id, body ->> 'generation' AS generation FROM brain_records WHERE kind = 'workstream'",
    // For a COMPLETE job: whether its result says no, and which task a claim got.
    results: "SELECT id AS job_id, result_json ->> 'ok' = 0 AS refused, result_json ->> '$.task.id' AS task FROM brain_bridge_jobs",
    heartbeats: "SELECT instance_id, brain_agent_id, state, expires_at FROM agent_fabric_execution_heartbeats",
    authority: "SELECT epoch, writer FROM brain_control_plane_authority_v1",
  },

  // 5. Start, refresh or end a heartbeat, and say whether it was accepted. Count the live instances and the recent agents.
  beat: async ({ instance_id, provider_id, brain_agent_id, state }: Record<string, string>) =>
    (await call("/heartbeats", { instance_id, provider_id, brain_agent_id, state, capabilities: [] })).ok,
  async fabric() {
    const { workstreams }: { workstreams: Record<string, number>[] } = await (await call("/fabric")).json();
    const total = (name: string) => workstreams.reduce((sum, workstream) => sum + workstream[name], 0);
    return { live: total("attested_live_executions"), recent: total("recent_brain_identities") };
  },

  // 6. Whether the val says that the current writer's executor is alive, and for how long after a tick it may.
  aliveSeconds: 180,
  async health() {
    const response = await request("/health");
    return { alive: response.status === 200, durability: (await response.json()).durability };
  },

  // 7. Hand authority to a writer, however far the replicas lag. The epoch is the one that is about to end.
  setWriter: ({ writer, epoch }: { writer: string; epoch: number }) =>
    call("/authority", { writer, expected_epoch: epoch, accept_lag_generations: 1_000_000 }),

  // 8. Other operations, which run among the rest and must break no rule. They may not execute jobs.
  own: {
    submit: () => call("/jobs", { id: crypto.randomUUID(), payload: { args: ["verify-chain"], timeout: 60 } }),
    hostHeartbeat: () => call("/host-heartbeat", {}),
  },
};
