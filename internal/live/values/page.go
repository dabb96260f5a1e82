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

// COUNT ignores bytes, so pages start small and follow the size of the elements seen.
const (
	firstPageElements = 128
	// blindPageElements is the first page of a key whose size is unknown.
	blindPageElements = 8
)

// valuePage is one reply's worth of a key.
type valuePage struct {
	elements []value.Element
	entries  []value.Entry
	piece    []byte
	// last says that the key ends here. Otherwise a scan goes on from cursor.
	last   bool
	cursor string
	// expiries asks for the elements' field expiries; nil if they can have none.
	expiries *redis.Cmd
}

// replyBytes views a bulk reply without copying it. Sinks only read what they borrow.
func replyBytes(reply any) []byte {
	text, _ := reply.(string)
	return unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // see above
}

func malformedReply(command string) error {
	return fmt.Errorf("the reply to %s has a form that no known server uses", strings.ToUpper(command))
}

// parsePage reads a page's items, and sizes the next page by them.
func (k *keyRead) parsePage(ctx context.Context, from *pageItems) (*valuePage, error) {
	p, items := &valuePage{last: from.last, cursor: from.cursor}, from.items
	if k.key.Type == keyspace.TypeString {
		p.piece = replyBytes(items[0])
		return p, nil
	}
	if !p.fill(k.key.Type, items) {
		return nil, malformedReply(k.start().command)
	}
	k.resize(p)
	if k.mayHaveFieldTTLs() && len(items) > 0 {
		args := append(make([]any, 0, 4+len(p.elements)), "HPEXPIRETIME", k.name, "FIELDS", len(p.elements))
		for i := 0; i < len(items); i += 2 {
			args = append(args, items[i])
		}
		p.expiries = redis.NewCmd(ctx, args...)
	}
	return p, nil
}

func (k *keyRead) mayHaveFieldTTLs() bool {
	return k.key.Type == keyspace.TypeHash && !k.noFieldTTLs && !k.serverLacksFieldTTLs
}

func (k *keyRead) resize(p *valuePage) {
	fitting := k.mostCount
	if n, bytes := p.size(); bytes > 0 {
		fitting = max(1, n*k.budget().page/bytes)
	}
	k.count = min(2*k.count, fitting, k.mostCount)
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

// largest is the size of the largest element or entry.
func (p *valuePage) largest() (most int64) {
	for i := range p.elements {
		most = max(most, int64(len(p.elements[i].Name)+len(p.elements[i].Value)))
	}
	for i := range p.entries {
		_, bytes := (&valuePage{entries: p.entries[i : i+1]}).size()
		most = max(most, bytes)
	}
	return most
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
func (k *keyRead) applyExpiries(ctx context.Context, p *valuePage) error {
	if p.expiries == nil || !k.mayHaveFieldTTLs() {
		return nil
	}
	times, err := p.expiries.Int64Slice()
	switch {
	case conn.Refused(err):
		return k.doWithoutFieldTTLs(ctx)
	case err != nil:
		return err
	case len(times) != len(p.elements):
		return malformedReply(p.expiries.Name())
	}
	const persistent, gone = -1, -2
	for i, at := range times {
		if at != persistent {
			p.elements[i].ExpiresAt = at
		}
	}
	p.elements = slices.DeleteFunc(p.elements, func(e value.Element) bool { return e.ExpiresAt == gone })
	p.expiries = nil
	return nil
}

// pass gives a page to the sink.
func (k *keyRead) pass(ctx context.Context, p *valuePage) error {
	if err := k.checkServerTakes(ctx, "one element", p.largest(), bulkLimit, queryLimit); err != nil {
		return err
	}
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

// sampleSize is how many elements the limit allows, judging by those read so far.
func (k *keyRead) sampleSize() int64 {
	if k.key.Type == keyspace.TypeString {
		return k.limit.Bytes
	}
	return min(k.limit.Elements, max(1, k.limit.Bytes*k.read/max(k.readBytes, 1)))
}

// mustSample reports whether the key is too large to read whole.
func (k *keyRead) mustSample() bool { return k.limit != SampleLimit{} && k.length > k.sampleSize() }
