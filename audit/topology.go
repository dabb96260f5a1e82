package audit

import (
	"fmt"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func topologyChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "cluster-coverage", Title: "One lost shard stops the whole cluster",
			Trigger: "cluster-require-full-coverage is yes (critical on any cluster that has slots without a primary).",
			Why:     "While one slot has no primary, every node answers CLUSTERDOWN.",
			Fix:     "Restore the failed shard, or promote its replica. On a cache, set cluster-require-full-coverage to no.",
		},
		grade: grade{low, silent}, judge: clusterCoverage,
	}, {
		Rule: rule.Rule{
			ID: "shard-without-replica", Title: "A shard has no replica",
			Trigger: "A primary in a cluster or under Sentinel has no connected replica.",
			Why:     "If it fails, its keys are unavailable, and they are lost if its disk is lost.",
			Fix:     "Add a replica on another machine. Use an empty server: a new replica deletes its own data.",
		},
		grade: grade{low, high}, judge: shardWithoutReplica,
	}, {
		Rule: rule.Rule{
			ID: "sentinel-quorum", Title: "Sentinel cannot fail over",
			Trigger: "Fewer Sentinels answer than the quorum, or than a majority (medium if just enough answer).",
			Why:     "If the primary fails, no replica takes over.",
			Fix: "Run three or more Sentinels on separate machines, with a majority as the quorum. " +
				"To forget removed Sentinels, run SENTINEL RESET on one at a time.",
		},
		grade: grade{high, critical}, scope: eachSentinel, judge: sentinelQuorum,
	}, {
		Rule: rule.Rule{
			ID: "settings-differ", Title: "Nodes have different settings",
			Trigger: "Nodes differ in their version or in a setting (medium for memory and persistence).",
			Why:     "The shards behave differently, or a failover changes the behaviour.",
			Fix: "Set the right value on the other nodes while they run. " +
				"Raise limits rather than lower them, and never turn the AOF on by a restart.",
		},
		grade: always(low), scope: wholeDeployment, judge: settingsDiffer,
	}}
}

func clusterCoverage(v *view) {
	const coverage = "cluster-require-full-coverage"
	if !v.clustered() {
		return
	}
	v.part(func() {
		if !v.from(serverinfo.InputCluster) {
			return
		}
		state := v.node.Cluster
		assigned, _ := state.Int("cluster_slots_assigned")
		failed, _ := state.Int("cluster_slots_fail")
		message := "The cluster is down and answers CLUSTERDOWN."
		if state["cluster_state"] == "ok" {
			if assigned == 16384 && failed == 0 {
				return
			}
			message = "Some slots have no working primary, so their keys are unavailable."
		}
		v.report(finding{
			subject: "state", grade: always(critical), message: message,
			evidence: []string{"cluster_state:" + spell(state["cluster_state"]), fmt.Sprintf("cluster_slots_assigned:%d", assigned),
				fmt.Sprintf("cluster_slots_fail:%d", failed)},
			commands: run("See which primary has failed, or which slots have none:", "CLUSTER NODES"),
		})
	})
	if v.on(coverage) {
		v.report(finding{
			subject: coverage, message: "Losing one shard would stop all the others too.", cite: []string{coverage},
			commands: v.set(change{coverage, "no"}),
		})
	}
}

func shardWithoutReplica(v *view) {
	join := run("Add a new, empty server to the cluster with CLUSTER MEET. On the new server, never on this one, run:",
		"CLUSTER REPLICATE <primary id>")
	if len(v.sentinels) > 0 {
		join = slices.Concat(
			say("Start a new, empty server with this one's settings and users."),
			run("On the new server, never on this one, run:", "REPLICAOF <primary host> <primary port>"),
			write("On the new server, write this at the end of its redis.conf:", "replicaof <primary host> <primary port>"))
	} else if !v.clustered() {
		return
	}
	if !v.isReplica() && !v.node.Slotless && !v.hasReplicas() {
		v.report(finding{message: "This primary has no replica to take over from it.", cite: []string{"connected_slaves"}, commands: join})
	}
}

func sentinelQuorum(v *view) {
	if !v.from(serverinfo.InputSentinel) {
		return
	}
	for _, watch := range v.node.Watches {
		needed := max(watch.Quorum, watch.Known/2+1)
		f := finding{
			subject: spell(watch.Primary), message: fmt.Sprintf("Too few Sentinels answer to fail over %s.", spell(watch.Primary)),
			figure:   fmt.Sprintf("%d of %s usable, %d needed", watch.Usable, wording.Plural(watch.Known, "Sentinel"), needed),
			evidence: []string{fmt.Sprintf("quorum %d", watch.Quorum)},
			commands: run("Start the missing Sentinels, then check:", "SENTINEL CKQUORUM "+word(watch.Primary)),
		}
		if majority := watch.Known/2 + 1; watch.Quorum > majority && watch.Usable >= majority {
			f.commands = run("On every Sentinel, run:", fmt.Sprintf("SENTINEL SET %s quorum %d", word(watch.Primary), majority))
		}
		if watch.Usable == needed {
			f.grade, f.message = always(medium), fmt.Sprintf("If one Sentinel is lost, the rest cannot fail over %s.", spell(watch.Primary))
		}
		if watch.Usable <= needed {
			v.report(f)
		}
	}
}

func settingsDiffer(v *view) {
	if len(v.servers) < 2 {
		v.needs("needs more than one node")
		return
	}
	if lines := v.differences(v.servers, func(n *view) string { return n.node.Product.String() }); lines != nil {
		v.report(finding{
			subject: "version", message: "Nodes run different versions.", evidence: lines,
			fix: "Finish the upgrade, replicas first: an older replica may not read a newer primary's data.",
		})
	}
	primaries := slices.DeleteFunc(slices.Clone(v.servers), func(node *serverinfo.Node) bool { return v.of(node).isReplica() })
	for _, setting := range slices.Concat(vitalSettings, otherSettings) {
		value := func(n *view) string {
			if !n.hasSetting(setting) {
				return ""
			}
			return setting + " " + showValue(setting, n.setting(setting))
		}
		lines := v.differences(v.servers, value)
		if lines == nil {
			continue
		}
		f := finding{subject: setting, message: fmt.Sprintf("Nodes differ in %s.", setting), evidence: lines}
		f.commands = slices.Concat(say("Choose the value, and take the next steps on each node that has another."),
			v.set(change{setting, chosenValue}))
		if setting == "appendonly" {
			f.commands = slices.Concat(say("Take the next steps on each node that has no AOF and should have one."), v.enableAOF())
		}
		// Saving only on replicas, or only on primaries, is often deliberate.
		if slices.Contains(vitalSettings, setting) && (strings.HasPrefix(setting, "maxmemory") || v.differences(primaries, value) != nil) {
			f.grade = always(medium)
		}
		v.report(f)
	}
	for _, node := range v.servers {
		if reply, refused := node.Refused[serverinfo.InputConfig]; refused {
			v.withheld(refusal(serverinfo.InputConfig, reply))
		}
	}
}

// differences lists each known value with its nodes; nil if they all agree.
func (v *view) differences(nodes []*serverinfo.Node, value func(*view) string) []string {
	var groups byText
	for _, node := range nodes {
		if text := value(v.of(node)); text != "" {
			groups.add(text, node.Name)
		}
	}
	if len(groups) < 2 {
		return nil
	}
	var lines []string
	for _, group := range groups {
		lines = append(lines, group.text+" on "+someOf(group.nodes))
	}
	return lines
}
