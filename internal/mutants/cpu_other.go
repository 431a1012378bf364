//go:build !unix

package mutants

import "time"

// childrenCPU returns zero where the system does not say.
func childrenCPU() time.Duration { return 0 }
