package tombstones

import (
	"context"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/lazydelete/internal/journal"
)

const (
	firstBatchElements = 16
	// mostBatchElements bounds the harm when light elements are followed by heavy ones.
	mostBatchElements = 5000
	// mostFreedBytes bounds the memory that one batch frees.
	mostFreedBytes = 4 << 20
	// mostNameBytes bounds the member names in one command.
	mostNameBytes = 256 << 10
	// argumentBytes is what a server keeps for each argument of a command, beside its text.
	argumentBytes = 48
)

// Batches sizes the batches of one key's elements: by the time that they take, by
// the memory that they free, and by the bytes that they put in the server's buffers.
type Batches struct {
	link   *conn.Link
	byTime *conn.BatchSize
	// heaviest is the most bytes per element that a recent page had.
	heaviest int64
}

// NewBatches starts small, and from the average size of t's elements.
func NewBatches(link *conn.Link, t *journal.Target) *Batches {
	most, average := int64(mostBatchElements), int64(0)
	if t.Bytes > 0 && t.Length > 0 {
		average = t.Bytes / t.Length
		most = min(most, max(1, mostFreedBytes/max(1, average)))
	}
	return &Batches{link: link, byTime: conn.NewBatchSize(firstBatchElements, int(most)), heaviest: average}
}

// Next is how many elements to remove by a command that does not name them.
func (b *Batches) Next() int { return b.byTime.Next() }

// NextPage is how many to ask for, or to name.
func (b *Batches) NextPage() int {
	return int(min(int64(b.Next()), max(1, b.link.Budget()/(b.heaviest+argumentBytes))))
}

// Observe learns from the link's latest call, which was about n elements.
func (b *Batches) Observe(n int) { b.byTime.Observe(n, b.link.Took()) }

// weigh learns from a page. A table's order is random, so large elements that one
// page had are as likely in the next, and are forgotten only slowly.
func (b *Batches) weigh(page []string, elements int) {
	var bytes int64
	for _, text := range page {
		bytes += int64(len(text))
	}
	b.heaviest = max(bytes/int64(max(1, elements)), b.heaviest-b.heaviest/8)
}

// Leading returns as many names as fit in one command, and at least one if there is any.
func (b *Batches) Leading(names []string, most int) []string {
	room := min(b.link.Budget(), mostNameBytes)
	for i, name := range names {
		room -= int64(len(name))
		if i == most || i > 0 && room < 0 {
			return names[:i]
		}
	}
	return names
}

// RemoveCommands name the command that removes members from a key of each type.
var RemoveCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HDEL", keyspace.TypeSet: "SREM", keyspace.TypeZSet: "ZREM"}

// Removal is the command that removes members from the key called name.
func Removal(kind keyspace.Type, name string, members []string) []any {
	args := append(make([]any, 0, 2+len(members)), RemoveCommands[kind], name)
	for i := range members {
		args = append(args, &members[i]) // a pointer goes into an interface without an allocation
	}
	return args
}

// ScanMembers asks for a page, of the members that match glob unless that is empty.
func (r *Remover) ScanMembers(ctx context.Context, kind keyspace.Type, name string, cursor uint64, count int, glob string) *redis.ScanCmd {
	args := []any{values.ScanCommand(kind), name, cursor}
	if glob != "" {
		args = append(args, "MATCH", glob)
	}
	args = append(args, "COUNT", count)
	if kind == keyspace.TypeHash && !r.noNoValues {
		args = append(args, "NOVALUES")
	}
	return redis.NewScanCmd(ctx, nil, args...)
}

// LacksNoValues reports whether scan failed for an option that came with Redis
// 7.4. Later scans then do without it.
func (r *Remover) LacksNoValues(kind keyspace.Type, scan *redis.ScanCmd) bool {
	lacks := kind == keyspace.TypeHash && !r.noNoValues && conn.IsReply(scan.Err())
	r.noNoValues = r.noNoValues || lacks
	return lacks
}

// Members returns a page without its values or scores, and learns from its size.
func (b *Batches) Members(scan *redis.ScanCmd) (names []string, cursor uint64) {
	names, cursor = scan.Val()
	if args := scan.Args(); args[0] == "SSCAN" || args[len(args)-1] == "NOVALUES" {
		b.weigh(names, len(names))
		return names, cursor
	}
	b.weigh(names, len(names)/2)
	for i := range len(names) / 2 {
		names[i] = names[2*i]
	}
	clear(names[len(names)/2:])
	return names[:len(names)/2], cursor
}
