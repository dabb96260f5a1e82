package audit

import (
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Shares of maxmemory.
const (
	nearlyFull = 0.80
	almostFull = 0.95
)

const tooSmall = "maxmemory-too-small"

func limitChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "maxmemory-unset", Title: "No memory limit",
			Trigger: "maxmemory is 0.",
			Why:     "The server evicts nothing, and grows until the kernel kills it.",
			Fix: "Choose the eviction policy first. " +
				"Then set a limit well above present use: half of the machine's or container's RAM, or 75% if the server never " +
				"forks.",
		},
		grade: grade{high, medium}, judge: maxmemoryUnset,
	}, {
		Rule: rule.Rule{
			ID: tooSmall, Title: "The memory limit is too small for any data",
			Trigger: "maxmemory is under 2 MiB, or under what the empty server uses.",
			Why:     "A number without a unit means bytes. The server evicts all that it may, then refuses writes.",
			Fix:     "Write the limit with its unit, such as 512mb.",
		},
		grade: always(critical), judge: maxmemoryTooSmall,
	}, {
		Rule: rule.Rule{
			ID: "maxmemory-no-headroom", Title: "The memory limit leaves too little RAM",
			Trigger: "maxmemory is over 90% of RAM, or over 75% on a server that forks (for snapshots, AOF or replicas).",
			Why:     "A fork can double the memory in use, and the kernel kills the server when RAM runs out.",
			Fix:     "Add RAM, or lower the limit. A limit under present use evicts keys or stops writes at once.",
		},
		grade: grade{medium, high}, hiddenBy: []string{tooSmall}, judge: noHeadroom,
	}, {
		Rule: rule.Rule{
			ID: NearLimitRule, Title: "Memory is nearly full",
			Detail:  rule.InMemory,
			Trigger: "80% of maxmemory is in use (critical from 95%), except on a cache that can evict.",
			Why:     "Soon the server will refuse writes, or evict keys that exist nowhere else.",
			Fix: "Raise the limit if the machine has the RAM. " +
				"Otherwise see what uses the memory with `redisops memory`, then delete, trim or shard.",
		},
		grade: always(high), hiddenBy: []string{tooSmall}, judge: nearLimit,
	}, {
		Rule: rule.Rule{
			ID: "writes-rejected-oom", Title: "Writes were refused for lack of memory",
			Trigger: "errorstat_OOM is above 0 (medium if there is room again).",
			Why:     "Clients got OOM errors, and their writes were not stored.",
			Fix:     "Free memory or raise the limit. Check what the application did with the failed writes.",
		},
		grade: grade{high, critical}, hiddenBy: []string{tooSmall}, judge: writesRejected,
	}, {
		Rule: rule.Rule{
			ID: "client-buffers-unbounded", Title: "One slow client can evict keys",
			Trigger: "The server evicts, and client buffers have no limit (high if they take 10% of maxmemory).",
			Why:     "The server evicts keys to make room for replies that a client has not read.",
			Fix:     "Update the server to its latest patch release. Then limit client buffers, well above your largest reply.",
		},
		grade: grade{info, low}, hiddenBy: []string{tooSmall}, judge: clientBuffers,
	}}
}

// mostOfRAM is the share above which a limit is unsafe even without forks.
const mostOfRAM = 0.90

// limitShare is maxmemory as a share of RAM.
func (v *view) limitShare() float64 { return float64(v.limit()) / float64(max(1, v.ram())) }

// safeLimit is the largest limit that leaves room for a fork, if one can happen.
func (v *view) safeLimit() int64 {
	forks := true
	if !v.knows(func() { forks = v.forks() }) || forks {
		return v.ram() / 2 / mb * mb
	}
	return v.ram() / 4 * 3 / mb * mb
}

// setMemory is set for the limit and the policy, which a replica needs first: it
// may take over at any time.
func (v *view) setMemory(changes ...change) []string {
	if !v.managed() && v.surely(v.hasReplicas) {
		return slices.Concat(say("Take the next steps on each replica first, then on this server."), v.set(changes...))
	}
	return v.set(changes...)
}

// setLimit proposes wanted only if the user has said how much RAM there is: what
// a server reports is its host's, which containers and other servers share.
func (v *view) setLimit(wanted func() int64, before ...change) []string {
	if provider := v.node.Info.Provider(); provider != "" {
		return say("%s sets the limit by the size of the node or plan. Choose a larger one, or delete, trim or shard.", provider)
	}
	var limit int64
	fits := func() bool {
		limit = wanted()
		return limit > v.used()+v.used()/4 && limit <= v.safeLimit()
	}
	if v.RAM > 0 && v.surely(fits) {
		return v.setMemory(append(before, change{"maxmemory", confSize(limit)})...)
	}
	text := "Choose a size well above used_memory (INFO memory), and at most half of the RAM of the machine or container."
	if v.RAM > 0 {
		text = fmt.Sprintf("Choose a size well above used_memory (INFO memory), and at most %s.", confSize(v.safeLimit()))
	}
	return slices.Concat(
		say("%s If none fits, stop here: add RAM, or delete, trim or shard.", text),
		v.setMemory(append(before, change{"maxmemory", chosenSize})...))
}

// moreRoom gives the steps for a server that is short of memory.
func (v *view) moreRoom() []string {
	return v.setLimit(func() int64 { return roundUp(max(v.limit(), v.used()) * 3 / 2) })
}

