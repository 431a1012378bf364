package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type memoryCmd struct {
	Duration time.Duration `default:"10m" help:"How long the check runs (default: ${default})."`
}

const (
	periods        = 10
	looksPerPeriod = 20
)

// Run prints the most that each process held in each tenth of the check, and the peak that the system saw.
func (c *memoryCmd) Run(b *bench) error {
	if _, err := os.Stat("/proc/self/status"); err != nil || c.Duration < time.Second {
		return errors.New("this needs Linux's /proc, and a --duration of a second or more")
	}
	p, err := b.bridgecheck()
	if err != nil {
		return err
	}
	var u usage
	done := make(chan error, 1)
	go func() {
		var err error
		u, err = b.run(p, "check", "--duration", c.Duration.String(), "--out", "check")
		done <- err
	}()
	fmt.Println("resident MB: the check, then each of its workers")
	looks := time.NewTicker(c.Duration / periods / looksPerPeriod)
	defer looks.Stop()
	for look, most := 1, map[int]int{}; ; look++ {
		select {
		case err := <-done:
			fmt.Printf("peak of any process: %.0f MB\n", u.peakMB)
			return err
		case <-looks.C:
		}
		for _, pid := range descendants(os.Getpid()) {
			most[pid] = max(most[pid], residentMB(pid))
		}
		if look%looksPerPeriod == 0 {
			fmt.Printf("%8s", c.Duration/periods*time.Duration(look/looksPerPeriod))
			for _, pid := range slices.Sorted(maps.Keys(most)) {
				fmt.Printf(" %5d", most[pid])
			}
			fmt.Println()
			clear(most)
		}
	}
}

// A process may end at any time, so what cannot be read counts as nothing.

func descendants(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			pids = append(append(pids, child), descendants(child)...)
		}
	}
	return pids
}

var resident = regexp.MustCompile(`VmRSS:\s*(\d+) kB`)

func residentMB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := resident.FindSubmatch(status)
	if found == nil {
		return 0
	}
	kibibytes, _ := strconv.Atoi(string(found[1]))
	return kibibytes * 1024 / 1e6
}
