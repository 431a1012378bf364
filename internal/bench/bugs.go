package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"bridgecheck/internal/mutants"
	"bridgecheck/properties/planted"
)

const (
	searchBudget = 30 * time.Second
	hangAfter    = 4 * searchBudget // rapid shrinks for up to another 30 s, and cannot report a hang.
	crashed      = 2                // How a Go program exits after a panic or a fatal error.
)

// hunt is the CPU seconds from the start of a program to its shrunk counterexample. Zero is a miss.
type hunt struct{ ours, peer float64 }

func (m *match) bugsVsPlain() (figure, error) {
	bugs, err := lockstepBugs()
	if err != nil {
		return figure{}, err
	}
	all := len(bugs)
	if m.Bugs > 0 && m.Bugs < all {
		rand.New(rand.NewPCG(m.Seed, 0)).Shuffle(all, func(i, j int) { bugs[i], bugs[j] = bugs[j], bugs[i] })
		bugs = bugs[:m.Bugs]
	}
	// Or else every bug would seem to be found.
	if sound, err := m.hunt(planted.Bug{Name: "no-bug"}, 3*time.Second); err != nil {
		return figure{}, err
	} else if sound != (hunt{}) {
		return figure{}, errors.New("a side fails with no bug planted")
	}
	hunts := make([]hunt, len(bugs))
	err = onEachCore(len(bugs), func(i int) (err error) {
		if hunts[i], err = m.hunt(bugs[i], searchBudget); err != nil {
			return fmt.Errorf("%s: %w", bugs[i].Name, err)
		}
		fmt.Printf("  %-36s ours %-8s rapid %s\n", bugs[i].Name, found(hunts[i].ours), found(hunts[i].peer))
		return nil
	})
	if err != nil {
		return figure{}, err
	}
	var ours, peer []float64
	var weMiss, peerMisses []string
	for i, h := range hunts {
		if h.ours == 0 {
			weMiss = append(weMiss, bugs[i].Name)
		}
		if h.peer == 0 {
			peerMisses = append(peerMisses, bugs[i].Name)
		} else if h.ours != 0 {
			ours, peer = append(ours, h.ours), append(peer, h.peer)
		}
	}
	if len(ours) == 0 {
		return figure{}, errors.New("no bug of the sample was found by both sides; raise --bugs")
	}
	return times(median(ours), median(peer),
		fmt.Sprintf("%d of %d planted bugs, drawn with seed %d; both sides find %d", len(bugs), all, m.Seed, len(ours)),
		fmt.Sprintf("rapid misses %d in %s %v", len(peerMisses), searchBudget, peerMisses),
		fmt.Sprintf("we miss %d %v", len(weMiss), weMiss)), nil
}

func found(seconds float64) string {
	if seconds == 0 {
		return "misses"
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func (m *match) hunt(bug planted.Bug, budget time.Duration) (h hunt, err error) {
	ours, remove, err := plant(bug, m.root, ".", func(o *mutants.Overlay) (mutants.Program, error) { return o.Build(m.ctx, "./cmd/bridgecheck") })
	if err != nil {
		return h, err
	}
	defer remove()
	plain, remove, err := plant(bug, m.root, benchModule, func(o *mutants.Overlay) (mutants.Program, error) { return o.BuildTest(m.ctx, "./plain") })
	if err != nil {
		return h, err
	}
	defer remove()
	seed := fmt.Sprint(m.Seed)
	u, err := m.run(ours.with(oneCore),
		"check", "--seeds-only", "--jobs", "1", "--seed", seed, "--duration", budget.String(), "--out", "bug-"+bug.Name)
	if u.exit == 1 {
		h.ours = u.cpu
	} else if u.exit != 0 && u.exit != 3 {
		return h, err
	}
	ctx, cancel := context.WithTimeout(m.ctx, hangAfter)
	defer cancel()
	u, err = account(m.command(ctx, plain.with(oneCore, roomyHeap), "-test.run", "TestRapid", "-seed", seed, "-for", budget.String()))
	switch {
	case strings.Contains(u.stdout, "--- FAIL"):
		h.peer = u.cpu
	case ctx.Err() != nil, len(bug.Patches) > 0 && u.exit == crashed:
		// A bug that hangs or kills the test leaves no counterexample.
	case err != nil:
		return h, err
	}
	return h, m.ctx.Err()
}
