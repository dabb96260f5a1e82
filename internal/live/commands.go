package live

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// ErrNoKey says that a key is not there, or changed type while being measured.
var ErrNoKey = errors.New("no such key")

// A question is one of the commands that describe a key. They are sent in this
// order, so the idle time is read before a length command resets it.
type question uint8

const (
	askBytes question = iota
	askType
	askEncoding
	askExpireTime
	askTTL
	askIdle
	askFrequency
	askLength
	askGroups
	askOldestPending

	questionCount
)

// questions is a set.
type questions uint16

func (s questions) has(q question) bool { return s&(1<<q) != 0 }
func (s *questions) add(q question)     { *s |= 1 << q }

// query is a question with its go-redis command, which is made once and then
// pointed at one key after another: the arguments are pointers to the fields.
// Command names are in lower case, or go-redis would copy each to make it so.
type query struct {
	question question
	about    *pendingKey
	cmd      redis.Cmder
	number   *redis.IntCmd
	word     *redis.StringCmd

	name, group string
	samples     int64
}

func newQuery(q question, sampling bool) *query {
	ctx := context.Background() // a command only stores its context
	y := &query{question: q}
	number := func(args ...any) { y.number = redis.NewIntCmd(ctx, args...); y.cmd = y.number }
	word := func(args ...any) { y.word = redis.NewStringCmd(ctx, args...); y.cmd = y.word }
	switch q {
	case askBytes:
		if sampling {
			number("memory", "usage", &y.name, "samples", &y.samples)
		} else {
			number("memory", "usage", &y.name)
		}
	case askType:
		word("type", &y.name)
	case askEncoding:
		word("object", "encoding", &y.name)
	case askExpireTime:
		number("pexpiretime", &y.name)
	case askTTL:
		number("pttl", &y.name)
	case askIdle:
		number("object", "idletime", &y.name)
	case askFrequency:
		number("object", "freq", &y.name)
	case askLength:
		number("", &y.name)
	case askGroups:
		y.cmd = redis.NewCmd(ctx, "xinfo", "groups", &y.name)
	case askOldestPending:
		// The short form of XPENDING would visit every consumer.
		y.cmd = redis.NewCmd(ctx, "xpending", &y.name, &y.group, "-", "+", 1)
	}
	return y
}

// lengthVerbs holds the length commands as arguments, which spares an allocation
// for each key. With those on streams, they alone count as a use of the key.
var lengthVerbs = func() (verbs [keyspace.TypeCount]any) {
	for t := range keyspace.TypeCount {
		verbs[t] = t.LengthCommand()
	}
	return verbs
}()

func (y *query) aim(p *pendingKey) {
	y.about, y.name, y.samples = p, p.name, p.nextSamples
	switch y.question {
	case askLength:
		y.cmd.Args()[0] = lengthVerbs[p.key.Type]
	case askOldestPending:
		y.group = p.groups[0].name
	}
}

// grant names the command as an ACL rule does.
func (y *query) grant() string {
	args := y.cmd.Args()
	grant, _ := args[0].(string)
	if sub, ok := args[1].(string); ok {
		grant += "|" + sub
	}
	return grant
}

// record stores a successful reply in the key. now is the server's time.
func (y *query) record(now time.Time) error {
	k := &y.about.key
	switch y.question {
	case askBytes:
		recordBytes(y.about, y.number.Val(), y.samples)
	case askType:
		if y.word.Val() == "none" {
			return ErrNoKey
		}
		k.Type, k.Known = keyspace.TypeOf(y.word.Val()), k.Known|keyspace.FieldType
		if k.Type == keyspace.TypeModule {
			k.Module = y.word.Val()
		}
	case askEncoding:
		if k.Encoding = keyspace.EncodingOf(y.word.Val()); k.Encoding != keyspace.EncodingUnknown {
			k.Known |= keyspace.FieldEncoding
		}
	case askExpireTime:
		return recordExpiry(k, y.number.Val(), 0)
	case askTTL:
		return recordExpiry(k, y.number.Val(), now.UnixMilli())
	case askIdle:
		k.Idle, k.Known = y.number.Val(), k.Known|keyspace.FieldIdle
	case askFrequency:
		k.Frequency, k.Known = uint8(y.number.Val()), k.Known|keyspace.FieldFrequency
	case askLength:
		return recordLength(y.about, y.number.Val())
	case askGroups:
		recordGroups(y.about, y.rows())
	case askOldestPending:
		recordOldestPending(y.about, y.rows())
	}
	return nil
}

