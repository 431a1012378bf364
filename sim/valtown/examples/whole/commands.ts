import { fields, integer, invalid, json, oneOf, Refusal, text, texts } from "./input.ts";

export type AgentSpec = { id: string; workstream: string; role: string; type: string; capabilities: string[] };
export type TaskSpec = {
  id: string;
  workstream: string;
  success: string;
  value: number;
  depends_on: string[];
  capabilities: string[];
};
export type HeldLease = { task: string; agent: string; leaseGeneration: number };
export type Command =
  | { name: "status" | "verify-chain" | "verify-claim-graph" | "recover-stale" }
  | { name: "register-agent"; spec: AgentSpec }
  | { name: "ensure-task"; spec: TaskSpec }
  | { name: "claim"; agent: string; mode: string; seconds: number }
  | { name: "renew-lease"; held: HeldLease; seconds: number }
  | { name: "commit"; held: HeldLease; expectedGeneration: number; result: string };

const MAX_TIMEOUT_SECONDS = 120;
const MAX_TASK_LEASE_SECONDS = 86_400;
const MAX_ARGUMENT_LENGTH = 20_000;
const UNQUALIFIED_MUTATORS = [
  "delegate-task",
  "checkpoint",
  "add-claim",
  "invalidate-claim",
  "supersede-task-context",
  "migrate-task-invariants",
  "reconcile-causal-blocks",
];

export function parsePayload(op: string, payloadJson: string): { command: Command; timeout: number } {
  if (op !== "brain") throw new Refusal("VAL_NATIVE_UNSUPPORTED_TRANSPORT_OP", `op ${op} is not supported`);
  const payload = fields(json(payloadJson, "payload"), ["args", "timeout"]);
  const timeout = integer(payload.timeout, "timeout", 1, MAX_TIMEOUT_SECONDS);
  const [name, ...words] = texts(payload.args, "args", MAX_ARGUMENT_LENGTH);
  const command = readCommand(text(name, "the command"), words);
  if (words.length > 0) invalid(`${name} does not accept ${words[0]}`);
  return { command, timeout };
}

/** Removes from `words` whatever it understands, so anything unknown or repeated is left over to be refused. */
function readCommand(name: string, words: string[]): Command {
  const take = (flag: string): string | undefined => {
    const at = words.findIndex((word, i) => i % 2 === 0 && word === flag);
    return at < 0 ? undefined : words.splice(at, 2)[1] ?? invalid(`${flag} needs a value`);
  };
  const id = () => words[0]?.startsWith("--") ? invalid(`${name} needs an ID first`) : text(words.shift(), "the ID");
  const word = (flag: string, max?: number) => text(take(flag), flag, max);
  const count = (flag: string, min?: number, max?: number) => integer(Number(take(flag)), flag, min, max);
  const seconds = (flag: string) => count(flag, 1, MAX_TASK_LEASE_SECONDS);
  const set = (flag: string) => [...new Set(texts(json(take(flag) ?? "[]", flag), flag))].sort();
  const held = () => ({ task: id(), agent: word("--agent"), leaseGeneration: count("--lease-generation") });

  switch (name) {
    case "status":
    case "verify-chain":
    case "verify-claim-graph":
    case "recover-stale":
      return { name };
    case "register-agent": {
      const identity = { id: id(), workstream: word("--workstream"), role: word("--role"), type: word("--type") };
      return { name, spec: { ...identity, capabilities: set("--capabilities") } };
    }
    case "ensure-task": {
      const goal = { id: id(), workstream: word("--workstream"), success: word("--success", MAX_ARGUMENT_LENGTH) };
      const needs = { depends_on: set("--depends-on"), capabilities: set("--capabilities") };
      return { name, spec: { ...goal, value: count("--value"), ...needs } };
    }
    case "claim": {
      const mode = oneOf(take("--mode"), "--mode", ["INTERACTIVE", "SCHEDULED"]);
      return { name, agent: word("--agent"), mode, seconds: seconds("--lease-seconds") };
    }
    case "renew-lease":
      return { name, held: held(), seconds: seconds("--seconds") };
    case "commit":
      return {
        name,
        held: held(),
        expectedGeneration: count("--expected-workstream-generation"),
        result: word("--result", MAX_ARGUMENT_LENGTH),
      };
  }
  const code = UNQUALIFIED_MUTATORS.includes(name)
    ? "VAL_NATIVE_MUTATOR_NOT_YET_ATOMICALLY_QUALIFIED"
    : "UNKNOWN_COMMAND";
  throw new Refusal(code, `${name} cannot be run`);
}
