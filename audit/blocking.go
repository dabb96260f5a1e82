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
			Trigger: "A lazyfree-lazy-* setting, or replica-lazy-flush on a replica, is no.",
			Why:     "Freeing a million elements stops all clients for some hundred milliseconds.",
			Fix:     "Turn lazy freeing on. Clients see the same data.",
		},
		grade: always(low), hiddenBy: []string{"bigkey-blocking-free"}, judge: lazyfreeOff,
	}, {
		Rule: rule.Rule{
			ID: "bigkey-blocking-free", Title: "A bigkey will block the server when it is removed",
			ExplainsBigkeys: true,
			Trigger: "A collection of 10,000 elements or more can expire or be evicted, and lazy freeing is off (high for hashes and " +
				"sets from 500,000).",
			Why: "All clients wait while the key is freed, and the slow log shows nothing.",
			Fix: "Turn lazy freeing on. `redisops inspect` shows how to make a key smaller.",
		},
		grade: always(medium), judge: blockingFree,
	}, {
		Rule: rule.Rule{
			ID: "keys-command-in-use", Title: "Clients run KEYS",
			Trigger: "KEYS was called 10 times or more, about daily, or during --resample (high if a call averages over 10 ms).",
			Why:     "All clients wait while KEYS reads the whole database.",
			Fix:     "Make the caller use SCAN. Then deny KEYS to its user.",
		},
		grade: always(medium), judge: keysInUse,
	}, {
		Rule: rule.Rule{
			ID: "slow-commands", Title: "Commands have blocked the server",
			Trigger: "The slow log has a command of 100 ms or more from the last 24 hours (high from 1 s).",
			Why:     "All clients waited that long.",
			Fix: "Read collections in pages, and use UNLINK, SCAN and BGSAVE instead of DEL, KEYS and SAVE. " +
				"`redisops bigkeys` finds the large keys.",
		},
		grade: always(medium), judge: slowCommands,
	}, {
		Rule: rule.Rule{
			ID: "fork-or-fsync-stalls", Title: "Saving pauses the server",
			Trigger: "The last fork took over 100 ms, or aof_delayed_fsync keeps rising.",
			Why:     "No command runs during a fork, or while the AOF waits for the disk.",
			Fix:     "For shorter forks, use smaller shards and turn transparent huge pages off. For the AOF, use a faster disk.",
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
			message: "Large values are freed on the main thread, so all clients wait.", cite: names, commands: v.set(fix...),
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
			subject: kind.subject, message: fmt.Sprintf("Large %s will block all clients when they %s.", kind.subject, event),
			grade: always(kind.usual), cite: names, keys: keys, commands: v.set(fix...),
			figure: "up to " + wording.Plural(keys.heaviest(), "element"),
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
		message: "Clients run KEYS, which blocks the server while it reads the whole database.",
		figure:  wording.Plural(max(v.calls("keys"), later), "call") + " so far", cite: []string{"cmdstat_keys", "uptime_in_seconds"},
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
			shown = "An unknown command"
		}
		f := finding{
			subject: spell(name), message: shown + " has blocked the server.",
			figure:   fmt.Sprintf("up to %s; limit %s", wording.Duration(longest.Round(time.Millisecond)), wording.Duration(slow)),
			evidence: []string{wording.Plural(int64(len(durations[name])), "slow call") + " in the last 24 hours"},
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
			subject: "fork", message: "The last fork paused the server.",
			figure: wording.Duration(time.Duration(v.counter("latest_fork_usec"))*time.Microsecond) + "; limit 100ms",
			cite:   []string{"latest_fork_usec", "used_memory"}, commands: look,
		})
	}
	if v.fieldRecurs("aof_delayed_fsync") {
		delayed, _ := v.node.Info.Int("aof_delayed_fsync")
		v.report(finding{
			subject: "fsync", message: "The AOF has waited seconds for a slow disk.",
			figure: wording.Plural(delayed, "time") + " so far",
			cite:   []string{"aof_delayed_fsync", "uptime_in_seconds"}, commands: look,
		})
	}
}
