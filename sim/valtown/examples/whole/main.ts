import { changeWriter } from "./authority.ts";
import { runOne } from "./executor.ts";
import { fabricState, recordHeartbeat } from "./fabric.ts";
import { health, recordReplica, recordWriterHeartbeat } from "./health.ts";
import { fields, json, Refusal, text } from "./input.ts";
import { readJob, submitJob } from "./queue.ts";
import { ensureSchema } from "./schema.ts";

async function route(request: Request, url: URL): Promise<object> {
  const body = async (...allowed: string[]) => fields(json(await request.text() || "{}", "the body"), allowed);
  switch (`${request.method} ${url.pathname}`) {
    case "POST /jobs":
      return submitJob(await body("id", "op", "priority", "payload"));
    case "GET /jobs":
      return readJob(text(url.searchParams.get("id"), "id"));
    case "POST /run":
      return runOne(text((await body("worker_id")).worker_id ?? "val-native", "worker_id"));
    case "POST /heartbeats":
      return recordHeartbeat(
        await body("instance_id", "provider_id", "brain_agent_id", "capabilities", "state", "metadata"),
      );
    case "GET /fabric":
      return fabricState();
    case "POST /authority":
      return changeWriter(await body("writer", "expected_epoch", "accept_lag_generations"));
    case "POST /replicas":
      return recordReplica(await body("id", "generation", "hash"));
    case "POST /host-heartbeat":
      return recordWriterHeartbeat("host_bridge");
  }
  throw new Refusal("NOT_FOUND", "no such route", 404);
}

/** A val's URL is public, so an unset token locks everyone out instead of letting everyone in. */
function authorize(request: Request): void {
  const token = Deno.env.get("BRAIN_TOKEN");
  if (!token || request.headers.get("authorization") !== `Bearer ${token}`) {
    throw new Refusal("UNAUTHORIZED", "a valid bearer token is required", 401);
  }
}

export default async function handler(request: Request): Promise<Response> {
  try {
    const url = new URL(request.url);
    const isHealthCheck = request.method === "GET" && url.pathname === "/health";
    if (!isHealthCheck) authorize(request);
    await ensureSchema();
    if (!isHealthCheck) return Response.json(await route(request, url));
    const report = await health();
    return Response.json(report, { status: report.ok ? 200 : 503 });
  } catch (error) {
    if (error instanceof Refusal) {
      return Response.json({ error: { code: error.code, message: error.message } }, { status: error.status });
    }
    console.error(error);
    const message = "the request may or may not have taken effect; it is safe to repeat";
    return Response.json({ error: { code: "OUTCOME_UNKNOWN", message } }, { status: 503 });
  }
}
