package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func blockingChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "lazyfree-off", Title: "Large values are freed on the main thread",
			Trigger: "Any of lazyfree-lazy-expire, -server-del, -user-del, -eviction (if the server evicts) and replica-lazy-flush " +
				"(on a replica) is no.",
			Why: "Freeing a collection of a million elements stops every client for some hundred milliseconds.",
			Fix: "Turn lazy freeing on. It changes when memory is returned, not what clients see.",
		},
		grade: always(low), hiddenBy: []string{"bigkey-blocking-free"}, judge: lazyfreeOff,
	}, {
		Rule: rule.Rule{
			ID: "bigkey-blocking-free", Title: "A bigkey will block the server when it goes",
			ExplainsBigkeys: true,
			Trigger: "A collection of 10,000 elements or more can expire or be evicted, and lazy freeing is off for that " +
				"case. High from 500,000. Lists and streams, which are freed faster, are one grade lower.",
			Why: "Every client waits while the key is freed, and the slow log shows nothing, because no command caused it.",
			Fix: "Turn lazy freeing on. `redisops inspect` says how to make a key smaller.",
		},
		grade: always(medium), judge: blockingFree,
	}, {
		Rule: rule.Rule{
			ID: "keys-command-in-use", Title: "Something runs KEYS",
			Trigger: "KEYS has been called 10 times or more, and at least once a day on average; " +
				"or between two samples (--resample). High if a call takes over 10 ms on average.",
			Why: "KEYS walks the whole database in one step, and gets slower as the data grows.",
			Fix: "Find the caller and move it to SCAN; then deny KEYS to its user.",
		},
		grade: always(medium), judge: keysInUse,
	}, {
		Rule: rule.Rule{
			ID: "slow-commands", Title: "Commands have blocked the server",
			Trigger: "The slow log has a command of 100 ms or more from the last 24 hours. High from 1 s.",
			Why:     "The server runs one command at a time, so every client waited that long.",
			Fix: "Read collections in pages, and use UNLINK for DEL, SCAN for KEYS and BGSAVE for SAVE. " +
				"`redisops bigkeys` finds the keys behind slow commands.",
		},
		grade: always(medium), judge: slowCommands,
	}, {
		Rule: rule.Rule{
			ID: "fork-or-fsync-stalls", Title: "Saving pauses the server",
			Trigger: "The last fork took over 100 ms, on a server that still saves or has replicas. " +
				"Or aof_delayed_fsync is 10 or more, and at least 1 a day; or it rises between two samples (--resample).",
			Why: "No command runs during a fork, nor while a write to the AOF waits for a slow disk.",
			Fix: "Forks get shorter with smaller shards and with transparent huge pages off. " +
				"Delayed flushes need a faster disk, or one that is not shared.",
		},
		grade: always(medium), judge: stalls,
	}}
}

// eagerFrees lists the lazy-free settings that matter here and are off.
func (v *view) eagerFrees() (names []string, fix []change) {
	settings := []string{"lazyfree-lazy-expire", "lazyfree-lazy-server-del", "lazyfree-lazy-user-del"}
	if v.evicting() {
		settings = append(settings, "lazyfree-lazy-eviction")
	}
	if v.isReplica() {
		settings = append(settings, "replica-lazy-flush")
	}
	for _, setting := range settings {
		if !v.on(setting) {
			names = append(names, setting)
		}
	}
	if names == nil {
		return nil, nil
	}
	// The fix covers every role, since roles and policies change.
	for _, setting := range []string{"lazyfree-lazy-expire", "lazyfree-lazy-eviction", "lazyfree-lazy-server-del",
		"lazyfree-lazy-user-del", "replica-lazy-flush"} {
		if !v.on(setting) {
			fix = append(fix, change{setting, "yes"})
		}
	}
	return names, fix
}

func lazyfreeOff(v *view) {
	if names, fix := v.eagerFrees(); names != nil {
		v.report(finding{
			message: "Large values are freed on the main thread, which stalls all clients.", cite: names, commands: v.set(fix...),
		})
	}
}

