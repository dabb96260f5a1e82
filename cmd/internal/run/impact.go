package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// lastLookTime bounds the last reading of the servers, which also follows Ctrl-C and the time limit.
const lastLookTime = 2 * time.Second

// warnOfImpacts says what the run did to servers that are short of memory.
func (j *job) warnOfImpacts(ctx context.Context, footprint *conn.Footprint) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), lastLookTime)
	defer stop()
	writes := slices.Contains(writingVerbs, j.report.Verb)
	for _, impact := range footprint.Impacts(ctx) {
		// A receipt has the evictions during the change, but not those that the plan's commands caused.
		if writes && (impact.Added == 0 || impact.Evicted == 0) {
			continue
		}
		if text := impactText(impact); text != "" {
			j.report.Warnings = append(j.report.Warnings, text)
		}
		if len(impact.Spared) > 0 && !writes {
			j.report.Warnings = append(j.report.Warnings, fmt.Sprintf(
				"%s is nearly full, so these commands were not sent: %s. Each takes 24 KiB of its memory at first use. --allow-evictions sends them.",
				impact.Addr, strings.Join(impact.Spared, ", ")))
		}
	}
}

// impactText is empty if the run did no harm and saw no eviction.
func impactText(impact conn.Impact) string {
	free := max(0, impact.Room.Free())
	evicted := fmt.Sprintf("%s evicted %s during this run.", impact.Addr, wording.Plural(impact.Evicted, "key"))
	added := fmt.Sprintf("made the server keep about %s of command statistics, and only %s was free under maxmemory.",
		keyspace.FormatSize(impact.Added), keyspace.FormatSize(free))
	const remedy = " A second run adds nothing more. To make room, raise maxmemory by 1 MiB."
	overfilled := impact.Added > 0 && impact.Added+conn.ReserveBytes > free
	switch {
	case impact.Unknown:
		return impact.Addr + " is nearly full and did not answer at the end. It may have evicted keys during this run."
	case overfilled && impact.Evicted > 0:
		return evicted + " This run " + added + remedy
	case overfilled && impact.Room.Evicts():
		return impact.Addr + " may now evict keys: this run " + added + remedy
	case overfilled:
		return impact.Addr + " may now refuse writes: this run " + added + remedy
	case impact.Evicted > 0:
		return evicted + " It is full, and this run's connection takes memory too. Raise maxmemory, or read a replica or a dump."
	}
	return ""
}
