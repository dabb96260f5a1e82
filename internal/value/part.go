package value

import (
	"strconv"

	"redisops/internal/keyspace"
)

// Part says what of a key a record of a command file holds.
type Part uint8

// The parts. Those after Members need format version 2.
const (
	// Whole rebuilds the key.
	Whole Part = iota
	// Members are added to a hash, set or sorted set that may exist. The commands
	// never overwrite a field or a score, and a key may have many such records.
	Members
	// LeftEnd and RightEnd are items that were cut off a list, the innermost first.
	LeftEnd
	RightEnd
	// Entries were cut off a stream, which cannot take them back.
	Entries
	// TTL is no value, but an expiry that the key was given. Its one command gives
	// the key the expiry that it had before, or none.
	TTL

	partCount
)

// partMarks are the first word of each part's mark.
var partMarks = [partCount]string{"key", "merge", "left", "right", "entries", "ttl"}

// IsListEnd reports whether p is [LeftEnd] or [RightEnd].
func (p Part) IsListEnd() bool { return p == LeftEnd || p == RightEnd }

// appendMark appends the text of the mark that begins k's record:
//
//	PART TYPE [KEPT] [EXPIRY]      KEPT only for the end of a list
func (p Part) appendMark(dst []byte, k *keyspace.Key, kept int64) []byte {
	dst = append(append(append(dst, partMarks[p]...), ' '), k.Type.String()...)
	if p.IsListEnd() {
		dst = strconv.AppendInt(append(dst, ' '), kept, 10)
	}
	if k.Expires {
		dst = strconv.AppendInt(append(dst, ' '), k.ExpiresAt, 10)
	}
	return dst
}

// WriteTTL writes the record of a key that is about to get k.ExpiresAt in the place
// of before, which is negative for none.
func (c *CommandWriter) WriteTTL(k *keyspace.Key, before int64) error {
	c.Part = TTL
	if err := c.BeginKey(k); err != nil {
		return err
	}
	if before < 0 {
		c.held.buf = appendStart(c.held.buf, "PERSIST", k.Name, 0)
	} else {
		c.held.buf = appendIntArg(appendStart(c.held.buf, "PEXPIREAT", k.Name, 1), before)
	}
	return c.EndKey()
}
