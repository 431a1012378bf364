// Command finder plays consecutive seeds in lockstep, and prints the CPU seconds from each of several first seeds to a failure, without shrinking any.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"time"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/properties"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/lockstep"
	"bridgecheck/sim/sqlite"
)

func main() {
	seed := flag.Uint64("seed", 1, "what the first seeds are drawn from")
	searches := flag.Int("searches", 20, "how many failures to find")
	budget := flag.Duration("budget", time.Minute, "the CPU time after which one search gives up, and the program ends")
	flag.Parse()
	debug.SetGCPercent(400) // As in a worker process.
	sqlite.TuneProcess()
	subject, err := lockstep.NewBridge()
	if err != nil {
		log.Fatal(err)
	}
	simulation := bridge.New(subject, properties.Selection{Strict: true})
	for _, seed := range sample.FirstSeeds(*seed, *searches) {
		began := sample.CPU()
		for failed := false; !failed; seed++ {
			if sample.CPU()-began > *budget {
				return
			}
			failed = simulation.Generate(seed, engine.Mode{}).Failure != nil
		}
		fmt.Println((sample.CPU() - began).Seconds())
	}
}
