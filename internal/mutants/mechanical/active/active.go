// Package active says which mutants are switched on. Only the overlay imports it from impl.
package active

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// Variable lists the numbers of the mutants, with spaces between.
const Variable = "BRIDGECHECK_MUTANTS"

var on = func() (on [1 << 14]bool) {
	for _, number := range strings.Fields(os.Getenv(Variable)) {
		n, err := strconv.Atoi(number)
		if err != nil {
			panic(err)
		}
		on[n] = true
	}
	return on
}()

// On reports whether a mutant is switched on.
func On(n int) bool { return on[n] }

// Pick returns one of two values.
func Pick[T any](n int, mutated, original T) T {
	if on[n] {
		return mutated
	}
	return original
}

// Mark writes such a choice into SQL text.
func Mark(n int, mutated, original string) string {
	return fmt.Sprintf("⟦%d¦%s¦%s⟧", n, mutated, original)
}

var mark = regexp.MustCompile(`^(\d+)¦(.*?)¦(.*?)⟧`)

// SQL makes every choice that is marked in the text.
func SQL(text string) string { return Resolve(text, On) }

// Resolve does so for any set of mutants.
func Resolve(text string, on func(int) bool) string {
	pieces := strings.Split(text, "⟦")
	for i, piece := range pieces {
		if m := mark.FindStringSubmatch(piece); m != nil {
			n, _ := strconv.Atoi(m[1]) // They are digits.
			choice := m[3]
			if on(n) {
				choice = m[2]
			}
			pieces[i] = choice + piece[len(m[0]):]
		}
	}
	return strings.Join(pieces, "")
}

// Turn ends an endless loop sooner than a watchdog would, and before it fills the memory.
// The limit is above the number of strings that a payload can hold.
func Turn(turns *int) {
	*turns++
	if *turns > 1<<19 {
		panic("the loop does not end")
	}
}
