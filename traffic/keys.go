package traffic

import (
	"cmp"
	"slices"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
)

const (
	mostHotKeys = 20
	// leastShare keeps out the keys that lead only by chance.
	leastShare = 0.001
	// fewClients are named beside a key or a command.
	fewClients = 5
)

// weight is a node's part of the operations of all whose keys were seen.
func (a *analysis) weight(n *node) float64 {
	var ops, count float64
	for _, other := range a.nodes {
		if other.has(activity.HotKeys) {
			ops, count = ops+other.ops, count+1
		}
	}
	if ops == 0 {
		return 1 / count
	}
	return n.ops / ops
}

func (a *analysis) hotKeys() []HotKey {
	rows := listFor[HotKey](a, activity.HotKeys)
	for _, n := range a.nodes {
		for _, key := range n.Keys.Hot[:min(len(n.Keys.Hot), mostHotKeys)] {
			share := key.Share * a.weight(n)
			if n.Keys.Route != activity.ByLFU && share < leastShare || n.standsBy() {
				continue
			}
			row := a.hotKeyRow(n, key)
			if n.Keys.Route != activity.ByLFU {
				row.Share = &share
			}
			rows = append(rows, row)
		}
	}
	share := func(k HotKey) float64 { return *cmp.Or(k.Share, new(float64)) }
	slices.SortStableFunc(rows, func(a, b HotKey) int {
		return cmp.Or(cmp.Compare(share(b), share(a)), cmp.Compare(b.Frequency, a.Frequency))
	})
	return rows[:min(len(rows), mostHotKeys)]
}

func (a *analysis) hotKeyRow(n *node, key activity.HotKey) HotKey {
	row := HotKey{Key: spell(key.KeyID), Cut: key.Cut, Measure: key.Measure, Frequency: key.Frequency, Node: n.Name, Pattern: a.patternOf[key.KeyID]}
	commands, clients := tally{}, tally{}
	for i := range n.Keys.Sample {
		if call := &n.Keys.Sample[i]; call.Key == key.KeyID && call.UsesKey() {
			commands[call.Command]++
			clients[n.client(call.Addr)]++
		}
	}
	row.Command, row.Clients = commands.majority(), clients.first(fewClients)
	if key.DB != activity.AnyDB {
		row.DB = &key.DB
	}
	k, measured := n.Measured[key.KeyID]
	if row.Absent = measured && k.Known == 0; !measured || row.Absent {
		return row
	}
	row.DB, row.Big, row.Estimated = &k.DB, a.limits.Over(&k), k.Estimated
	if k.Known.Has(keyspace.FieldType) {
		row.Type = k.TypeName()
	}
	if k.Known.Has(keyspace.FieldBytes) {
		row.Bytes = &k.Bytes
	}
	if k.Known.Has(keyspace.FieldLength) {
		row.Length = &k.Length
	}
	if k.Known.Has(keyspace.FieldExpiry) {
		if row.TTL = new(int64(-1)); k.Expires {
			*row.TTL = max(1, (k.ExpiresAt-n.End.UnixMilli())/1000)
		}
	}
	return row
}

func (a *analysis) hotPatterns() (rows []HotPattern) {
	shares, atLeast := tally{}, false
	for _, n := range a.nodes {
		if n.Keys.Route != activity.ByMonitor && n.Keys.Route != activity.ByHotkeys {
			continue
		}
		rows = []HotPattern{}
		calls, weight := tally{}, a.weight(n)
		for i := range n.Keys.Sample {
			if call := &n.Keys.Sample[i]; call.UsesKey() {
				calls[a.patternOf[call.Key]]++
			}
		}
		total := calls.total()
		for text, count := range calls {
			shares[text] += weight * count / total
		}
		if n.Keys.Route == activity.ByHotkeys && !n.standsBy() {
			atLeast = true
			for _, key := range n.Keys.Hot {
				shares[a.patternOf[key.KeyID]] += weight * key.Share
			}
		}
	}
	for _, text := range shares.first(mostHotKeys) {
		if shares[text] >= 10*leastShare {
			rows = append(rows, HotPattern{Pattern: text, Share: min(1, shares[text]), AtLeast: atLeast})
		}
	}
	return rows
}
