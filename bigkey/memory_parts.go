package bigkey

import (
	"cmp"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// Part is one part of the used_memory of some servers.
type Part struct {
	// Name is that of the part's field in a [Reconciliation], such as "client_buffers".
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Used  int64  `json:"used_memory"`
	// Clients hold much of a part that is buffers. They are the largest first.
	Clients []ShardClient `json:"clients,omitempty"`
}

// ShardClient is a client of one server.
type ShardClient struct {
	Shard string `json:"shard"`
	serverinfo.Client
}

// The parts that code refers to by name.
const (
	PartKeys        = "keys"
	PartStartup     = "startup"
	PartClients     = "client_buffers"
	PartReplication = "replication_buffers"
	PartScripts     = "scripts"
	PartUnexplained = "unexplained"
)

// LargestPart returns the largest part of the servers' used_memory, or nil if that is not
// known. Unless keyBytes is the size of all their keys, it is known only if it is over half.
func LargestPart(servers []*keyspace.Shard, keyBytes *int64) *Part {
	names := []string{PartStartup, "key_tables", "expiry_tables", PartClients, PartReplication, "aof_buffer", PartScripts}
	parts, used, explained := make([]Part, len(names)), int64(0), int64(0)
	for _, shard := range servers {
		if shard.Kind != keyspace.KindServer || shard.Memory == nil {
			return nil
		}
		used += shard.Memory.Used
		for i, bytes := range overheads(shard.Memory) {
			if parts[i].Name = names[i]; *bytes != nil {
				parts[i].Bytes += **bytes
				explained += **bytes
			}
		}
	}
	// Valkey counts a reply that shares its memory with a key as the client's.
	clients, rest := &parts[slices.Index(names, PartClients)], used
	if keyBytes != nil {
		rest -= *keyBytes
	}
	clients.Bytes = min(clients.Bytes, max(0, rest))
	if keyBytes != nil {
		parts = append(parts, Part{Name: PartKeys, Bytes: *keyBytes}, Part{Name: PartUnexplained, Bytes: used - explained - *keyBytes})
	}
	largest := slices.MaxFunc(parts, func(a, b Part) int { return cmp.Compare(a.Bytes, b.Bytes) })
	if keyBytes == nil && (largest.Bytes <= used/2 || largest.Bytes == used) {
		return nil
	}
	largest.Used = used
	for _, shard := range servers {
		for _, client := range shard.Clients {
			if isReplica := client.Kind == serverinfo.ClientReplica; isReplica && largest.Name == PartReplication ||
				!isReplica && largest.Name == PartClients {
				largest.Clients = append(largest.Clients, ShardClient{shard.Name, client})
			}
		}
	}
	slices.SortStableFunc(largest.Clients, func(a, b ShardClient) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return &largest
}

// LargestPart is that of all the shards that the breakdown is of.
func (m *Breakdown) LargestPart(shards []*keyspace.Shard) *Part {
	if m.Reconciliation == nil {
		return LargestPart(shards, nil)
	}
	return LargestPart(shards, m.Total.Bytes)
}

// Label is what people call the part.
func (p *Part) Label() string {
	return map[string]string{
		PartKeys: "keys", PartStartup: "the empty server", "key_tables": "keyspace tables", "expiry_tables": "expiry tables",
		PartClients: "client buffers", PartReplication: "replication buffers", "aof_buffer": "the AOF buffer",
		PartScripts: "scripts and functions", PartUnexplained: "memory that the server does not account for",
	}[p.Name]
}
