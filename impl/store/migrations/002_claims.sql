{{- /*
A claim finds its task, or says what the tasks wait for, without reading them all. impl/brain/needs.go explains
needs and shared_needs. No value that an event accounts for changes here, so the chain verifies as before.
*/ -}}

CREATE TABLE bridge_needs (seq INTEGER PRIMARY KEY, need TEXT NOT NULL UNIQUE, tasks INTEGER NOT NULL);
ALTER TABLE brain_tasks ADD COLUMN shared_needs TEXT NOT NULL DEFAULT '';

{{- /* A damaged set must not keep the database from opening. It is verify-chain that names it. */}}
{{define "members"}}FROM brain_tasks, json_each(iif(json_valid({{.}}), {{.}}, '[]')) AS member WHERE state <> 'DONE'{{end}}
CREATE TEMP TABLE task_needs AS
  SELECT seq AS task, 'c' || hex(member.value) || ' ' AS need {{template "members" "requires"}}
  UNION ALL SELECT seq, 'g' || hex(member.value) || ' ' {{template "members" "guards"}}
  UNION ALL SELECT seq, 'w' || hex(member.value) || ' ' {{template "members" "writes"}};
INSERT INTO bridge_needs (need, tasks) SELECT need, count(*) FROM task_needs GROUP BY need ORDER BY count(*) DESC, need;
UPDATE brain_tasks SET shared_needs = found.needs FROM (
  SELECT task, group_concat(need, '' ORDER BY bridge_needs.seq) AS needs FROM task_needs JOIN bridge_needs USING (need)
  WHERE tasks > 1 AND 16 * tasks * tasks > (SELECT max(seq) FROM brain_tasks) GROUP BY task
) AS found WHERE seq = found.task;
DROP TABLE task_needs;

CREATE INDEX brain_tasks_by_needs ON brain_tasks (workstream, shared_needs, value DESC) WHERE state = 'FREE' AND waiting = 0;

{{define "stage"}}iif(state = 'FREE' AND waiting <> 0, 'DEPENDENT', state){{end}}
DROP INDEX brain_tasks_ready;
CREATE INDEX brain_tasks_by_stage ON brain_tasks (workstream, {{template "stage"}}, value DESC) WHERE state <> 'DONE';
CREATE VIEW bridge_open_tasks AS SELECT *, {{template "stage"}} AS stage FROM brain_tasks WHERE state <> 'DONE';

DROP INDEX brain_tasks_leased;
CREATE INDEX brain_tasks_leased ON brain_tasks (holder, lease_expires_at) WHERE state = 'LEASED';
