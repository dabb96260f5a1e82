package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func (d *deployment) answers() *Answers {
	section := &Answers{WhenFull: d.answer(whenFull, memoryNow), OnRestart: d.answer(onContainerRestart, unsavedNow), Pressure: d.pressure()}
	for _, node := range slices.Concat(d.servers, d.sentinels) {
		if node.Name != "" {
			section.Nodes = append(section.Nodes,
				Node{Name: node.Name, Kind: string(node.Origin), Server: node.Product.String(), Role: d.of(node).role()})
		}
	}
	return section
}

func (v *view) role() string {
	switch {
	case v.node.Sentinel:
		return "sentinel"
	case v.surely(v.isReplica):
		return "replica"
	case v.node.Info["role"] != "":
		return "primary"
	}
	return ""
}

// answer puts a question to the primaries, whose fate the replicas share, and
// gives each different answer once. Now describes a node's present state.
func (d *deployment) answer(question, now func(*view) string) []Answer {
	asked := slices.DeleteFunc(slices.Clone(d.servers), func(node *serverinfo.Node) bool {
		return d.of(node).role() == "replica" && (d.Conf == nil || node != d.confOwner())
	})
	if len(asked) == 0 {
		asked = d.servers
	}
	var texts byText
	states := map[string][]string{}
	for _, node := range asked {
		v := d.of(node)
		text := question(v)
		if v.lack != nil {
			text = "Unknown: " + v.lack.Reason + "."
		}
		texts.add(text, node.Name)
		var state string
		if v.knows(func() { state = now(v) }) && state != "" {
			if len(asked) > 1 {
				state = node.Name + ": " + state
			}
			states[text] = append(states[text], state)
		}
	}
	answers := make([]Answer, len(texts))
	for i, said := range texts {
		answers[i] = Answer{Text: said.text, Now: shorten(states[said.text])}
		if len(texts) > 1 {
			answers[i].Nodes = said.nodes
		}
	}
	return answers
}

func whenFull(v *view) string {
	size := keyspace.FormatSize(v.limit())
	_, order, _ := strings.Cut(v.policy(), "-")
	first := cmp.Or(map[string]string{
		"lru": "least recently used first", "lfu": "least often used first", "lrm": "least recently written first",
		"ttl": "nearest expiry first", "random": "at random",
	}[order], "by "+spell(v.policy()))

	var text string
	switch {
	case v.limit() == 0:
		return "There is no memory limit. The server evicts nothing and grows until the machine swaps or the kernel kills it."
	case v.limitTooSmall():
		return fmt.Sprintf("The server is full from the start: the limit of %s leaves no room for data, so writes fail or their keys are "+
			"evicted at once.", size)
	case !v.evicting():
		text = fmt.Sprintf("At %s, writes are refused with OOM errors. Reads and deletes still work, and no key is dropped.", size)
	case v.evictsAnyKey():
		text = fmt.Sprintf("At %s, the server deletes keys to make room, %s. "+
			"Any key can be deleted, with or without a TTL, and no client is told.", size, first)
	case v.surely(v.littleToEvict):
		text = fmt.Sprintf("At %s, the server deletes the few keys that have a TTL, and then refuses writes with OOM errors.", size)
	default:
		text = fmt.Sprintf("At %s, the server deletes keys that have a TTL, %s. That includes locks and sessions. "+
			"When none are left, writes are refused.", size, first)
	}
	if v.surely(func() bool { return v.limitShare() > mostOfRAM }) {
		return fmt.Sprintf("The kernel will probably kill the server first, because maxmemory is %s of RAM. If not: %s",
			wording.Percent(v.limitShare()), text)
	}
	if v.surely(func() bool { return v.isReplica() && v.setting("replica-ignore-maxmemory") != "no" }) {
		return "A replica ignores its limit, and holds all of its primary's data. After it is promoted: " + text
	}
	return text
}

func memoryNow(v *view) string {
	state := keyspace.FormatSize(v.used()) + " in use"
	if v.limit() > 0 {
		state += ", " + wording.Percent(v.fill()) + " of the limit"
	}
	if v.evictsTTLKeys() {
		_, share := v.evictable()
		state += "; " + share
	}
	if v.loading() {
		state += "; still loading"
	}
	return state
}

