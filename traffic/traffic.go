// Package traffic says what servers are busy with, as pure functions of the readings
// of one window. Start at [Explain].
package traffic

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Input is the readings, and what to judge them by.
type Input struct {
	Nodes  []*activity.Node
	Limits keyspace.Limits
	// Miner is a new one, with the user's own patterns.
	Miner *pattern.Miner
}

// mostRows bounds the lists that grow with the traffic.
const mostRows = 100

// analysis is the nodes, the busiest first, with the result so far.
type analysis struct {
	nodes  []*node
	limits keyspace.Limits
	// patternOf has every key of the readings.
	patternOf map[activity.KeyID]string
	result    *Result
}

// Explain returns the result and the findings.
func Explain(input Input) (*Result, rule.Result) {
	a := &analysis{limits: input.Limits, result: new(Result)}
	for _, readings := range input.Nodes {
		a.nodes = append(a.nodes, newNode(readings))
		a.result.Seconds = max(a.result.Seconds, readings.Elapsed.Seconds())
		a.result.LostEntries += readings.LostEntries
	}
	slices.SortStableFunc(a.nodes, func(a, b *node) int { return cmp.Compare(b.ops, a.ops) })
	a.minePatterns(input.Miner)

	r := a.result
	r.Nodes, r.Commands, r.Main = a.nodeRows(), a.commandRows(), a.mainLoad()
	r.HotKeys, r.HotPatterns = a.hotKeys(), a.hotPatterns()
	r.Slow, r.Large, r.Earlier = a.logRows()
	r.Clients, r.Stalls, r.NotMeasured = a.clientRows(), a.stalls(), a.unmeasured()
	return r, a.judge()
}

// minePatterns shows the miner each name once.
func (a *analysis) minePatterns(miner *pattern.Miner) {
	a.patternOf = map[activity.KeyID]string{}
	members := pattern.Attach(miner, func(into, from *[]activity.KeyID) { *into = append(*into, *from...) })
	add := func(id activity.KeyID, exists bool) {
		if _, seen := a.patternOf[id]; seen || !exists {
			return
		}
		if a.patternOf[id] = pattern.Other; id.Cut {
			a.patternOf[id] = cutPattern(id.Name)
			return
		}
		miner.Add([]byte(id.Name))
		*members.Current() = append(*members.Current(), id)
	}
	for _, n := range a.nodes {
		for _, key := range n.Keys.Hot {
			add(key.KeyID, true)
		}
		for _, call := range n.Keys.Sample {
			add(call.Key, call.HasKey)
		}
		for _, entry := range n.Log {
			add(entry.Key, entry.HasKey)
		}
	}
	rows := miner.Rows()
	for i := range rows {
		for _, id := range *members.Of(&rows[i]) {
			a.patternOf[id] = rows[i].Text
		}
	}
}

// cutPattern goes by the first two segments of a name whose end is not known.
func cutPattern(start string) string {
	end := 0
	for range 2 {
		end += strings.IndexByte(start[end:], ':') + 1
	}
	var name pattern.Name
	name.Read([]byte(start[:end]))
	p := name.Pattern()
	p.Parts = append(p.Parts, pattern.Part{Class: pattern.Rest})
	return p.String()
}

// unmeasured gives each reason once. A replica that serves no client has no hot keys to miss.
func (a *analysis) unmeasured() []Unmeasured {
	list := []Unmeasured{}
	add := func(part activity.Part, reason activity.Reason, n *node) {
		i := slices.IndexFunc(list, func(u Unmeasured) bool { return u.Part == part && u.Reason == reason.Text })
		if i < 0 {
			i, list = len(list), append(list, Unmeasured{Part: part, Reason: reason.Text, Refused: reason.Refused})
		}
		list[i].Nodes = append(list[i].Nodes, n.Name)
	}
	for _, part := range activity.Parts {
		for _, n := range a.nodes {
			if reason, missing := n.Missing[part]; missing && (part != activity.HotKeys || !n.standsBy()) {
				add(part, reason, n)
			} else if part == activity.ClientList && n.UnlistedClients > 0 {
				add(part, activity.Reason{Text: "the server has too little free memory to list them all, so " +
					wording.Counted(n.UnlistedClients, "client is", "clients are") + " left out"}, n)
			}
		}
	}
	return list
}

// listFor is empty, or nil if no node gave the part.
func listFor[Row any](a *analysis, part activity.Part) []Row {
	if slices.ContainsFunc(a.nodes, func(n *node) bool { return n.has(part) }) {
		return []Row{}
	}
	return nil
}

// tally sums weights by name.
type tally map[string]float64

// ranked lists the names, the heaviest first.
func (t tally) ranked() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) })
}

// first returns the few heaviest names.
func (t tally) first(few int) []string {
	return append([]string{}, t.ranked()[:min(len(t), few)]...)
}

func (t tally) total() (total float64) {
	for _, weight := range t {
		total += weight
	}
	return total
}

// majority is the name with over half of the weight, or empty.
func (t tally) majority() string {
	if ranked := t.ranked(); len(ranked) > 0 && t[ranked[0]] > t.total()/2 {
		return ranked[0]
	}
	return ""
}
