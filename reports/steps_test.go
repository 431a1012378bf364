package reports

import (
	"fmt"
	"os"
)

func ExampleTraceText_likeSteps() {
	var trace Trace
	add := func(actor, action, reply string) {
		trace.Frames = append(trace.Frames, Frame{Step: len(trace.Frames) + 1, At: noon, Actor: actor, Action: action, Reply: reply})
	}
	for i := range 100 {
		add("client", fmt.Sprint("enqueue j", i), "ok")
	}
	add("client", "enqueue j0", "duplicate")
	for i := range 20 {
		add(fmt.Sprint("w", i), "poll", fmt.Sprint("leased j", i))
		add(fmt.Sprint("w", i), fmt.Sprint("result j", i), "ok")
	}
	trace.Frames[140].Broken = "the result is lost"
	TraceText(os.Stdout, &trace)
	// Output:
	//   1  12:00:00  client  enqueue j0 -> ok    ... and 99 more steps like it, up to: enqueue j99
	// 101  12:00:00  client  enqueue j0 -> duplicate
	// 102  12:00:00  w0      poll -> leased j0
	// 103  12:00:00  w0      result j0 -> ok    ... and 18 more rounds like these 2 steps, up to: result j18
	// 140  12:00:00  w19     poll -> leased j19
	// 141  12:00:00  w19     result j19 -> ok
	//                        ^ the result is lost
}

func ExampleTraceText_datesAndRepeatedSQL() {
	const day = 24 * 60 * 60 * 1000
	sql := []string{"UPDATE jobs SET state = 'LEASED', owner = 'w1', expires = datetime('now', '+180 seconds')\nWHERE id = 'a' => 1 changed"}
	TraceText(os.Stdout, &Trace{Frames: []Frame{
		{Step: 1, At: noon, Actor: "w", Action: "poll", Detail: sql},
		{Step: 2, At: noon + day, Actor: "w", Action: "poll", Detail: sql},
		{Step: 3, At: noon + 365*day, Actor: "w", Action: "poll", Detail: sql, Broken: "leased again"},
	}})
	// Output:
	//   1  Jan 2 12:00:00       w  poll
	//                                UPDATE jobs SET state = 'LEASED', owner = 'w1', expires = datetime('now', '+180 seconds')
	//                                | WHERE id = 'a' => 1 changed
	//   2  Jan 3 12:00:00       w  poll
	//                                UPDATE jobs SET state = 'LEASED', owner = 'w1', expires = datetime… => 1 changed
	//   3  2028-01-02 12:00:00  w  poll
	//                                UPDATE jobs SET state = 'LEASED', owner = 'w1', expires = datetime('now', '+180 seconds')
	//                                | WHERE id = 'a' => 1 changed
	//                              ^ leased again
}
