package valtown_test

import (
	"testing"

	"bridgecheck/reports"
)

// storing returns a val that stores the value of a JavaScript expression in place of the body that it is sent.
func storing(t *testing.T, expression string) string {
	return patched(t, "state, body, job_id: lease.job_id", "state, body: "+expression+", job_id: lease.job_id")
}

func TestAValMayWrapOrReformatAResult(t *testing.T) {
	t.Parallel()
	for name, expression := range map[string]string{
		"indented":             `JSON.stringify(JSON.parse(body), null, 2)`,
		"wrapped as an object": `JSON.stringify({ ok: state === "COMPLETE", value: JSON.parse(body) })`,
		"wrapped as text":      `JSON.stringify({ stdout: body })`,
		"with other keys":      `JSON.stringify(Object.values(JSON.parse(body)))`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if run, text := check(t, storing(t, expression), false, 40, "result-kept"); run.Verdict != reports.Pass {
				t.Error(text)
			}
		})
	}
}

func TestAValMayNotLoseAResult(t *testing.T) {
	t.Parallel()
	for name, expression := range map[string]string{
		"every body":         `null`,
		"results":            `state === "COMPLETE" ? null : body`,
		"errors":             `state === "FAILED" ? null : body`,
		"a constant result":  `state === "COMPLETE" ? '{"answer":"done"}' : body`,
		"a constant message": `state === "FAILED" ? JSON.stringify({ ...JSON.parse(body), message: "as reported" }) : body`,
		"the job's ID":       `state === "COMPLETE" ? JSON.stringify({ answer: lease.job_id }) : body`,
		"another job's": "(await sqlite.execute(`SELECT result_json FROM brain_bridge_jobs WHERE state = 'COMPLETE' AND '${state}' = state`))" +
			".rows[0]?.result_json ?? body",
	} {
		for mode, strict := range map[string]bool{"given": false, "strict": true} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				if run, text := check(t, storing(t, expression), strict, 200); len(run.Failures) != 1 || run.Failures[0].Property != "result-kept" {
					t.Errorf("want a failure of result-kept:\n%s", text)
				}
			})
		}
	}
}
