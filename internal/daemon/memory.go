package daemon

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// LimitMemory tells the garbage collector how much a service can need, or what the container allows if that is less.
// Without it, one huge input would double the heap for a while. GOMEMLIMIT and GOGC overrule it.
func LimitMemory(bytes int64) {
	SetGarbageShare(2) // Little stays live, so the default would collect all the time.
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		bytes = int64(min(uint64(bytes), container/10*9))
	}
	debug.SetMemoryLimit(bytes)
}

// SetGarbageShare lets this many times the live heap gather between collections. GOGC overrules it.
func SetGarbageShare(share float64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(max(int(share*100), 10))
	}
}
