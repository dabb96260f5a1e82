package bench

import (
	"cmp"
	"slices"
	"testing"

	"redisops/internal/redistest"
)

// medianLoad takes the median of each figure by itself.
func medianLoad(b *testing.B, server *redistest.Server, p program, runs int) serverLoad {
	loads := make([]serverLoad, runs)
	for i := range loads {
		loads[i] = loadOf(b, server, p)
	}
	slices.SortFunc(loads, func(x, y serverLoad) int { return cmp.Compare(x.mainThread, y.mainThread) })
	mainThread := loads[runs/2].mainThread
	slices.SortFunc(loads, func(x, y serverLoad) int { return cmp.Compare(x.Wall, y.Wall) })
	return serverLoad{timing: loads[runs/2].timing, mainThread: mainThread}
}

func BenchmarkSnapshot(b *testing.B) {
	table := newResults(b, "memory --snapshot, 1M mixed keys", "Command", "Time, peak memory", "Server CPU (load)", "Speed-up", "Less server CPU")
	server := mixed.serve(b, benchBuild(b), "--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "0")
	ours := medianLoad(b, server, redisops(b, "memory", server.Addr, "--snapshot"), medianRuns)
	theirs := medianLoad(b, server, cli88(b, server, "--keystats"), fewRuns)
	table.add(slices.Concat([]string{"redis-cli --keystats"}, theirs.cells(), []string{"", ""})...)
	ratios := []string{speedup(ours.Wall, theirs.Wall, 10), speedup(ours.mainThread, theirs.mainThread, 20)}
	table.add(slices.Concat([]string{"redisops memory --snapshot"}, ours.cells(), ratios)...)
}