func onRestart(v *view) string {
	text := lostOnRestart(v)
	if v.Conf == nil && v.node.Origin != serverinfo.OriginConf && v.aof() {
		return text + " This is true only if its redis.conf turns the AOF on too: check that with --conf."
	}
	if v.Conf == nil || v.node != v.confOwner() {
		return text
	}
	file := v.of(v.Conf)
	drifts := func(setting string) bool { return v.surely(func() bool { return v.drifts(file, setting) }) }
	switch {
	case file.cannotStart():
		return "The server would stay down: its file has a line that it refuses. Correct the file before any restart."
	case v.surely(func() bool { return v.restartsEmpty(file) }):
		return "Everything. The file turns the AOF on, but the server is not writing one, so it would ignore its snapshot and start " +
			"empty, or from an outdated AOF."
	case drifts("dir") || drifts("dbfilename") && !v.aof():
		return "Possibly everything. The file names another place for the data, so the server would load whatever is there, or nothing."
	case drifts("appendonly") && v.aof():
		return "The AOF would be ignored, because the file does not turn it on. " +
			"The server would go back to its last snapshot, or start empty if there is none."
	case drifts("replicaof") && file.isReplica():
		return "Possibly everything. The file makes it a replica of another server, whose data would replace its own."
	case slices.ContainsFunc(slices.Concat(vitalSettings, ownSettings, otherSettings), drifts):
		text += " It would come back with different settings: see config-drift."
	}
	return text
}

func (v *view) cannotStart() bool {
	return slices.ContainsFunc(v.node.Problems, func(p serverinfo.Problem) bool { return p.Kind == serverinfo.ProblemFatal })
}

// lostOnReplica goes before what the node would lose as a primary.
const lostOnReplica = "Nothing while its primary is up, because a replica copies the data again. Without its primary: "

func lostOnRestart(v *view) string {
	var text string
	switch {
	case v.cannotStart():
		return "The server would not start: it refuses a line of this file."
	case v.aof():
		text = lostWithAOF(v)
	case v.surely(v.snapshotFailed):
		text = "Every write since the last good snapshot. Snapshots are failing, so even a clean shutdown cannot save."
	case !v.hasSetting("save"):
		text = "At least the writes since the last snapshot if it crashes, and perhaps everything: " +
			"the AOF is off, and the snapshot schedule is unknown."
	case v.rdb() && strings.Contains(v.node.Settings["shutdown-on-sigterm"].Value, "nosave"):
		text = "Every write since the last snapshot, in a crash and also when a service manager stops it: " +
			"shutdown-on-sigterm is nosave. Stop it with SHUTDOWN SAVE."
	case v.rdb():
		text = "A clean shutdown saves first and loses nothing. A crash loses every write since the last snapshot."
	case v.surely(v.emptiesReplicas):
		text = "Everything. Nothing is saved to disk, and unless a failover comes first, the replicas copy the empty server and " +
			"lose their data too."
	default:
		text = "Everything, even on a clean restart: nothing is saved to disk. If an old dump file is there, its outdated keys come back."
	}
	if v.node.Info["master_link_status"] == "down" {
		return "This replica has no link to its primary, so it may have only its own files to start from. " + text
	}
	if v.surely(v.isReplica) {
		return lostOnReplica + text
	}
	return text
}

func lostWithAOF(v *view) string {
	loader := v
	if v.Conf != nil && v.node == v.confOwner() && v.Conf.Users != nil {
		loader = v.of(v.Conf) // the users that count are those after the restart
	}
	switch {
	case v.node.Info["aof_last_write_status"] == "err":
		return "The writes that the AOF could not store. Repair the disk before any restart."
	case v.node.Info["aof_base_size"] == "0" && (v.node.Info["aof_rewrite_in_progress"] == "1" ||
		v.node.Info["aof_rewrite_scheduled"] == "1" || v.node.Info["aof_last_bgrewrite_status"] == "err"):
		return "Possibly everything: the AOF's first rewrite has not finished. Do not restart until it has."
	case loader.surely(func() bool { return loader.replayLoss().ordinary }):
		return "Writes made in transactions and scripts, even on a clean restart: the default user may not run them. See aof-replay-denied."
	case !loader.knows(func() { loader.replayLoss() }):
		return lostFromDisk(v) + " This is true only if the default user has every right, which could not be checked."
	}
	return lostFromDisk(v)
}

func lostFromDisk(v *view) string {
	switch {
	case !v.hasSetting("appendfsync"):
		return "A clean restart loses nothing. What a crash or power cut loses depends on appendfsync, which is unknown: " +
			"from nothing to about 30 seconds of writes."
	case v.setting("appendfsync") == "no" || v.on("no-appendfsync-on-rewrite"):
		return "A clean restart loses nothing. A power cut can lose about 30 seconds of writes, because the AOF is not always flushed."
	case v.setting("appendfsync") == "always":
		return "Nothing. Every write is on disk before it is acknowledged."
	}
	return "A clean restart loses nothing. A crash or power cut loses the last second or two of writes."
}

func unsavedNow(v *view) string {
	switch {
	case v.loading():
		return "still loading its data"
	case v.aof() || v.surely(func() bool { return !v.rdb() }):
		all, _ := v.keys()
		return wording.Plural(all, "key") + " in memory"
	}
	return fmt.Sprintf("%s in the %s since the last snapshot or the start",
		wording.Plural(v.counter("rdb_changes_since_last_save"), "unsaved change"), wording.Seconds(v.snapshotAge()))
}
