package main

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// limitMemory tells the garbage collector how much the limits on input can need, or what the container allows if that
// is less. Without it, one huge batch would double the heap for a while. GOMEMLIMIT overrules it.
func limitMemory(s *settings) {
	const baseBytes, bytesPerName = 96 << 20, 200
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // Little stays live, so the default would collect after every batch.
	}
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := baseBytes + int64(s.KafkaMaxBatchBytes) + bytesPerName*int64(max(s.MaxNames, 1_000_000))
	if container, err := memlimit.FromCgroup(); err == nil && container/10*9 < uint64(limit) {
		limit = int64(container / 10 * 9)
	}
	debug.SetMemoryLimit(limit)
}