func blockingFree(v *view) {
	expiry, eviction := !v.on("lazyfree-lazy-expire"), v.evicting() && !v.on("lazyfree-lazy-eviction")
	if !expiry && !eviction {
		return
	}
	totals := v.ownTotals(keyspace.FieldType | keyspace.FieldExpiry | keyspace.FieldLength)
	for _, kind := range []struct {
		subject      string
		keys         *evictables
		usual, worst rule.Severity
	}{{"hashes and sets", &totals.slowToFree, medium, high}, {"lists and streams", &totals.packed, low, medium}} {
		keys, event := &kind.keys.expiring, "expire"
		if eviction {
			keys, event = kind.keys.under(v), "are evicted"
		}
		if keys.count == 0 {
			continue
		}
		if expiry && eviction {
			event = "expire or are evicted"
		}
		names, fix := v.eagerFrees()
		f := finding{
			subject: kind.subject, message: fmt.Sprintf("Large %s will stall all clients when they %s.", kind.subject, event),
			grade: always(kind.usual), cite: names, keys: keys, commands: v.set(fix...),
			evidence: []string{"the longest has " + wording.Plural(keys.heaviest(), "element")},
		}
		if keys.heaviest() >= 500_000 {
			f.grade = always(kind.worst)
		}
		v.report(f)
	}
}

func keysInUse(v *view) {
	later, _ := v.node.Later.Items("cmdstat_keys").Int("calls")
	if !v.recurs(v.calls("keys"), later) {
		return
	}
	f := finding{
		message: "Clients run KEYS, which walks the whole database in one step.", cite: []string{"cmdstat_keys", "uptime_in_seconds"},
		commands: run("See who calls it. The slow log has the address of each slow call:", "SLOWLOG GET 128"),
	}
	if microseconds, _ := v.node.Info.Items("cmdstat_keys").Float("usec_per_call"); microseconds > 10_000 {
		f.grade = always(high)
	}
	v.report(f)
}

func slowCommands(v *view) {
	const slow = 100 * time.Millisecond
	if !v.from(serverinfo.InputSlowLog) {
		return
	}
	now := time.UnixMicro(v.counter("server_time_usec"))
	durations := map[string][]time.Duration{}
	for _, entry := range v.node.SlowLog {
		if entry.Took >= slow && now.Sub(entry.At) <= 24*time.Hour {
			durations[entry.Name] = append(durations[entry.Name], entry.Took)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(durations)) {
		longest := slices.Max(durations[name])
		shown := spell(strings.ToUpper(name))
		if name == "" {
			shown = "A command whose name could not be confirmed"
		}
		f := finding{
			subject: spell(name), message: shown + " has blocked the server for 100 ms or more.",
			evidence: []string{fmt.Sprintf("%s in the last 24 h, the longest %v", wording.Plural(int64(len(durations[name])), "slow call"),
				longest.Round(time.Millisecond))},
			commands: run("See the keys and the callers:", "SLOWLOG GET 128"),
		}
		if longest >= time.Second {
			f.grade = always(high)
		}
		v.report(f)
	}
	threshold := v.number("slowlog-log-slower-than")
	if threshold < 0 || threshold > slow.Microseconds() || v.number("slowlog-max-len") == 0 {
		v.needs("the slow log is off, or records only commands over 100 ms")
	}
}

func stalls(v *view) {
	look := run("See the pauses that the server recorded, if latency-monitor-threshold is set:", "LATENCY DOCTOR")
	if v.counter("latest_fork_usec") > 100_000 && !v.surely(func() bool { return !v.forks() }) {
		v.report(finding{
			subject: "fork", message: "The last fork paused the server for over 100 ms.",
			cite: []string{"latest_fork_usec", "used_memory"}, commands: look,
		})
	}
	if v.fieldRecurs("aof_delayed_fsync") {
		v.report(finding{
			subject: "fsync", message: "The disk has lagged seconds behind the AOF.",
			cite: []string{"aof_delayed_fsync", "uptime_in_seconds"}, commands: look,
		})
	}
}
