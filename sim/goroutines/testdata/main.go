// This program prints one line for each seed: what some goroutines did, with every source of disorder that Go has.
package main

import (
	crypto "crypto/rand"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
)

var (
	garbage   []byte
	fillCache sync.Once
	never     = make(chan int) // It is made outside any bubble.
	timers    = sync.Pool{New: func() any { return time.NewTimer(time.Hour) }}
)

func main() {
	var run goroutines.Run
	if len(os.Args) == 1 { // With no seed, it prints who is blamed for a panic of its own, and for one of the harness.
		for _, die := range []func(){func() { panic("its own") }, func() { scenarios.Text(nil) }} {
			fmt.Println(run.Play(engine.Mode{}, func() { run.Start("p1", 1).Go(die); run.Sleep(time.Second) }).Failure.Invariant)
		}
	}
	for _, arg := range os.Args[1:] {
		seed, _ := strconv.ParseUint(arg, 10, 64)
		seen := map[string][]any{}
		run.Play(engine.Mode{}, func() {
			var lock sync.Mutex
			for _, name := range []string{"p1", "p2", "p3"} {
				run.Start(name, seed).Go(func() {
					for i := range 3 {
						go work(&lock, func(what string, value any) { seen[what] = append(seen[what], value) }, fmt.Sprint(name, i))
					}
				})
			}
			run.Sleep(time.Minute)
		})
		for _, what := range slices.Sorted(maps.Keys(seen)) {
			fmt.Printf("%s=%v\t", what, seen[what])
		}
		fmt.Println()
	}
}

func work(lock *sync.Mutex, see func(string, any), name string) {
	see("start", name)
	for range 200 { // This is long enough to be preempted, and starts collections.
		garbage = make([]byte, 1<<16)
	}
	runtime.Gosched()
	see("yield", name)

	timer := timers.Get().(*time.Timer)
	timer.Reset(time.Second)
	select {
	case <-timer.C:
	case <-never:
	}
	timers.Put(timer)
	see("timer", name)

	lock.Lock()
	time.Sleep(time.Second)
	see("mutex", name)
	lock.Unlock()

	for late, spinning := time.After(time.Second), true; spinning; { // Time must pass, though this never waits.
		select {
		case <-late:
			spinning = false
		default:
		}
	}
	closed := make(chan int)
	close(closed)
	select {
	case <-closed:
		see("select", 1)
	case <-closed:
		see("select", 2)
	}
	big := map[string]bool{}
	for i := range 20 {
		big[strconv.Itoa(i)] = true
	}
	next, stop := iter.Pull(maps.Keys(big))
	first, _ := next()
	stop()
	see("map", first)
	fillCache.Do(func() { // Only a program's first run does this.
		small := map[int]int{}
		small[len(name)]++
	})
	see("rand", rand.IntN(1000))
	see("crypto", crypto.Text()[:3])
	time.AfterFunc(time.Second, func() {
		if goroutines.Current().Name != name[:2] {
			panic("a timer's goroutine is in another process")
		}
		select {} // It is left behind.
	})
}
