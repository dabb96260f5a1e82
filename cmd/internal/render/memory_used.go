package render

import (
	"fmt"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

type usedPart struct {
	name, label string
	bytes       *int64
}

func usedParts(r *bigkey.Reconciliation) []usedPart {
	return []usedPart{
		{"keys", "keys", &r.Keys},
		{"key_tables", "keyspace tables", r.KeyTables},
		{"expiry_tables", "expiry tables", r.ExpiryTables},
		{"client_buffers", "client buffers", r.Clients},
		{"replication_buffers", "replication buffers", r.Replication},
		{"aof_buffer", "AOF buffer", r.AOF},
		{"scripts", "scripts", r.Scripts},
		{"startup", "the empty server", r.Startup},
		{"unexplained", "unexplained", &r.Unexplained},
	}
}

func usedMemoryBlocks(r *bigkey.Reconciliation, estimated bool, shards []*keyspace.Shard) []block {
	title := "The server's used_memory is " + sizeCell(r.Used).text
	if len(shards) > 1 {
		title = "The shards' used_memory is " + sizeCell(r.Used).text
		if fullest, share := keyspace.Fullest(shards); fullest != nil {
			title += fmt.Sprintf("; %s is at %s of its maxmemory", fullest.Name, wording.Percent(share))
		}
	} else if r.Limit != nil && *r.Limit > 0 {
		title += fmt.Sprintf(", %s of maxmemory", wording.Percent(float64(r.Used)/float64(*r.Limit)))
	}
	t := table{columns: []string{"size", "share", "part"}}
	var unknown []string
	for _, part := range usedParts(r) {
		switch {
		case part.bytes == nil:
			unknown = append(unknown, part.label)
		case *part.bytes < 0:
			t.rows = append(t.rows, []cell{sizeCell(*part.bytes).about(estimated), textCell(""),
				textCell(part.label + ": the sizes of keys add up to more than was allocated")})
		case *part.bytes > 0:
			guessed := estimated && (part.bytes == &r.Keys || part.bytes == &r.Unexplained)
			t.rows = append(t.rows, []cell{sizeCell(*part.bytes).about(guessed), shareCell(float64(*part.bytes) / float64(max(1, r.Used))),
				textCell(part.label)})
		}
	}
	blocks := []block{heading(title), t}
	if len(unknown) > 0 {
		blocks = append(blocks, paragraph{"Not reported, so counted as unexplained: " + strings.Join(unknown, ", ") + ".", toneFaint})
	}
	return append(blocks, residentBlocks(shards)...)
}

// residentBlocks set what the processes take of RAM beside what they use.
func residentBlocks(shards []*keyspace.Shard) []block {
	var used, resident int64
	for _, shard := range shards {
		if shard.Memory == nil || shard.Memory.Resident == nil {
			return nil
		}
		used += shard.Memory.Used
		resident += *shard.Memory.Resident
	}
	line := paragraph{fmt.Sprintf("RAM in use (RSS): %s, for %s of used_memory.", keyspace.FormatSize(resident), keyspace.FormatSize(used)), toneFaint}
	const processBytes = 32 << 20 // what code and libraries may take in each
	if resident > used*3/2+int64(len(shards))*processBytes {
		line = paragraph{line.text + " The difference is mostly fragmentation, which maxmemory does not count.", toneWarning}
	}
	return []block{line}
}