func (y *query) rows() []any {
	cmd, _ := y.cmd.(*redis.Cmd)
	rows, _ := cmd.Val().([]any)
	return rows
}

// recordBytes leaves unknown a size that no key can have, as some proxies give
// for the types that they cannot weigh.
func recordBytes(p *pendingKey, bytes, samples int64) {
	k := &p.key
	if bytes <= 0 {
		p.dropSize()
		return
	}
	k.Bytes, k.Known = bytes, k.Known|keyspace.FieldBytes
	p.samples, p.mostElements = samples, min(p.mostElements, bytes/leastElementBytes)
}

func recordExpiry(k *keyspace.Key, reply, since int64) error {
	if reply == -2 {
		return ErrNoKey
	}
	if k.Known |= keyspace.FieldExpiry; reply >= 0 {
		k.Expires, k.ExpiresAt = true, max(since+reply, reply) // the sum may overflow
	}
	return nil
}

// recordLength must tell an empty key from a missing one, which also has length 0.
func recordLength(p *pendingKey, length int64) error {
	k := &p.key
	emptyStringBytes := int64(2*len(p.name) + 128)
	if length == 0 && k.Type != keyspace.TypeStream && (k.Type != keyspace.TypeString || k.Bytes > emptyStringBytes) {
		return ErrNoKey
	}
	k.Length, k.Known = length, k.Known|keyspace.FieldLength
	// Only a list can be compressed to less than a byte an element. The margin is
	// for a key that is growing.
	if k.Known.Has(keyspace.FieldBytes) && k.Type != keyspace.TypeList && length > 16*k.Bytes {
		p.dropSize()
	}
	return nil
}

// pendingGroup is a consumer group whose oldest pending entry is yet to be asked for.
type pendingGroup struct {
	name string
	keyspace.StreamGroup
}

func recordGroups(p *pendingKey, rows []any) {
	for _, row := range rows {
		fields := conn.FieldsOf(row)
		name, delivered := fields.Text("name"), fields.Text("last-delivered-id")
		group := keyspace.StreamGroup{
			Name: keyspace.Spell([]byte(name)), LastDelivered: delivered, NeedsFrom: timeOfID(delivered), Pending: fields.Number("pending"),
		}
		if lag, counted := fields["lag"].(int64); counted {
			group.Unread = &lag
		}
		if group.Pending > 0 {
			p.key.Stream.Pending += group.Pending
			p.groups = append(p.groups, pendingGroup{name, group})
		} else {
			p.key.Stream.AddGroup(group)
		}
	}
	if len(p.groups) == 0 {
		p.key.Known |= keyspace.FieldStream
	}
}

func timeOfID(id string) uint64 {
	millis, _, _ := strings.Cut(id, "-")
	at, _ := strconv.ParseUint(millis, 10, 64) // the server wrote it
	return at
}

func recordOldestPending(p *pendingKey, rows []any) {
	stream, group := &p.key.Stream, p.groups[0].StreamGroup
	for _, row := range rows {
		if entry, _ := row.([]any); len(entry) > 0 {
			id, _ := entry[0].(string)
			group.NeedsFrom = timeOfID(id)
			if at := int64(min(group.NeedsFrom, math.MaxInt64)); !p.sawPending || at < stream.OldestPending {
				stream.OldestPending, p.sawPending = at, true
			}
		}
	}
	stream.AddGroup(group)
	if p.groups = p.groups[1:]; len(p.groups) > 0 {
		return
	}
	if p.key.Known |= keyspace.FieldStream; !p.sawPending {
		stream.Pending = 0 // all were acknowledged meanwhile
	}
}
