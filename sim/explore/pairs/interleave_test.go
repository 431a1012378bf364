package pairs

import (
	"errors"
	"math/big"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/actors"
)

// requester is a workload whose one action makes requests, and notes its actor's name at each.
type requester struct {
	order strings.Builder
	more  func(actor string, made int) bool
}

type request struct{}

func (*request) Verb() string             { return "request" }
func (*request) Syntax(*scenarios.Syntax) {}

type requesting struct {
	*requester
	actor *actors.Actor
}

func (r *requester) NewProcess(a *actors.Actor) actors.Process { return requesting{r, a} }
func (*requester) Draw(*reports.Frame)                         {}
func (requesting) Start()                                      {}
func (requesting) Deliver(actors.Request)                      {}
func (requesting) Reply() string                               { return "ok" }

func (p requesting) Perform(scenarios.Action) {
	for made := 0; p.more(p.actor.Name, made); made++ {
		p.actor.PauseIfDue()
		if p.actor.Begin() == nil {
			p.order.WriteString(p.actor.Name)
		}
	}
}

// orders interleaves the actor a with a step, on the engine's own actors. It returns the order of the requests in each run.
func (r *requester) orders(second scenarios.Step, preemptions int) (orders []string, err error) {
	run := actors.NewRun(r, "")
	defer run.Close()
	err = interleave([]scenarios.Step{scenarios.JumpBy(1)}, [2]scenarios.Step{stepOf("a", &request{}), second}, preemptions,
		func(steps []scenarios.Step) ([]scenarios.Step, error) {
			run.Reset()
			r.order.Reset()
			for i, step := range steps {
				if run.Apply(step); i > 0 && scenarios.Is[*scenarios.Jump](step) {
					r.order.WriteString("+")
				}
			}
			orders = append(orders, r.order.String())
			return run.Steps, nil
		})
	return orders, err
}

func choose(n, k int) int { return int(new(big.Int).Binomial(int64(n), int64(k)).Int64()) }

// shuffles counts the orders of m and n requests. One with p preemptions has p+2 turns, and
// there are C(m-1, i-1) ways to cut m requests into i turns.
func shuffles(m, n, preemptions int) (count int) {
	for turns := 2; turns <= preemptions+2; turns++ {
		many, few := (turns+1)/2, turns/2
		count += choose(m-1, many-1)*choose(n-1, few-1) + choose(m-1, few-1)*choose(n-1, many-1)
	}
	return count
}

func TestEachInterleavingRunsExactlyOnce(t *testing.T) {
	for m := 1; m <= 5; m++ {
		for n := 1; n <= 5; n++ {
			for preemptions := 1; preemptions <= 8; preemptions++ {
				r := requester{more: func(actor string, made int) bool { return actor == "a" && made < m || actor == "b" && made < n }}
				orders, err := r.orders(stepOf("b", &request{}), preemptions)
				distinct := map[string]bool{}
				for _, order := range orders {
					switches := strings.Count(order, "ab") + strings.Count(order, "ba")
					if distinct[order] = true; strings.Count(order, "a") != m || strings.Count(order, "b") != n || switches-1 > preemptions {
						t.Fatalf("%q is no order of %d and %d requests with %d preemptions", order, m, n, preemptions)
					}
				}
				want := shuffles(m, n, preemptions)
				if preemptions >= m+n-2 {
					want = choose(m+n, m) // The bound leaves nothing out.
				}
				if err != nil || len(orders) != want || len(distinct) != want {
					t.Errorf("%d and %d requests, %d preemptions: %d runs, %d distinct, error %v; want %d", m, n, preemptions, len(orders), len(distinct), err, want)
				}
			}
		}
	}
}

func TestAnOperationThatRetriesAfterARivalIsFollowed(t *testing.T) {
	var r requester
	r.more = func(actor string, made int) bool {
		return made < 2 || actor == "a" && made < 4 && strings.HasPrefix(r.order.String(), "aba")
	}
	orders, err := r.orders(stepOf("b", &request{}), 9)
	if got, want := strings.Join(orders, " "), "ababaa abaaba abaaab abba aabb baba baab bbaa"; got != want || err != nil {
		t.Errorf("got %s and the error %v, want %s", got, err, want)
	}
}

func TestTheClockMovesAtEveryPlace(t *testing.T) {
	r := requester{more: func(_ string, made int) bool { return made < 3 }}
	orders, err := r.orders(scenarios.JumpBy(5), 2)
	// In the first run, the operation has begun before the clock moves. In the last, it has not.
	if got, want := strings.Join(orders, " "), "+aaa a+aa aa+a aaa+ +aaa"; got != want || err != nil {
		t.Errorf("got %s and the error %v, want %s", got, err, want)
	}
}

func TestAnOperationThatShrinksBetweenRunsIsAnError(t *testing.T) {
	runs := 0
	r := requester{more: func(actor string, made int) bool {
		if actor == "a" && made == 0 {
			runs++
		}
		return made < 1 || made < 3 && runs == 1
	}}
	if _, err := r.orders(stepOf("b", &request{}), 2); !errors.Is(err, errOtherRequests) {
		t.Errorf("got %v", err)
	}
}
