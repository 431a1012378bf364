// Package torture tests what simulation cannot see: real processes that are
// killed, a disk that loses power or fills up, damaged copies, and a large
// fleet. It has only tests. They run in a short form by default, and in full with
//
//	go test ./internal/torture -long -v -count=1 -timeout 15m
//
// The flag -seed fixes the random choices and the faults. The operating system still picks the
// interleaving, so a failure may need several runs to recur. The tests that start servers need Linux.
//
// The kill and power tests run in rounds of concurrent calls. After each, Porcupine must find an order
// of the calls in which the model gives every reply and ends with the stored rows. An operation may have
// seen any second between its call and its return, and a call that got no reply may have happened once
// or never. A test fails if Porcupine runs out of time, or if a kind of fault never struck.
//
// The failing disk is a SQLite VFS. It has no shared memory, so it takes one connection, with
// locking_mode=EXCLUSIVE. Creating or deleting a file on it counts as durable at once.
package torture
