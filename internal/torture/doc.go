// Package torture tests what simulation cannot see: real processes that are
// killed, a disk that loses power or fills up, damaged copies, and a large
// fleet. It has only tests. They run in a short form by default, and in full with
//
//	go test ./internal/torture -long -v -count=1 -timeout 15m
package torture
