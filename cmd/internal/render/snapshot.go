package render

import (
	"fmt"
	"slices"

	"redisops/internal/keyspace"
)

// snapshotCost says what snapshots took from the server that gave the most. It is empty if there were none.
func (h *Header) snapshotCost() string {
	var pauses, busy, seconds []float64
	var copied []int64
	var sent int64
	for _, shard := range h.Sources {
		if cost := shard.Snapshot; cost != nil {
			sent += cost.Bytes
			seconds = append(seconds, cost.Seconds)
			pauses = appendKnown(pauses, cost.ForkMS)
			busy = appendKnown(busy, cost.MainThreadSeconds)
			copied = appendKnown(copied, cost.CopiedBytes)
		}
	}
	if len(seconds) == 0 {
		return ""
	}
	pause, memory, mainThread := "an unknown time", "an unknown amount", "an unknown amount"
	if len(pauses) == len(seconds) {
		pause = fmt.Sprintf("%.1f ms", slices.Max(pauses))
	}
	if len(copied) == len(seconds) {
		memory = keyspace.FormatSize(slices.Max(copied))
	}
	if len(busy) == len(seconds) {
		mainThread = "at most " + secondsText(slices.Max(busy))
	}
	cost := fmt.Sprintf("the fork paused it for %s; %s of RAM copied; %s of main-thread CPU time over %s",
		pause, memory, mainThread, secondsText(slices.Max(seconds)))
	if len(seconds) == 1 {
		return fmt.Sprintf("Cost to the server: %s; %s sent", cost, keyspace.FormatSize(sent))
	}
	return fmt.Sprintf("Highest cost to one server: %s; %s sent in %d snapshots", cost, keyspace.FormatSize(sent), len(seconds))
}

func appendKnown[T any](known []T, value *T) []T {
	if value == nil {
		return known
	}
	return append(known, *value)
}
