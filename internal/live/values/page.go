package values

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// A page costs the server about a millisecond. COUNT ignores bytes, so pages
// start small and follow the size of the elements seen.
const (
	pageBytes         = 256 << 10
	pageElements      = 1000
	firstPageElements = 128
	// blindPageElements is the first page of a key whose size is unknown.
	blindPageElements = 8
)

// valuePage is one reply's worth of a key.
type valuePage struct {
	elements []value.Element
	entries  []value.Entry
	piece    []byte
	// cursor continues a scan.
	cursor string
	// asked is the count that the page was requested with.
	asked int64
	// expiries asks for the elements' field expiries; nil if they can have none.
	expiries *redis.Cmd
}

// replyBytes views a bulk reply without copying it. Sinks only read what they borrow.
func replyBytes(reply any) []byte {
	text, _ := reply.(string)
	return unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // see above
}

func malformedReply(cmd *redis.Cmd) error {
	return fmt.Errorf("the reply to %s has a form that no known server uses", strings.ToUpper(cmd.Name()))
}

func (k *keyRead) firstCommand(ctx context.Context) *redis.Cmd {
	switch k.key.Type {
	case keyspace.TypeHash, keyspace.TypeSet:
		return k.scanCommand(ctx, "0")
	case keyspace.TypeStream:
		return redis.NewCmd(ctx, "XRANGE", k.name, "-", "+", "COUNT", k.count)
	}
	return k.rangeCommand(ctx, 0)
}

var memberScanCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HSCAN", keyspace.TypeSet: "SSCAN", keyspace.TypeZSet: "ZSCAN"}

func (k *keyRead) scanCommand(ctx context.Context, cursor string) *redis.Cmd {
	return redis.NewCmd(ctx, append([]any{memberScanCommands[k.key.Type], k.name, cursor, "COUNT", k.count}, k.match...)...)
}

func (k *keyRead) rangeCommand(ctx context.Context, from int64) *redis.Cmd {
	switch k.key.Type {
	case keyspace.TypeString:
		return redis.NewCmd(ctx, "GETRANGE", k.name, from, from+pageBytes-1)
	case keyspace.TypeZSet:
		return redis.NewCmd(ctx, "ZRANGE", k.name, from, from+k.count-1, "WITHSCORES")
	}
	return redis.NewCmd(ctx, "LRANGE", k.name, from, from+k.count-1)
}

// fetch runs a command that returns a page, and completes the page.
func (k *keyRead) fetch(ctx context.Context, cmd *redis.Cmd) (*valuePage, error) {
	if err := k.send(ctx, cmd); err != nil {
		return nil, err
	}
	p, err := k.parsePage(ctx, cmd)
	if err != nil || p.expiries == nil {
		return p, err
	}
	if err := k.send(ctx, p.expiries); err != nil {
		return nil, err
	}
	return p, k.applyExpiries(p)
}

// parsePage reads a reply and sizes the next page by it.
func (k *keyRead) parsePage(ctx context.Context, cmd *redis.Cmd) (*valuePage, error) {
	if err := cmd.Err(); err != nil {
		return nil, err
	}
	p := &valuePage{asked: k.count}
	if k.key.Type == keyspace.TypeString {
		p.piece = replyBytes(cmd.Val())
		return p, nil
	}
	items, ok := cmd.Val().([]any)
	if ok && strings.HasSuffix(cmd.Name(), "scan") {
		if ok = len(items) == 2; ok {
			p.cursor = string(replyBytes(items[0]))
			items, ok = items[1].([]any)
		}
	}
	if !ok || !p.fill(k.key.Type, items) {
		return nil, malformedReply(cmd)
	}
	k.resize(p)
	if k.key.Type == keyspace.TypeHash && !k.noFieldExpiry && len(items) > 0 {
		args := append(make([]any, 0, 4+len(p.elements)), "HPEXPIRETIME", k.name, "FIELDS", len(p.elements))
		for i := 0; i < len(items); i += 2 {
			args = append(args, items[i])
		}
		p.expiries = redis.NewCmd(ctx, args...)
	}
	return p, nil
}

