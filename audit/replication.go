package audit

import (
	"fmt"
	"net"
	"slices"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func replicationChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "master-without-persistence", Title: "A restart would empty the replicas too",
			Trigger: "A primary has replicas, and neither snapshots nor an AOF.",
			Why: "If it restarts before a failover, it comes back empty, or with an old dump file, and its replicas copy that, " +
				"erasing their own files as well.",
			Fix: aofFix + " Until then, keep supervisors from restarting it.",
		},
		grade: grade{medium, critical}, judge: masterWithoutPersistence,
	}, {
		Rule: rule.Rule{
			ID: "replica-out-of-sync", Title: "A replica is not following its primary",
			Trigger: "A replica's link is down, or its primary lists it as not online. " +
				"One grade lower for a replica that reports a full synchronisation under way, and for a lag of over 10 s.",
			Why: "The replica serves old data or MASTERDOWN errors, and a failover to it loses every write that it missed.",
			Fix: "The replica's log names the cause: the network, a wrong masterauth, or an output buffer limit. " +
				"Do not promote it meanwhile.",
		},
		grade: grade{high, critical}, judge: outOfSync,
	}, {
		Rule: rule.Rule{
			ID: "repl-timeout-too-low", Title: "An idle replication link times out",
			Trigger: "repl-timeout is not above repl-ping-replica-period (the primary's, where it is known).",
			Why:     "When there are no writes, the replica gives up before the next ping arrives, and reconnects over and over.",
			Fix:     "Keep the timeout several times the ping period, on both sides. The defaults are 60 and 10.",
		},
		grade: grade{medium, high}, judge: timeoutTooLow,
	}, {
		Rule: rule.Rule{
			ID: "replica-writable", Title: "A replica accepts writes",
			Trigger: "A replica has replica-read-only no.",
			Why:     "A write sent to it by mistake succeeds, reaches no other node, and disappears at the next full synchronisation.",
			Fix:     "Make the replica read-only.",
		},
		grade: grade{low, high}, judge: writableReplica,
	}, {
		Rule: rule.Rule{
			ID: "replica-memory-mismatch", Title: "A replica cannot hold its primary's data",
			Trigger: "A replica has replica-ignore-maxmemory no; or, unless replica-priority is 0, uses more than its maxmemory or " +
				"has a lower one than its primary.",
			Why: "A replica ignores its limit until it is promoted, and then evicts in bulk or refuses writes. " +
				"One that obeys the limit drops keys that its primary still has.",
			Fix: "Give every node the same limit and policy, and leave eviction to the primary.",
		},
		grade: grade{medium, high}, judge: memoryMismatch,
	}, {
		Rule: rule.Rule{
			ID: "min-replicas-unmet", Title: "Writes are refused for lack of replicas",
			Trigger: "A primary has fewer good replicas than min-replicas-to-write.",
			Why:     "Every write gets NOREPLICAS.",
			Fix: "Bring the replicas back. Lowering min-replicas-to-write restores writes sooner, but they then exist on fewer " +
				"nodes than you asked for.",
		},
		grade: always(critical), judge: minReplicasUnmet,
	}, {
		Rule: rule.Rule{
			ID: "min-replicas-unset", Title: "An isolated primary keeps accepting writes",
			Trigger: "A primary has replicas, and min-replicas-to-write or min-replicas-max-lag is 0.",
			Why:     "Cut off from its replicas, it goes on taking writes, which are discarded when one of them is promoted.",
			Fix: "With two replicas or more, require one. With a single replica that would stop writes whenever it is down, so " +
				"add another first.",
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
				subject: "replica-ignore-maxmemory", message: "This replica applies maxmemory by itself, so it can differ from its primary.",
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
		f.message, f.commands = "This replica holds more than its own memory limit allows.", v.moreRoom()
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