func maxmemoryUnset(v *view) {
	if v.limit() != 0 {
		return
	}
	policy := []change{{"maxmemory-policy", "noeviction"}}
	if !v.store() && !v.holdsQueues() {
		policy[0].value = "allkeys-lru"
		if current, _ := v.lookupSetting("maxmemory-policy"); strings.HasPrefix(current, "allkeys-") {
			policy = nil
		}
	}
	v.report(finding{
		message:  "There is no memory limit, so the server grows until the kernel kills it.",
		cite:     []string{"maxmemory", "used_memory"},
		commands: v.setLimit(v.safeLimit, policy...),
	})
}

func (v *view) limitTooSmall() bool {
	startup, _ := v.node.Info.Int("used_memory_startup")
	return v.limit() > 0 && v.limit() < max(2*mb, startup)
}

func maxmemoryTooSmall(v *view) {
	if v.limitTooSmall() {
		v.report(finding{
			message:  fmt.Sprintf("maxmemory is only %s, which leaves no room for data.", wording.Plural(v.limit(), "byte")),
			cite:     []string{"maxmemory", "used_memory_startup"},
			commands: v.setLimit(v.safeLimit),
		})
	}
}

func noHeadroom(v *view) {
	if v.limit() == 0 {
		return
	}
	share := v.limitShare()
	rdbCopied, _ := v.node.Info.Int("rdb_last_cow_size")
	aofCopied, _ := v.node.Info.Int("aof_last_cow_size")
	f := finding{
		message: fmt.Sprintf("maxmemory is %s of RAM, which leaves too little for forks and buffers.", wording.Percent(share)),
		figure:  "maxmemory " + keyspace.FormatSize(v.limit()) + ", RAM " + keyspace.FormatSize(v.ram()),
		cite:    []string{"maxmemory"},
	}
	switch {
	case share > mostOfRAM, share > 0.75 && v.forks():
	case share >= 0.50 && max(rdbCopied, aofCopied) > v.ram()-v.limit():
		f.grade, f.cite = grade{low, medium}, append(f.cite, "rdb_last_cow_size", "aof_last_cow_size")
	default:
		return
	}
	f.commands = v.setLimit(v.safeLimit)
	v.report(f)
}

func (v *view) usedOfLimit() string {
	return keyspace.FormatSize(v.used()) + " used, maxmemory " + keyspace.FormatSize(v.limit())
}

func nearLimit(v *view) {
	// A replica leaves eviction to its primary; replica-memory-mismatch covers it.
	if v.fill() < nearlyFull || v.isReplica() {
		return
	}
	message := "Memory is nearly full, and writes will be refused."
	if v.evicting() && !v.littleToEvict() {
		if !v.store() {
			return
		}
		message = "Memory is nearly full, and keys will be evicted."
	}
	f := finding{
		message: message, cite: []string{"maxmemory", "maxmemory-policy", "used_memory"},
		figure: v.usedOfLimit(), commands: v.moreRoom(),
	}
	if v.fill() >= almostFull {
		f.grade = always(critical)
	}
	v.report(f)
}

func writesRejected(v *view) {
	v.section("errorstats")
	count, _ := v.node.Info.Items("errorstat_OOM").Int("count")
	if count == 0 {
		if v.node.Info["errorstat_ERRORSTATS_DISABLED"] != "" {
			v.withheld("the server has stopped counting errors: CONFIG RESETSTAT makes it count again")
		}
		return
	}
	f := finding{
		message: "The server has refused writes because memory was full.", figure: wording.Plural(count, "OOM error"),
		cite: []string{"errorstat_OOM", "uptime_in_seconds", "maxmemory", "used_memory"},
	}
	later, _ := v.node.Later.Items("errorstat_OOM").Int("count")
	if later > count {
		f.evidence = []string{wording.Plural(later-count, "more error") + " during --resample"}
	}
	if v.fill() < nearlyFull && later <= count {
		f.grade, f.message = always(medium), "The server has room now, but it refused writes earlier because memory was full."
	} else {
		f.commands = v.moreRoom()
	}
	f.commands = append(f.commands, v.resetCounters("When you have dealt with the refused writes")...)
	v.report(f)
}

func clientBuffers(v *view) {
	if !v.evicting() || v.bufferLimit("normal").hard > 0 {
		return
	}
	if v.hasSetting("maxmemory-clients") && v.setting("maxmemory-clients") != "0" {
		return
	}
	bound := change{"client-output-buffer-limit", "normal " + chosenSize + " 0 0"}
	if v.knownAtLeast(7, 0) {
		bound = change{"maxmemory-clients", chosenSize}
	}
	choose := say("Choose a size several times the most that any client reads at once, in one reply or one pipeline: " +
		"a client that goes over it is disconnected. `redisops bigkeys` shows the largest keys.")
	f := finding{
		message:  "Client buffers have no limit, so one client that does not read its replies can evict keys.",
		cite:     []string{"maxmemory-clients", "client-output-buffer-limit", "mem_clients_normal"},
		commands: slices.Concat(choose, v.set(bound)),
	}
	if buffers, _ := v.node.Info.Int("mem_clients_normal"); buffers > v.limit()/10 {
		f.grade = grade{medium, high}
	}
	v.report(f)
}
