package render

import (
	"fmt"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// leadBlocks come before the keys if these are not the largest part of used_memory.
func (m *Memory) leadBlocks(r *Report) []block {
	part := m.Largest
	// That a nearly empty server is mostly itself is no news.
	if part == nil || part.Name == bigkey.PartKeys || part.Name == bigkey.PartStartup {
		return nil
	}
	blocks := []block{paragraph{fmt.Sprintf("The largest part of used_memory is %s, not keys: %s of %s (%s).", part.Label(),
		keyspace.FormatSize(part.Bytes), keyspace.FormatSize(part.Used), wording.Percent(float64(part.Bytes)/float64(part.Used))), toneWarning}}
	if len(part.Clients) > 0 {
		blocks = append(blocks, bufferTable(part.Clients, len(r.Sources) > 1))
	}
	if len(part.Clients) > 0 && part.Name == bigkey.PartClients && part.Clients[0].Kind != serverinfo.ClientPrimary {
		first := &part.Clients[0]
		return append(blocks, command{"To close the largest connection (no key is lost), run in redis-cli on " + first.Shard, first.KillCommand()})
	}
	if r.Check == nil && part.Name != bigkey.PartUnexplained {
		blocks = append(blocks, command{"To see what to do about it", "redisops audit " + r.Target.String()})
	}
	return blocks
}

func bufferTable(clients []bigkey.ShardClient, withShard bool) table {
	t := table{columns: []string{"size", "kind", "id", "address", "shard", "name"}}
	for _, c := range clients[:min(len(clients), listedNodes)] {
		t.rows = append(t.rows, []cell{
			sizeCell(c.Bytes), textCell(string(c.Kind)), numberCell(c.ID, fmt.Sprint(c.ID)), codeCell(c.Address), codeCell(c.Shard), codeCell(c.Name),
		})
	}
	if withShard {
		return t
	}
	return t.without("shard")
}

func (m *Memory) redactClients(names *pattern.Redactor) {
	if m.Largest == nil {
		return
	}
	for i := range m.Largest.Clients {
		client := &m.Largest.Clients[i].Client
		*client = *rule.Holder{Client: client}.Redacted(names).Client
	}
}
