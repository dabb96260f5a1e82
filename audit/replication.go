package audit

import (
	"fmt"
	"net"
	"slices"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func replicationChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "master-without-persistence", Title: "A restart would empty the replicas too",
			Trigger: "A primary has replicas, and neither snapshots nor an AOF.",
			Why:     "If it restarts before a failover, it comes back empty. Its replicas then copy that, and erase their own files.",
			Fix:     aofFix + " Until then, turn automatic restarts off.",
		},
		grade: grade{medium, critical}, judge: masterWithoutPersistence,
	}, {
		Rule: rule.Rule{
			ID: "replica-out-of-sync", Title: "A replica is not following its primary",
			Trigger: "A replica's link is down or not online (high during a full synchronisation, or with a lag over 10 s).",
			Why:     "The replica serves old data, and a failover to it loses writes.",
			Fix:     "Do not promote the replica. Its log names the cause: the network, a wrong masterauth, or an output buffer limit.",
		},
		grade: grade{high, critical}, judge: outOfSync,
	}, {
		Rule: rule.Rule{
			ID: "repl-timeout-too-low", Title: "An idle replication link times out",
			Trigger: "repl-timeout is not above repl-ping-replica-period.",
			Why:     "When there are no writes, the replica disconnects before the next ping, again and again.",
			Fix:     "Make the timeout several times the ping period, on all nodes. The defaults are 60 and 10 seconds.",
		},
		grade: grade{medium, high}, judge: timeoutTooLow,
	}, {
		Rule: rule.Rule{
			ID: "replica-writable", Title: "A replica accepts writes",
			Trigger: "A replica has replica-read-only no.",
			Why:     "A write to it reaches no other node, and is lost at the next full synchronisation.",
			Fix:     "Make the replica read-only.",
		},
		grade: grade{low, high}, judge: writableReplica,
	}, {
		Rule: rule.Rule{
			ID: "replica-memory-mismatch", Title: "A replica cannot hold its primary's data",
			Trigger: "A replica's maxmemory is under its primary's or under its own use, or replica-ignore-maxmemory is no.",
			Why:     "The replica evicts keys or refuses writes, now or as soon as it is promoted.",
			Fix:     "Give every node the same limit and policy, and leave eviction to the primary.",
		},
		grade: grade{medium, high}, judge: memoryMismatch,
	}, {
		Rule: rule.Rule{
			ID: "min-replicas-unmet", Title: "Writes are refused for lack of replicas",
			Trigger: "A primary has fewer good replicas than min-replicas-to-write.",
			Why:     "Every write fails with NOREPLICAS.",
			Fix:     "Bring the replicas back. Lowering min-replicas-to-write allows writes sooner, but with fewer copies.",
		},
		grade: always(critical), judge: minReplicasUnmet,
	}, {
		Rule: rule.Rule{
			ID: "min-replicas-unset", Title: "An isolated primary keeps accepting writes",
			Trigger: "A primary has replicas, and min-replicas-to-write or min-replicas-max-lag is 0.",
			Why:     "If it loses its replicas, it still accepts writes. A failover then discards those writes.",
			Fix:     "With two or more replicas, require one. With only one, add a second first, or writes stop whenever it is down.",
		},
		grade: grade{silent, low}, judge: minReplicasUnset,
	}}
}

func (v *view) emptiesReplicas() bool { return !v.persists() && !v.isReplica() && v.hasReplicas() }

func masterWithoutPersistence(v *view) {
	if v.surely(func() bool { return !v.hasReplicas() }) || v.surely(v.isReplica) || !v.emptiesReplicas() {
		return
	}
	v.report(finding{
		message: "This primary saves nothing. If it restarts, it comes back empty and empties its replicas.",
		cite:    []string{"save", "appendonly", "connected_slaves"}, commands: v.enableAOF(),
	})
}

func outOfSync(v *view) {
	lesser := grade{medium, high}
	look := run("See the state of the link:", "INFO replication")
	if v.field("role") == "slave" && v.field("master_link_status") != "up" {
		f := finding{
			subject: "link", message: "This replica has lost the link to its primary.", commands: look,
			cite: []string{"master_link_status", "master_link_down_since_seconds", "master_host", "master_port"},
		}
		if v.node.Info["master_sync_in_progress"] == "1" {
			f.grade, f.message = lesser, "This replica is in the middle of a full synchronisation."
		}
		v.report(f)
	}
	var syncing, lagging []string
	for _, replica := range v.node.Info.Replicas() {
		line := spell(fmt.Sprintf("%s state=%s lag=%d", net.JoinHostPort(replica.Host, replica.Port), replica.State, replica.Lag))
		switch {
		case replica.Port == "0": // a client that fetches a backup
		case replica.State != "online":
			syncing = append(syncing, line)
		case replica.Lag > 10:
			lagging = append(lagging, line)
		}
	}
	if syncing != nil {
		v.report(finding{
			subject: "state", message: "A replica is connected but does not have the data yet.", evidence: syncing, commands: look,
		})
	}
	if lagging != nil {
		v.report(finding{
			subject: "lag", grade: lesser, message: "A replica has acknowledged nothing for over 10 seconds.", evidence: lagging,
			commands: look,
		})
	}
}

