package cmd

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastMemoryLimit leaves room within 128 MiB for the program's own pages, and
// for what is allocated while a collection runs.
const leastMemoryLimit = 96 << 20

// holdMemoryDown has garbage collected sooner as the process nears 128 MiB,
// unless the user has set a limit.
func holdMemoryDown() {
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveHeap()
	}
}

// followLiveHeap sets the soft limit, now and after every collection.
func followLiveHeap() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(memoryLimitFor(int64(live[0].Value.Uint64())))
	// An object with a pointer is never batched with others, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { followLiveHeap() }, struct{}{})
}

// memoryLimitFor stays well above what is in use: under a fixed limit, a run that
// truly needs more would collect without pause.
func memoryLimitFor(liveBytes int64) int64 {
	const runtimeBytes, outOfReach = 12 << 20, 256 << 20
	if liveBytes > outOfReach {
		return math.MaxInt64
	}
	return max(leastMemoryLimit, liveBytes+liveBytes/4+runtimeBytes)
}
