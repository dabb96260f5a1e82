package traffic

import (
	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// Glance is what other clients had a server do during a scan.
type Glance struct {
	Ops float64 `json:"ops_per_second"`
	// Share is the part of the main thread in their commands.
	Share float64 `json:"share"`
}

// GlanceAt compares INFO all from before and after a scan, which cost as given. It is zero if they do not tell.
func GlanceAt(before, after serverinfo.Info, scan keyspace.ScanCost) Glance {
	seconds := rise(before, after, "server_time_usec") / 1e6
	if before == nil || seconds <= 0 || before["run_id"] != after["run_id"] {
		return Glance{}
	}
	// A short scan leaves little time, in which our other commands would weigh too much.
	const leastSeconds, otherOwnCommands, otherOwnSeconds = 0.02, 100, 0.005
	earlier, busy := activity.UsageOf(before), -scan.ServerSeconds-otherOwnSeconds
	for name, usage := range activity.UsageOf(after) {
		if name != "exec" {
			busy += float64(usage.Microseconds-earlier[name].Microseconds) / 1e6
		}
	}
	calls := rise(before, after, "total_commands_processed") - float64(scan.Commands+otherOwnCommands)
	seconds = max(seconds, leastSeconds)
	return Glance{Ops: max(0, calls/seconds), Share: min(1, max(0, busy/seconds))}
}

// Busy reports whether the work is worth a closer look.
func (g Glance) Busy() bool { return g.Ops >= 10*hotRate || g.Share >= hotLoad }
