package value

import (
	"math"
	"slices"
)

// defaultIdempotency is what a stream has until XCFGSET. Writing it out would
// only keep older servers from loading the file.
var defaultIdempotency = Idempotency{Seconds: 100, MaxSize: 100}

// streamCommands is the state of the stream being written.
//
// XCLAIM can make an entry pending only while the entry exists, yet real pending
// lists often name entries that were trimmed long ago. So the groups are built
// first, on placeholder entries that are then removed, and the real entries and
// counters follow.
type streamCommands struct {
	counters Stream
	groups   []Group
	created  bool
	// placeholders counts those in the stream now; lastPlaceholder is its last ID.
	placeholders    int
	lastPlaceholder ID
	idempotency     Idempotency
}

// Entry implements [Sink].
func (c *CommandWriter) Entry(e *Entry) error {
	buf := appendIDArg(appendStart(c.body.buf, "XADD", c.key.Name, 1+len(e.Fields)), e.ID)
	for _, field := range e.Fields {
		buf = appendArg(buf, field)
	}
	c.body.buf = buf
	return c.body.settle()
}

// Stream implements [Sink].
func (c *CommandWriter) Stream(s *Stream) error {
	c.stream.counters = *s
	return nil
}

// appendGroupStart begins an XGROUP command for a group, with so many more arguments.
func (c *CommandWriter) appendGroupStart(dst []byte, action string, group []byte, more int) []byte {
	dst = appendWords(appendHeader(dst, '*', int64(4+more)), "XGROUP", action)
	return appendArg(appendArg(dst, c.key.Name), group)
}

// Group implements [Sink].
func (c *CommandWriter) Group(g *Group) error {
	kept := *g
	kept.Name = slices.Clone(g.Name)
	c.stream.groups, c.stream.created = append(c.stream.groups, kept), true
	c.held.buf = appendArg(appendIDArg(c.appendGroupStart(c.held.buf, "CREATE", g.Name, 2), g.LastDelivered), "MKSTREAM")
	return c.held.settle()
}

func (s *streamCommands) group() []byte { return s.groups[len(s.groups)-1].Name }

// Consumer implements [Sink].
func (c *CommandWriter) Consumer(consumer *Consumer) error {
	c.held.buf = appendArg(c.appendGroupStart(c.held.buf, "CREATECONSUMER", c.stream.group(), 1), consumer.Name)
	return c.held.settle()
}

// Pending implements [Sink].
func (c *CommandWriter) Pending(p *Pending) error {
	if p.ID.Compare(c.stream.lastPlaceholder) <= 0 || c.stream.placeholders == chunkElements {
		c.removePlaceholders()
	}
	c.addPlaceholder(p.ID)
	buf := c.held.buf
	if p.Released {
		buf = appendArg(appendStart(buf, "XNACK", c.key.Name, 8), c.stream.group())
		buf = appendIDArg(appendWords(buf, "FAIL", "IDS", "1"), p.ID)
		// XNACK FATAL stores the largest count, which a dump shows unsigned.
		buf = appendArg(appendIntArg(appendArg(buf, "RETRYCOUNT"), p.Deliveries&math.MaxInt64), "FORCE")
	} else {
		buf = appendArg(appendStart(buf, "XCLAIM", c.key.Name, 10), c.stream.group())
		buf = appendIDArg(appendArg(appendArg(buf, p.Consumer), "0"), p.ID)
		buf = appendIntArg(appendArg(buf, "TIME"), p.DeliveredAt)
		buf = appendWords(appendIntArg(appendArg(buf, "RETRYCOUNT"), p.Deliveries), "FORCE", "JUSTID")
	}
	c.held.buf = buf
	return c.held.settle()
}

func (c *CommandWriter) addPlaceholder(id ID) {
	c.held.buf = appendWords(appendIDArg(appendStart(c.held.buf, "XADD", c.key.Name, 3), id), "", "")
	c.stream.placeholders++
	c.stream.lastPlaceholder = id
}

// removePlaceholders leaves the stream empty and open to any ID. Unlike XDEL,
// XTRIM does not raise the highest deleted ID, below which XSETID cannot go.
func (c *CommandWriter) removePlaceholders() {
	if c.stream.placeholders == 0 {
		return
	}
	c.held.buf = appendWords(appendStart(c.held.buf, "XTRIM", c.key.Name, 2), "MAXLEN", "0")
	c.held.buf = appendArg(appendStart(c.held.buf, "XSETID", c.key.Name, 1), "0-0")
	c.stream.placeholders, c.stream.lastPlaceholder = 0, ID{}
}

// Idempotency implements [Sink].
func (c *CommandWriter) Idempotency(i *Idempotency) error {
	if *i != defaultIdempotency {
		c.stream.idempotency = *i
	}
	return nil
}

func (c *CommandWriter) finishStream() error {
	s := &c.stream
	if !s.created {
		c.addPlaceholder(ID{Seq: 1}) // XSETID needs a stream, even if that has no entries
	}
	c.removePlaceholders()

	if s.counters.HasHistory {
		c.body.buf = appendIDArg(appendStart(c.body.buf, "XSETID", c.key.Name, 5), s.counters.LastID)
		c.body.buf = appendIntArg(appendArg(c.body.buf, "ENTRIESADDED"), s.counters.EntriesAdded)
		c.body.buf = appendIDArg(appendArg(c.body.buf, "MAXDELETEDID"), s.counters.MaxDeletedID)
	} else {
		c.body.buf = appendIDArg(appendStart(c.body.buf, "XSETID", c.key.Name, 1), s.counters.LastID)
	}
	// Only now, because newer servers cap a group's count at the stream's.
	for _, g := range s.groups {
		if s.counters.HasHistory && g.EntriesRead >= 0 {
			c.body.buf = appendIDArg(c.appendGroupStart(c.body.buf, "SETID", g.Name, 3), g.LastDelivered)
			c.body.buf = appendIntArg(appendArg(c.body.buf, "ENTRIESREAD"), g.EntriesRead)
		}
	}
	if s.idempotency != (Idempotency{}) {
		c.body.buf = appendIntArg(appendArg(appendStart(c.body.buf, "XCFGSET", c.key.Name, 4), "IDMP-DURATION"), s.idempotency.Seconds)
		c.body.buf = appendIntArg(appendArg(c.body.buf, "IDMP-MAXSIZE"), s.idempotency.MaxSize)
	}
	return c.body.settle()
}
