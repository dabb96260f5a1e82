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
			if impact.Evicted > 0 && j.report.Traffic != nil && j.Servers.AllowEvictions {
				text += " The search for hot keys may have evicted more."
			}
			j.report.Warnings = append(j.report.Warnings, text)
		}
		if len(impact.Spared) > 0 && !writes {
			j.report.Warnings = append(j.report.Warnings, fmt.Sprintf(
				"%s is nearly full, so these commands were not sent: %s. Each takes 24 KiB of its memory at first use. --allow-evictions sends them.",
				impact.Addr, strings.Join(impact.Spared, ", ")))
		}
	}
}

// impactText is empty if the run did no harm, or none that counts beside the server's own evictions.
func impactText(impact conn.Impact) string {
	free, taken := max(0, impact.Room.Free()), impact.Added+conn.ReserveBytes
	ourKeys := min(impact.Evicted, taken/max(1, impact.KeyBytes)+1)
	evicted := fmt.Sprintf("%s evicted %s during this run.", impact.Addr, wording.Plural(impact.Evicted, "key"))
	added := "made the server keep about " + keyspace.FormatSize(impact.Added) + " of command statistics"
	tipped := ": this run " + added + ", and only " + keyspace.FormatSize(free) + " was free. To make room, raise maxmemory by 1 MiB."
	share := " can explain all of them."
	if ourKeys < impact.Evicted {
		share = " can explain at most about " + wording.Plural(ourKeys, "key") + " of those."
	}
	switch {
	case impact.Unknown:
		return impact.Addr + " is nearly full and did not answer at the end. It may have evicted keys during this run."
	case taken <= impact.Negligible || ourKeys*100 < impact.Evicted:
		return ""
	case impact.Evicted > 0 && impact.Added > 0:
		return evicted + " This run " + added + ". That and its connection" + share
	case impact.Evicted > 0:
		return evicted + " This run's connection" + share
	case impact.Added == 0 || taken <= free:
		return ""
	case impact.Room.Evicts():
		return impact.Addr + " may now evict keys" + tipped
	case free == 0:
		return impact.Addr + " was already full at the start of this run, which " + added + "."
	}
	return impact.Addr + " may now refuse writes" + tipped
}
