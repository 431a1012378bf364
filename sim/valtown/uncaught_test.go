package valtown_test

import (
	"strings"
	"testing"

	"bridgecheck/reports"
)

// beforeEachPoll returns a sound val that also runs some code as each poll begins, but for those of w1, which the setup makes too.
func beforeEachPoll(t *testing.T, code string) string {
	return write(t, "val.ts", `import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";
		import { adapter as sound } from "./bridge.ts";
		const fail = () => { throw new Error("the ledger does not balance"); };
		const ping = () => sqlite.execute("SELECT 1");
		let kept;
		export const adapter = { ...sound, poll(request) { if (request.worker_id !== "w1") { `+code+` } return sound.poll(request); } };`,
		"bridge.ts", read(t, "examples/bridge.ts"))
}

func TestAnErrorThatNobodyCatchesIsACrash(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		`(async () => fail())()`:                  "unhandled rejection: Error: the ledger does not balance\n    at fail (val.ts:3",
		`ping().then(fail)`:                       "unhandled rejection: Error: the ledger",
		`sqlite.execute("SELECT * FROM missing")`: "no such table: missing",
		`Promise.reject(7)`:                       "unhandled rejection: threw 7",
		`queueMicrotask(fail)`:                    "uncaught error: Error: the ledger",
		`setTimeout(fail)`:                        "uncaught error: Error: the ledger",
		`setTimeout(async () => fail(), 5000)`:    "unhandled rejection: Error: the ledger",
		`kept ??= setInterval(fail, 1000)`:        "uncaught error: Error: the ledger",
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			run, text := check(t, beforeEachPoll(t, code), false, 50)
			if len(run.Failures) != 1 || run.Failures[0].Property != "no-crash" || !strings.Contains(run.Failures[0].Message, want) {
				t.Errorf("want a no-crash failure with %q:\n%s", want, text)
			}
		})
	}
}

func TestAnInjectedFaultOrAHandledErrorIsNoCrash(t *testing.T) {
	t.Parallel()
	for _, code := range []string{
		`ping(); ping().catch(fail); ping().catch(() => { queueMicrotask(fail); setTimeout(fail, 1000); }); (kept ??= ping()).then(() => {})`,
		`onunhandledrejection = onerror = (event) => event.preventDefault?.() ?? true; Promise.reject(7); setTimeout(fail)`,
		`globalThis.once ??= process.on("unhandledRejection", () => {}).on("uncaughtException", () => {}); Promise.reject(7); setTimeout(fail)`,
		`const again = () => setTimeout(again); kept ??= again()`,
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			if run, text := check(t, beforeEachPoll(t, code), false, 100); run.Verdict != reports.Pass {
				t.Error(text)
			}
		})
	}
}
