// Package simulation tests several nodes together, in one goroutine and on fake
// clocks, under a seeded schedule of faults. The ledger, the team's files, the
// hook's indexes, the steering decisions and catch-up are the real ones; only
// the network is played. Each team has a guest.
//
//	go test ./test/simulation                            # 200 seeds, or 1,000 with MESHD_FULL=1
//	go test ./test/simulation -seeds 10000 -timeout 1h
//	go test ./test/simulation -seed 1234 -v              # one, with its schedule
package simulation
