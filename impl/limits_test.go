package impl_test

import (
	"fmt"
	"testing"
	"time"

	"bridgecheck/model/protocol"
)

func TestReceiptListsAreCutAndTheCommandChangesAll(t *testing.T) {
	for _, n := range []int{protocol.ReceiptListLimit, protocol.ReceiptListLimit + 1} {
		f := inMemory(t)
		for i := range n {
			f.run(fmt.Sprintf("register-agent a%d --workstream w%[1]d --role r --type CHAT --capabilities []", i),
				fmt.Sprintf("ensure-task t%03d --workstream w%[1]d --success s --value 1", i), fmt.Sprint("claim --agent a", i))
		}
		f.now = f.now.Add(protocol.DefaultTaskLeaseSeconds * time.Second)
		r := f.run("recover-stale")
		freed := r.Freed.List()
		if len(freed) != 256 || freed[255] != "t255" || len(r.Raised) != 256 || r.Cut != (n > 256) {
			t.Errorf("of %d tasks, it lists %d and %d workstreams, with cut=%v", n, len(freed), len(r.Raised), r.Cut)
		}
		if free := f.run("status").Status.Free; free != int64(n) {
			t.Errorf("%d of %d tasks are free", free, n)
		}
	}
}
