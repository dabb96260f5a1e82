package run

import (
	"slices"

	"redisops/audit"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
)

// fullNode is the node that is shortest of memory. As a [pattern.Analysis] it learns how much
// of each pattern is there: what fills one shard need not be large in the sum of all.
type fullNode struct {
	// names are its own and its replicas', whose keys are the same.
	names   []string
	tallies *pattern.Tallies[int64]
	// shard is nil if its keys were not read.
	shard *keyspace.Shard
	// bytes holds what was read there, by pattern.
	bytes map[string]int64
	// suspect is a subscriber that may hold more than the server says; nil if there is none.
	suspect *serverinfo.Client
}

// newFullNode returns nil if no node is short of memory.
func newFullNode(input audit.Input, miner *pattern.Miner) *fullNode {
	pressure := audit.PressureOn(input)
	if pressure == nil {
		return nil
	}
	n := &fullNode{tallies: pattern.Attach(miner, func(into, from *int64) { *into += *from }), bytes: map[string]int64{}}
	for _, node := range input.Nodes {
		if node.Name == pressure.Node || node.Primary == pressure.Node {
			n.names = append(n.names, node.Name)
		}
		if node.Name == pressure.Node && node.Product.Valkey && len(node.Subscribers) > 0 && node.Subscribers[0].Unread > 0 {
			n.suspect = &node.Subscribers[0]
		}
	}
	return n
}

// Needs implements [pattern.Analysis].
func (*fullNode) Needs() keyspace.Needs { return keyspace.Needs{Every: keyspace.FieldBytes} }

// ObserveName implements [pattern.Analysis].
func (n *fullNode) ObserveName(k *keyspace.Key, _ *pattern.Name) {
	if k.Known.Has(keyspace.FieldBytes) && slices.Contains(n.names, k.Shard.Name) {
		*n.tallies.Current() += k.Bytes
	}
}

func (n *fullNode) finish(summary *keyspace.Summary, miner *pattern.Miner) {
	if i := slices.IndexFunc(summary.Shards, func(s *keyspace.Shard) bool { return slices.Contains(n.names, s.Name) }); i >= 0 {
		n.shard = summary.Shards[i]
	}
	for _, row := range miner.Rows() {
		n.bytes[row.Text] = *n.tallies.Of(&row)
	}
	n.tallies = nil
}
