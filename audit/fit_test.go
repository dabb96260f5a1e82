package audit_test

import (
	"testing"

	"redisops/audit"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// fitCases are for a node whose maxmemory is 1,000 million bytes.
func fitCases(t *testing.T, base *serverinfo.Node) []inputCase {
	loading := func(node *serverinfo.Node, millions int64) audit.Input {
		input := of(node)
		dump := &keyspace.Shard{Name: "dump.rdb", Kind: keyspace.KindDump, Fit: &keyspace.Fit{Used: millions * 1e6}}
		input.Data = audit.NewObserver(input.Nodes).Data(&keyspace.Summary{Shards: []*keyspace.Shard{dump}}, false)
		return input
	}
	const id = "dump-exceeds-maxmemory"
	evicting := edited(t, base, allkeys)
	return []inputCase{
		{id, loading(base, 1001), loading(base, 969), high, high},
		{id, loading(base, 971), loading(base, 969), medium, medium},
		{id, loading(evicting, 1029), loading(evicting, 969), none, high},
		{id, loading(evicting, 1031), loading(evicting, 969), high, high},
	}
}
