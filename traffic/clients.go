package traffic

import (
	"cmp"
	"maps"
	"slices"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// clientGroups sums connections by name and host.
type clientGroups map[[3]string]*clientGroup

type clientGroup struct {
	Client
	commands tally
}

func (groups clientGroups) of(name, addr string, kind serverinfo.ClientKind) *clientGroup {
	host := hostOf(addr)
	id := [3]string{name, host, string(kind)}
	if groups[id] == nil {
		groups[id] = &clientGroup{Client{Client: clientLabel(name, host), Host: keyspace.Spell([]byte(host)), Kind: kind}, tally{}}
		if name != "" {
			groups[id].Name = keyspace.Spell([]byte(name))
		}
	}
	return groups[id]
}

func addTo(sum **float64, amount float64) {
	*sum = cmp.Or(*sum, new(float64))
	**sum += amount
}

func (groups clientGroups) add(n *node) {
	counted, span := false, max(n.ClientSpan.Seconds(), 1e-3)
	for _, c := range n.Clients {
		if c.Kind == serverinfo.ClientPrimary {
			continue
		}
		g := groups.of(c.Name, c.Address, c.Kind)
		g.Connections, g.Memory, g.Queued = g.Connections+1, g.Memory+c.Bytes, g.Queued+c.Queued()
		if c.New {
			g.New++
		}
		if c.Use.Counted {
			counted = true
			addTo(&g.Ops, float64(c.Use.Commands)/span)
			addTo(&g.BytesOut, float64(c.Use.BytesOut)/span)
		}
		if c.Active {
			g.commands[c.Use.Command] += float64(max(1, c.Use.Commands))
		}
	}
	if counted || !n.has(activity.Counters) {
		return
	}
	// The sample has a call for each key, so each command's true count is spread over its calls.
	sampled := tally{}
	for _, call := range n.Keys.Sample {
		sampled[call.Command]++
	}
	for _, call := range n.Keys.Sample {
		if w := n.work[call.Command]; w != nil && call.Addr != "" {
			g, rate := groups.of(n.names[call.Addr], call.Addr, serverinfo.ClientOrdinary), float64(w.calls)/n.seconds/sampled[call.Command]
			addTo(&g.Ops, rate)
			g.Estimated = true
			g.commands[call.Command] += rate
		}
	}
}

// clientRows lists the busiest first. The list is cut so that it also keeps the largest buffers.
func (a *analysis) clientRows() []Client {
	rows, groups := listFor[Client](a, activity.ClientList), clientGroups{}
	for _, n := range a.nodes {
		groups.add(n)
	}
	for group := range maps.Values(groups) {
		if first := group.commands.first(1); len(first) > 0 {
			group.Command = first[0]
		}
		rows = append(rows, group.Client)
	}
	ops := func(c Client) float64 { return *cmp.Or(c.Ops, new(float64)) }
	busierFirst := func(a, b Client) int {
		return cmp.Or(cmp.Compare(ops(b), ops(a)), cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.Client, b.Client), cmp.Compare(a.Kind, b.Kind))
	}
	slices.SortFunc(rows, busierFirst)
	if len(rows) > mostRows {
		slices.SortStableFunc(rows[mostRows/2:], func(a, b Client) int { return cmp.Compare(b.Memory, a.Memory) })
		rows = rows[:mostRows]
		slices.SortFunc(rows, busierFirst)
	}
	return rows
}