func timeoutTooLow(v *view) {
	const ping = "repl-ping-replica-period"
	pinger := v
	if primary := v.primary(); primary != nil && primary.hasSetting(ping) {
		pinger = primary
	}
	if period := pinger.number(ping); v.number("repl-timeout") <= period {
		v.report(finding{
			message: "repl-timeout is no longer than the time between pings, so an idle link keeps timing out.",
			cite:    []string{"repl-timeout"}, evidence: []string{pinger.cite(ping)}, place: v.node.Settings["repl-timeout"].Place,
			commands: v.set(change{"repl-timeout", fmt.Sprint(max(60, 6*period))}),
		})
	}
}

func writableReplica(v *view) {
	if v.isReplica() && !v.on("replica-read-only") {
		v.report(finding{
			message: "This replica accepts writes that no other node will see.", cite: []string{"replica-read-only"},
			commands: v.set(change{"replica-read-only", "yes"}),
		})
	}
}

func memoryMismatch(v *view) {
	if !v.isReplica() || v.limit() == 0 {
		return
	}
	v.part(func() {
		if !v.on("replica-ignore-maxmemory") {
			v.report(finding{
				subject: "replica-ignore-maxmemory", message: "This replica evicts keys by itself, so it can lack keys that its primary has.",
				cite: []string{"replica-ignore-maxmemory", "maxmemory"}, commands: v.set(change{"replica-ignore-maxmemory", "yes"}),
			})
		}
	})
	if v.number("replica-priority") == 0 {
		return
	}
	f := finding{subject: "maxmemory", cite: []string{"maxmemory", "used_memory"}}
	primary := v.primary()
	known := primary != nil && primary.hasSetting("maxmemory")
	switch {
	case known && (primary.limit() == 0 || primary.limit() > v.limit()):
		f.message, f.evidence = "This replica has a lower memory limit than its primary.", []string{"primary: " + primary.cite("maxmemory")}
		f.commands = slices.Concat(
			say("Go on only if the replica has as much RAM as its primary."), v.set(change{"maxmemory", primary.setting("maxmemory")}))
	case known && primary.limit() == v.limit():
		return // a full cache keeps its replicas at the limit too
	case v.fill() > 1:
		f.message, f.figure, f.commands = "This replica is over its memory limit.", v.usedOfLimit(), v.moreRoom()
	default:
		if !known {
			v.needs("needs the primary's maxmemory: audit the primary too")
		}
		return
	}
	v.report(f)
}

func minReplicasUnmet(v *view) {
	good, guarded := v.node.Info.Int("min_slaves_good_slaves")
	if v.field("role") == "master" && guarded && good < v.number("min-replicas-to-write") {
		v.report(finding{
			message: "There are too few good replicas, and the server is refusing writes with NOREPLICAS.",
			figure:  fmt.Sprintf("%s, min-replicas-to-write %d", wording.Plural(good, "good replica"), v.number("min-replicas-to-write")),
			cite:    []string{"min-replicas-to-write", "min-replicas-max-lag", "min_slaves_good_slaves"},
			commands: slices.Concat(
				say("Go on only if the replicas cannot be restored soon. Set the old value again when they are back."),
				v.setNow(change{"min-replicas-to-write", fmt.Sprint(good)})),
		})
	}
}

func minReplicasUnset(v *view) {
	guarded := func() bool { return v.number("min-replicas-to-write") > 0 && v.number("min-replicas-max-lag") > 0 }
	if v.surely(guarded) || v.isReplica() || !v.hasReplicas() || guarded() {
		return
	}
	// A client that fetches a backup has no port, and a lagging replica does not count.
	isGood := func(r serverinfo.Replica) bool { return r.State == "online" && r.Port != "0" && r.Lag < 10 }
	steps := say("Add a second replica, then audit again.")
	if good := slices.DeleteFunc(v.node.Info.Replicas(), func(r serverinfo.Replica) bool { return !isGood(r) }); len(good) >= 2 {
		steps = slices.Concat(
			say("After the next step, writes are refused while no replica is connected."),
			v.set(change{"min-replicas-to-write", "1"}, change{"min-replicas-max-lag", "10"}))
	}
	v.report(finding{
		message: "This primary accepts writes even when no replica receives them.",
		cite:    []string{"min-replicas-to-write", "min-replicas-max-lag", "connected_slaves"}, commands: steps,
	})
}
