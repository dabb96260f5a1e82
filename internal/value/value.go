// Package value is a key's contents as a stream of parts, and the two files
// that hold them: commands that rebuild the key, and JSON lines.
//
// Start at [Sink], which the readers of dumps and of servers both feed.
// [CommandWriter] and [JSONWriter] are sinks; [Reader] reads a command file back.
package value

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"redisops/internal/keyspace"
)

// A Sink takes the contents of one key after another. Every argument is
// borrowed until the call returns, so no key need ever be in memory whole.
//
// What comes between BeginKey and EndKey depends on the key's type:
//
//	string                  Bytes, any number of times
//	list, set, zset, hash   Element for each
//	array, module           Bytes: a DUMP payload in pieces
//	stream                  Entry for each, in order; Stream; then each Group,
//	                        followed by its Consumer and Pending calls in any
//	                        order; last, on Redis 8.6 and later, Idempotency
type Sink interface {
	// BeginKey needs the key's name, database, type and expiry. The record stays
	// valid until the key ends, and its other fields may be filled in meanwhile.
	BeginKey(k *keyspace.Key) error
	Bytes(piece []byte) error
	Element(e *Element) error
	Entry(e *Entry) error
	Stream(s *Stream) error
	Group(g *Group) error
	Consumer(c *Consumer) error
	Pending(p *Pending) error
	Idempotency(i *Idempotency) error
	EndKey() error
	// AbandonKey takes the place of EndKey when the key could not be read whole
	// or is not wanted after all. A writer then leaves no trace of the key.
	AbandonKey()
}

// Element is an item of a list, a member of a set or sorted set, or a field of a hash.
type Element struct {
	// Name is the item, the member or the field's name.
	Name []byte
	// Value is a field's value.
	Value []byte
	Score float64
	// ExpiresAt is a field's or a set member's expiry in Unix milliseconds; 0 means none.
	ExpiresAt int64
}

// Entry is one message of a stream.
type Entry struct {
	ID ID
	// Fields alternates names and values. Order matters and names may repeat.
	Fields [][]byte
}

// Stream holds the counters of a stream.
type Stream struct {
	LastID ID
	// HasHistory says that the source, being 7.0 or later, knows EntriesAdded,
	// MaxDeletedID and each group's EntriesRead.
	HasHistory   bool
	EntriesAdded int64
	MaxDeletedID ID
}

// Group is a consumer group.
type Group struct {
	Name          []byte
	LastDelivered ID
	// EntriesRead is negative when unknown.
	EntriesRead int64
	// Pending is the length of the group's pending list.
	Pending int64
	// Consumers is what a server said, and 0 from a dump, which lists them all.
	Consumers int64
	// Lag is what the server said, and is negative if no server was asked or it did not know.
	Lag int64
}

// Consumer is a member of the last [Group].
type Consumer struct {
	Name []byte
	// SeenAt is in Unix milliseconds. No command can restore it.
	SeenAt int64
}

// Pending is an entry that the last [Group] was given and has not acknowledged.
// The entry itself may have been deleted or trimmed since.
type Pending struct {
	ID       ID
	Consumer []byte
	// Released says that XNACK (Redis 8.8) left the entry without a consumer.
	Released bool
	// DeliveredAt is in Unix milliseconds.
	DeliveredAt int64
	Deliveries  int64
}

// Idempotency is a stream's XCFGSET settings.
type Idempotency struct {
	Seconds int64
	MaxSize int64
}

// IdempotentIDs names, for messages, the part of a stream that no reader passes on.
const IdempotentIDs = "the IDs remembered for idempotent producers (XADD IDMP)"

// ID identifies a stream entry.
type ID struct{ MS, Seq uint64 }

// ParseID reads an ID such as 1700000000000-3.
func ParseID(text []byte) (ID, error) {
	ms, seq, _ := bytes.Cut(text, []byte("-"))
	var id ID
	var err error
	if id.MS, err = strconv.ParseUint(string(ms), 10, 64); err == nil {
		id.Seq, err = strconv.ParseUint(string(seq), 10, 64)
	}
	if err != nil {
		return ID{}, fmt.Errorf("%.40q is not a stream ID", text)
	}
	return id, nil
}

// Compare orders IDs as a stream does.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.MS, other.MS), cmp.Compare(id.Seq, other.Seq))
}

func (id ID) String() string { return string(id.appendTo(nil)) }

func (id ID) appendTo(dst []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, id.MS, 10), '-'), id.Seq, 10)
}

// IsOpaque reports whether keys of type t travel as DUMP payloads.
func IsOpaque(t keyspace.Type) bool { return t == keyspace.TypeArray || t == keyspace.TypeModule }