func (k *keyRead) resize(p *valuePage) {
	fitting := int64(pageElements)
	if n, bytes := p.size(); bytes > 0 {
		fitting = max(1, n*pageBytes/bytes)
	}
	k.count = min(2*k.count, fitting, pageElements)
}

// size counts the page's elements and their bytes.
func (p *valuePage) size() (n, bytes int64) {
	for i := range p.elements {
		bytes += int64(len(p.elements[i].Name) + len(p.elements[i].Value))
	}
	for _, entry := range p.entries {
		for _, field := range entry.Fields {
			bytes += int64(len(field))
		}
	}
	return int64(len(p.elements) + len(p.entries) + len(p.piece)), bytes + int64(len(p.piece))
}

func (p *valuePage) fill(t keyspace.Type, items []any) bool {
	if t == keyspace.TypeStream {
		return p.fillEntries(items)
	}
	width := 1
	if t == keyspace.TypeHash || t == keyspace.TypeZSet {
		width = 2
	}
	p.elements = make([]value.Element, len(items)/width)
	for i := range p.elements {
		e := &p.elements[i]
		e.Name = replyBytes(items[i*width])
		switch t {
		case keyspace.TypeHash:
			e.Value = replyBytes(items[i*width+1])
		case keyspace.TypeZSet:
			text, _ := items[i*width+1].(string)
			var err error
			if e.Score, err = strconv.ParseFloat(text, 64); err != nil {
				return false
			}
		}
	}
	return len(items)%width == 0
}

func (p *valuePage) fillEntries(items []any) bool {
	p.entries = make([]value.Entry, len(items))
	for i, item := range items {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return false
		}
		id, err := value.ParseID(replyBytes(pair[0]))
		fields, ok := pair[1].([]any)
		if err != nil || !ok {
			return false
		}
		p.entries[i] = value.Entry{ID: id, Fields: make([][]byte, len(fields))}
		for j, field := range fields {
			p.entries[i].Fields[j] = replyBytes(field)
		}
	}
	return true
}

// applyExpiries notes each field's expiry, and drops the fields that have gone
// since the page was read.
func (k *keyRead) applyExpiries(p *valuePage) error {
	if p.expiries == nil {
		return nil
	}
	times, err := p.expiries.Int64Slice()
	switch {
	case redis.HasErrorPrefix(err, "unknown command"):
		k.noFieldExpiry = true
		return nil
	case conn.IsReply(err) && !k.strict:
		k.noFieldExpiry = true
		k.leftOut = append(k.leftOut, "field TTLs (grant +hpexpiretime)")
		return nil
	case err != nil:
		return err
	case len(times) != len(p.elements):
		return malformedReply(p.expiries)
	}
	const persistent, gone = -1, -2
	for i, at := range times {
		if at != persistent {
			p.elements[i].ExpiresAt = at
		}
	}
	p.elements = slices.DeleteFunc(p.elements, func(e value.Element) bool { return e.ExpiresAt == gone })
	return nil
}

// pass gives a page to the sink.
func (k *keyRead) pass(p *valuePage) error {
	n, bytes := p.size()
	k.read, k.readBytes = k.read+n, k.readBytes+bytes
	if k.Progress != nil {
		k.Progress.Done.Add(n)
	}
	for i := range p.elements {
		if err := k.sink.Element(&p.elements[i]); err != nil {
			return err
		}
	}
	for i := range p.entries {
		if err := k.sink.Entry(&p.entries[i]); err != nil {
			return err
		}
	}
	if len(p.piece) > 0 {
		return k.sink.Bytes(p.piece)
	}
	return nil
}

// budget is how many elements the limit allows, judging by those read so far.
func (k *keyRead) budget() int64 {
	if k.key.Type == keyspace.TypeString {
		return k.limit.Bytes
	}
	return min(k.limit.Elements, max(1, k.limit.Bytes*k.read/max(k.readBytes, 1)))
}

// overBudget reports whether the key is too large to read whole.
func (k *keyRead) overBudget() bool { return k.limit != SampleLimit{} && k.length > k.budget() }

// ScanCommand names the command that lists the members of a key of type t. It is
// empty for a type that has none.
func ScanCommand(t keyspace.Type) string { return memberScanCommands[t] }
