package traffic

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
)

// work is one command's calls and time on one node.
type work struct {
	calls int64
	// seconds of a script leave out its commands, and whole includes them.
	seconds, whole float64
}

func (n *node) countWork() {
	n.work = map[string]*work{}
	before, all := activity.UsageOf(n.Before), 0.0
	for name, after := range activity.UsageOf(n.After) {
		calls, seconds := after.Calls-before[name].Calls, float64(after.Microseconds-before[name].Microseconds)/1e6
		if name != "exec" { // its time is that of its commands
			all += seconds
		}
		others, command := calls-n.ownCalls(name), n.Commands[name]
		if others <= 0 || n.Follows && command != nil && command.Write {
			continue
		}
		seconds *= float64(others) / float64(calls)
		n.work[name] = &work{others, seconds, seconds}
	}
	if exec := n.work["exec"]; exec != nil {
		exec.seconds, exec.whole = 0, 0
	}
	n.partScripts(all)
}

// ownCalls allows for Redis 6.2, which counts all subcommands as one command.
func (n *node) ownCalls(name string) (calls int64) {
	for own, count := range n.Own.Calls {
		if own == name || strings.HasPrefix(own, name+"|") {
			calls += count
		}
	}
	return calls
}

// partScripts takes the time of their commands off the scripts, where the server counts it
// a second time. All is the sum of what it counted.
func (n *node) partScripts(all float64) {
	var scripts float64
	for name, w := range n.work {
		if activity.IsScript(name) {
			scripts += w.whole
		}
	}
	if scripts == 0 {
		return
	}
	inner := all - scripts // the most that it can be
	if n.After["eventloop_duration_cmd_sum"] != "" {
		inner = all - n.rise("eventloop_duration_cmd_sum")/1e6 // from 7.2; it counts no time twice
	} else if len(n.Keys.Sample) > 0 {
		inner = n.sampledScriptTime()
	}
	for name, w := range n.work {
		if activity.IsScript(name) {
			w.seconds = w.whole * (1 - min(max(inner/scripts, 0), 1))
		}
	}
}

// sampledScriptTime estimates the time of the commands that scripts ran.
func (n *node) sampledScriptTime() (seconds float64) {
	calls, inScripts := tally{}, tally{}
	for _, call := range n.Keys.Sample {
		if calls[call.Command]++; call.InScript {
			inScripts[call.Command]++
		}
	}
	for name, count := range inScripts {
		if w := n.work[name]; w != nil {
			seconds += w.whole * count / calls[name]
		}
	}
	return seconds
}

func (a *analysis) commandRows() []Command {
	rows, byName := listFor[Command](a, activity.Counters), map[string]*Command{}
	for _, n := range a.nodes {
		for name, w := range n.work {
			row := cmp.Or(byName[name], &Command{Command: name})
			byName[name] = row
			row.Calls, row.Seconds, row.Share = row.Calls+w.calls, row.Seconds+w.seconds, max(row.Share, min(1, w.seconds/n.seconds))
			if activity.IsScript(name) {
				row.ScriptSeconds += w.whole
			}
		}
	}
	for name, row := range byName {
		row.P99 = a.p99(name)
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b Command) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Command, b.Command))
	})
	for i := range rows[:min(len(rows), mostHotKeys)] {
		row := &rows[i]
		n := slices.MaxFunc(a.nodes, func(a, b *node) int { return cmp.Compare(a.share(row.Command), b.share(row.Command)) })
		use := a.useOf(n, row.Command)
		row.Pattern, row.Client = use.patterns.majority(), use.clients.majority()
	}
	return rows
}

// p99 subtracts the histograms of the two readings. It is nil unless every node that ran the command has them.
func (a *analysis) p99(command string) *float64 {
	calls, total := map[int64]int64{}, int64(0) // by the bound of their bucket
	add := func(histogram activity.Histogram, sign int64) {
		below := int64(0)
		for _, bound := range slices.Sorted(maps.Keys(histogram)) {
			calls[bound] += sign * (histogram[bound] - below)
			below = histogram[bound]
		}
		total += sign * below
	}
	for _, n := range a.nodes {
		before, after := n.HistogramsBefore[command], n.HistogramsAfter[command]
		if n.work[command] == nil {
			continue
		} else if after == nil || n.HistogramsBefore == nil {
			return nil
		}
		add(after, 1)
		add(before, -1)
	}
	var seen int64
	for _, bound := range slices.Sorted(maps.Keys(calls)) {
		if seen += calls[bound]; total > 0 && seen*100 >= total*99 {
			return new(float64(bound) / 1e6)
		}
	}
	return nil
}

