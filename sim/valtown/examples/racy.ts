// bridge.ts with one bug, the same-worker race in its poll.
//
//     bridgecheck check --val THIS_FILE
import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";
import { adapter as sound, answer, HELD, type Poll, SWEEP, TAKE, TAKEN, WRITER } from "./bridge.ts";

async function poll(request: Poll) {
  const { worker_id: worker, instance_id: instance = "", writer } = request;
  if (!worker || writer !== WRITER) return sound.poll(request); // Which turns it away.
  // THE BUG: the test and the take are two requests. Between them, another poll of the same worker can pass the test too.
  const [, held] = await sqlite.batch([SWEEP, { sql: HELD, args: { worker } }], "write");
  const count = Number(held.rows[0].held);
  if (count > 0) return answer(request, count);
  const taken = await sqlite.execute({ sql: `${TAKE} ${TAKEN}`, args: { worker, instance } });
  return answer(request, count, taken.rows[0]);
}

export const adapter = { ...sound, poll };
