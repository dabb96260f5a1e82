package traffic

import (
	"cmp"
	"fmt"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func nodeChecks() []check {
	counters := []activity.Part{activity.Counters}
	return []check{{
		Rule: rule.Rule{
			ID: "hot-shard", Title: "One shard does most of the work", Severity: rule.Medium,
			Trigger: "A shard runs 3 times as many operations as the others on average (1,000 a second or more), " +
				"or is 3 times as busy (30% or more). " +
				"High if its main thread is 70% busy.",
			Why: "A cluster is only as fast as its busiest shard, however idle the others are.",
			Fix: "If one key or hash tag is hot, split it or cache it: moving its slot only moves the load. Otherwise move busy slots to other shards.",
		},
		needs: counters, judge: hotShard,
	}, {
		Rule: rule.Rule{
			ID: "main-thread-saturated", Title: "The main thread is fully busy", Severity: rule.High,
			Trigger: "The main thread was 90% busy.",
			Why:     "Requests queue, so a little more traffic makes every reply much slower.",
			Fix: "Start with the command that takes the most time. If all commands together take little, the time goes to the network: " +
				"send commands in pipelines, turn on io-threads, or add shards.",
		},
		needs: counters, judge: saturated,
	}, {
		Rule: rule.Rule{
			ID: "connection-storm", Title: "Clients open connections at a high rate", Severity: rule.Medium,
			Trigger: "100 connections a second or more were opened. High from 1,000 a second, or if any was rejected.",
			Why:     "A new connection costs the main thread as much as many commands, far more with TLS, and at maxclients all others are refused.",
			Fix:     "Keep connections in a pool, and let clients wait longer after each failed try.",
		},
		needs: counters, judge: connectionStorm,
	}, {
		Rule: rule.Rule{
			ID: "client-backlog", Title: "Replies or requests pile up for a client", Severity: rule.Medium,
			Trigger: "The clients of one name and host, other than replicas, have 16 MiB queued, or 1 MiB and a tenth of maxmemory. " +
				"High from a quarter of maxmemory.",
			Why: "What a client has not read counts towards maxmemory, so the server evicts keys or refuses writes for it.",
			Fix: "Make the client read its replies, and send shorter pipelines. maxmemory-clients (7.0) or client-output-buffer-limit sets a limit.",
		},
		needs: []activity.Part{activity.ClientList}, judge: clientBacklog,
	}, {
		Rule: rule.Rule{
			ID: "memory-filling", Title: "The server is running out of memory", Severity: rule.High,
			Trigger: "Writes were refused with OOM (critical). Or memory grew by 1 MiB of data that cannot be evicted, " +
				"and at that rate it reaches maxmemory within an hour.",
			Why: "At maxmemory the server refuses every write that needs memory.",
			Fix: "`redisops check` says what fills the memory, and how to free it.",
		},
		needs: counters, judge: memoryFilling,
	}, {
		Rule: rule.Rule{
			ID: "eviction-burst", Title: "Keys are evicted at a high rate", Severity: rule.Medium,
			Trigger: "1,000 keys a second or more were evicted.",
			Why:     "Commands wait while the server evicts, and each key that is needed again is a miss.",
			Fix:     "Find what writes so much, or raise maxmemory. `redisops check` says what fills the memory.",
		},
		needs: counters, judge: burst("evicted_keys", "evicts"),
	}, {
		Rule: rule.Rule{
			ID: "expiry-burst", Title: "Many keys expire at once", Severity: rule.Medium,
			Trigger: "1,000 keys a second or more expired, and over twice as many as were written.",
			Why:     "Expiry takes up to a quarter of the main thread, and the keys' readers all miss together (cache avalanche).",
			Fix:     "Add a random part to each TTL, such as up to 10% more.",
		},
		needs: counters, judge: expiryBurst,
	}, {
		Rule: rule.Rule{
			ID: "stall-outside-commands", Title: "The server stalls between commands", Severity: rule.Medium,
			Trigger: "A fork, a write to disk or another event of the latency monitor took 100 ms in the window, or the AOF waited for fsync. " +
				"High from 1 s.",
			Why: "Every client waits, and the slow log shows nothing.",
			Fix: "Forks get shorter with smaller shards, and fsync with a disk that is not shared. " +
				"For expiry and eviction, turn on lazyfree-lazy-expire and lazyfree-lazy-eviction.",
		},
		needs: counters, judge: longStalls,
	}, {
		Rule: rule.Rule{
			ID: "script-cache-growing", Title: "Clients send a new script with each call", Severity: rule.Medium,
			Trigger: "The server cached 100 new scripts or more in the window, and at least 10 a second.",
			Why:     "Each is compiled and kept. Before Redis 7.4 and Valkey 8 the cache has no limit.",
			Fix:     "Pass values in KEYS and ARGV, and not in the text of the script.",
		},
		needs: counters, judge: scriptCache,
	}}
}

func hotShard(a *analysis, n *node) []rule.Finding {
	if !a.isHotShard(n) {
		return nil
	}
	ops, load, _ := a.otherShards(n)
	return one(rule.Finding{
		Severity: highIf(n.load >= nearlyFullLoad),
		Message: fmt.Sprintf("The shard %s runs %s and is %s busy; on average the others run %s and are %s busy", n.Name,
			perSecond(n.ops, "operations"), wording.Percent(n.load), perSecond(ops, "operations"), wording.Percent(load)),
	})
}

func saturated(_ *analysis, n *node) []rule.Finding {
	var inCommands float64
	for _, w := range n.work {
		inCommands += w.seconds / n.seconds
	}
	// A main thread that waits for I/O threads spins, which looks like work.
	spins := n.After["io_threads_active"] == "1" && n.After["used_active_time_main_thread"] == "" && inCommands < nearlyFullLoad
	if n.load < 0.9 || spins {
		return nil
	}
	return one(rule.Finding{Message: fmt.Sprintf("The main thread is %s busy; commands take %s of its time",
		wording.Percent(n.load), wording.Percent(min(1, inCommands)))})
}

func connectionStorm(_ *analysis, n *node) []rule.Finding {
	rate, rejected := (n.rise("total_connections_received")-float64(n.Own.Connections))/n.seconds, int64(n.rise("rejected_connections"))
	if rate < 100 && rejected == 0 {
		return nil
	}
	f := rule.Finding{Severity: highIf(rate >= 1000 || rejected > 0), Message: "Clients open " + perSecond(rate, "connections")}
	if kept := int64(n.rise("connected_clients")); float64(kept) >= max(10, rate*n.seconds/2) {
		f.Message += " and do not close them: " + wording.Counted(kept, "more connection is", "more connections are") + " open now"
	}
	if rejected > 0 {
		f.Message += "; " + wording.Counted(rejected, "connection was", "connections were") + " rejected"
	}
	return one(f)
}

func clientBacklog(_ *analysis, n *node) []rule.Finding {
	queued, largest := tally{}, map[string]*activity.Client{}
	for i, c := range n.Clients {
		if label := n.client(c.Address); !c.Replicates() {
			if queued[label] += float64(c.Queued()); largest[label] == nil || c.Queued() > largest[label].Queued() {
				largest[label] = &n.Clients[i]
			}
		}
	}
	limit, _ := n.After.Float("maxmemory")
	first := queued.first(1)
	if len(first) == 0 || queued[first[0]] < min(16<<20, max(1<<20, cmp.Or(limit/10, 16<<20))) {
		return nil
	}
	bytes, holder := queued[first[0]], rule.Holder{Client: &largest[first[0]].Client}
	return one(rule.Finding{
		Severity: highIf(limit > 0 && bytes >= limit/4), Bytes: int64(bytes), Holders: []rule.Holder{holder},
		Message: fmt.Sprintf("%s of replies and requests are queued for clients of one name and host; the largest is %s",
			keyspace.FormatSize(int64(bytes)), holder),
		Commands: []string{
			rule.Say("To free that memory now, close the connection on " + n.Name + ". The client loses those replies."),
			holder.Client.KillCommand(),
		},
	})
}

func keysWithoutTTL(info serverinfo.Info) (keys int64) {
	for _, db := range info.Databases() {
		keys += db.Keys - db.Expires
	}
	return keys
}

// growth is the bytes that other clients' writes added in the window. It goes by the
// reading after our session, and leaves out the histograms of commands that were new.
func (n *node) growth() float64 {
	wrote := false
	for name := range n.work {
		command := n.Commands[name]
		wrote = wrote || command == nil || command.Write
	}
	if !wrote || n.Settled == nil {
		return 0
	}
	added := rise(n.Before, n.Settled, "used_memory") - float64(n.Settled.HistogramBytesSince(n.Before))
	return added * n.seconds / max(n.seconds, n.SettledAfter.Seconds())
}

func memoryFilling(_ *analysis, n *node) []rule.Finding {
	const leastGrowth, horizon = 1 << 20, 3600 // bytes, seconds
	limit, _ := n.After.Float("maxmemory")
	used, _ := n.Settled.Float("used_memory")
	policy, growth, lasting := n.After["maxmemory_policy"], n.growth(), keysWithoutTTL(n.After)-keysWithoutTTL(n.Before)
	stays := policy == "noeviction" || strings.HasPrefix(policy, "volatile") && lasting > 0
	left := max(0, limit-used) / growth * n.seconds
	var f rule.Finding
	switch refused := n.errors("OOM"); {
	case refused > 0:
		f.Severity, f.Message = rule.Critical, "The server is full, and refuses "+perSecond(float64(refused)/n.seconds, "writes")
	case limit > 0 && stays && growth >= leastGrowth && left < horizon && !n.Replica:
		f.Message = fmt.Sprintf("Memory grows by %s a second, and at that rate reaches maxmemory (%s) in %s",
			keyspace.FormatSize(int64(growth/n.seconds)), keyspace.FormatSize(int64(limit)), duration(left))
	default:
		return nil
	}
	if rate := float64(lasting) / n.seconds; rate >= 10 {
		f.Message += "; " + perSecond(rate, "keys") + " are added without a TTL"
	}
	return one(f)
}

func burst(counter, verb string) func(*analysis, *node) []rule.Finding {
	return func(_ *analysis, n *node) []rule.Finding {
		if rate := n.rise(counter) / n.seconds; rate >= hotRate {
			return one(rule.Finding{Message: "The server " + verb + " " + perSecond(rate, "keys")})
		}
		return nil
	}
}

// expiryBurst passes a cache whose keys expire as fast as they come.
func expiryBurst(a *analysis, n *node) []rule.Finding {
	var writes int64
	for name, w := range n.work {
		if command := n.Commands[name]; command != nil && command.Write {
			writes += w.calls
		}
	}
	if n.rise("expired_keys") <= 2*float64(writes) || n.Follows {
		return nil
	}
	return burst("expired_keys", "expires")(a, n)
}

func longStalls(_ *analysis, n *node) (findings []rule.Finding) {
	for _, stall := range n.stalls() {
		f, seconds := rule.Finding{Subject: stall.Event}, *cmp.Or(stall.LatestSeconds, new(float64))
		switch {
		case stall.Age > 0:
			continue
		case seconds >= longCall:
			f.Severity, f.Message = highIf(seconds >= 1), fmt.Sprintf("The server stalled for %s during the event %s", duration(seconds), stall.Event)
		case stall.Event == delayedFsync && stall.Count > 0:
			f.Message = "The disk was too slow for the AOF " + wording.Plural(stall.Count, "time") + ": fsync took over 2 s"
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

func scriptCache(_ *analysis, n *node) []rule.Finding {
	added := n.rise("number_of_cached_scripts") + n.rise("evicted_scripts")
	if added < max(100, 10*n.seconds) {
		return nil
	}
	return one(rule.Finding{Message: "The server compiles " + perSecond(added/n.seconds, "new scripts")})
}