// share is a command's part of the main thread, a script's with its commands.
func (n *node) share(command string) float64 {
	if w := n.work[command]; w != nil {
		return min(1, w.whole/n.seconds)
	}
	return 0
}

func (a *analysis) mainLoad() (main *Main) {
	for _, n := range a.nodes {
		shares := tally{}
		for name := range n.work {
			shares[name] = n.share(name)
		}
		if first := shares.first(1); len(first) > 0 && (main == nil || shares[first[0]] > main.Share) {
			use := a.useOf(n, first[0])
			main = &Main{
				Command: first[0], Share: shares[first[0]], Node: n.Name,
				Pattern: use.patterns.majority(), Key: use.keys.majority(), Client: use.clients.majority(),
			}
		}
	}
	return main
}

// use is what one command is used on, and by whom. An empty name is the part that is not known.
type use struct{ patterns, keys, clients tally }

func (a *analysis) addUse(u use, n *node, call *activity.Call, weight float64) {
	key := ""
	if call.HasKey && !call.Key.Cut && call.Command != "keys" {
		key = spell(call.Key)
	}
	u.keys[key] += weight
	u.patterns[a.patternOfCall(call)] += weight
	if call.Addr != "" {
		u.clients[n.client(call.Addr)] += weight
	}
}

func (a *analysis) patternOfCall(call *activity.Call) string {
	if !call.HasKey {
		return ""
	}
	return a.patternOf[call.Key]
}

// useOf goes by the slow log if that has most of the command's time, and else by the route to hot keys.
func (a *analysis) useOf(n *node, command string) use {
	logged, sampled := use{tally{}, tally{}, tally{}}, use{tally{}, tally{}, tally{}}
	for i, entry := range n.Log {
		if entry.Command == command && entry.Kind == activity.Slow && !entry.Earlier {
			a.addUse(logged, n, &n.Log[i].Call, float64(entry.Amount)/1e6)
		}
	}
	seconds := n.share(command) * n.seconds
	if total := logged.keys.total(); total > 0 && total >= seconds/2 {
		return logged
	}
	for i, call := range n.Keys.Sample {
		if call.Command == command {
			a.addUse(sampled, n, &n.Keys.Sample[i], 1)
		}
	}
	if n.Keys.Route == activity.ByHotkeys {
		a.inferUse(sampled, n, command)
	}
	if len(sampled.clients) == 0 {
		sampled.clients = n.lastRunBy(command)
	}
	if len(sampled.clients) == 0 {
		sampled.clients = logged.clients
	}
	return sampled
}

// inferUse works from HOTKEYS, which names no commands. It needs a command that takes most of
// the time of all, so that the keys which take the most are its keys.
func (a *analysis) inferUse(u use, n *node, command string) {
	var all float64
	for _, w := range n.work {
		all += w.seconds
	}
	seconds, described := n.share(command)*n.seconds, n.Commands[command]
	if seconds < all/2 || described == nil || described.FirstKey == 0 && !activity.IsScript(command) {
		return
	}
	keysOf := tally{}
	for _, key := range n.Keys.Hot {
		wanted, typed := activity.WholeReads[command]
		if k, measured := n.Measured[key.KeyID]; typed && measured && k.Known.Has(keyspace.FieldType) && k.Type != wanted {
			continue
		}
		a.addUse(u, n, &activity.Call{Command: command, Key: key.KeyID, HasKey: true}, key.Seconds)
		if key.Seconds > 0 {
			keysOf[a.patternOf[key.KeyID]]++
		}
	}
	// The time of the unlisted keys goes to the pattern that nearly all the listed ones have.
	const leastKeys, nearlyAll = 8, 0.9
	rest, family := max(0, seconds-u.keys.total()), keysOf.majority()
	if keysOf[family] < max(leastKeys, nearlyAll*keysOf.total()) {
		family = ""
	}
	u.keys[""] += rest
	u.patterns[family] += rest
}

// lastRunBy weighs the clients whose latest command this was.
func (n *node) lastRunBy(command string) tally {
	clients := tally{}
	for _, c := range n.Clients {
		if c.Use.Command == command && c.Active {
			clients[n.client(c.Address)] += float64(max(1, c.Use.Commands))
		}
	}
	return clients
}
