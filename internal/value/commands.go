package value

import (
	"bufio"
	"strconv"

	"redisops/internal/keyspace"
)

// One command carries about a millisecond of a server's work at most.
const (
	chunkElements = 500
	chunkBytes    = 256 << 10
	// setBytes is how much of a string goes in its SET, since APPEND makes a server
	// reserve as much again. No server can be set to refuse a command of this size.
	setBytes = 1_000_000
)

// CommandWriter is the [Sink] that writes a command file: the commands that
// rebuild each key, in chunks that stall no server.
//
// A key reaches the file only when it ends, so the file never holds half a key.
// Until then a large one waits in a temporary file.
type CommandWriter struct {
	// Part says what the next records hold. Kept is, for the end of a list, how many items stayed.
	Part Part
	Kept int64

	out  *bufio.Writer
	sum  summingWriter
	keys int64
	db   int
	// failure is the error that left half a key in the output.
	failure error

	key *keyspace.Key
	// held has the key's commands. body has what must wait for parts that come
	// later: a stream's entries, a payload of yet unknown length.
	held, body spool
	// chunk has the arguments of the command being filled; expiries has the
	// commands that must follow it.
	chunk, expiries []byte
	chunkArgs       int
	chunkElements   int
	stream          streamCommands
	line            []byte
}

// DropsMemberExpiries reports whether sink writes the members of sets without their
// TTLs. No released server has a command that sets them.
func DropsMemberExpiries(sink Sink) bool {
	if ttls, ok := sink.(*PassedTTLs); ok {
		sink = ttls.Sink
	}
	_, commands := sink.(*CommandWriter)
	return commands
}

// Keys counts the keys in the file.
func (c *CommandWriter) Keys() int64 { return c.keys }

// BeginKey implements [Sink].
func (c *CommandWriter) BeginKey(k *keyspace.Key) error {
	c.key = k
	return c.failure
}

// Bytes implements [Sink].
func (c *CommandWriter) Bytes(piece []byte) error {
	if IsOpaque(c.key.Type) {
		_, err := c.body.Write(piece)
		return err
	}
	for len(c.chunk)+len(piece) > c.stringChunkBytes() {
		room := c.stringChunkBytes() - len(c.chunk)
		c.chunk, piece = append(c.chunk, piece[:room]...), piece[room:]
		if err := c.flushString(); err != nil {
			return err
		}
	}
	c.chunk = append(c.chunk, piece...)
	return nil
}

func (c *CommandWriter) stringChunkBytes() int {
	if c.held.size() == 0 {
		return setBytes
	}
	return chunkBytes
}

func (c *CommandWriter) flushString() error {
	name := "APPEND"
	if c.held.size() == 0 {
		name = "SET"
	}
	c.held.buf = appendArg(appendStart(c.held.buf, name, c.key.Name, 1), c.chunk)
	c.chunk = c.chunk[:0]
	return c.held.settle()
}

// Element implements [Sink].
func (c *CommandWriter) Element(e *Element) error {
	isHash := c.key.Type == keyspace.TypeHash
	if c.key.Type == keyspace.TypeZSet {
		c.chunk = appendScoreArg(c.chunk, e.Score)
		c.chunkArgs++
	}
	c.chunk = appendArg(c.chunk, e.Name)
	c.chunkArgs++
	if isHash {
		c.chunk = appendArg(c.chunk, e.Value)
		c.chunkArgs++
	}
	if e.ExpiresAt != 0 && isHash {
		c.expiries = appendIntArg(appendStart(c.expiries, "HPEXPIREAT", c.key.Name, 4), e.ExpiresAt)
		c.expiries = appendArg(appendWords(c.expiries, "FIELDS", "1"), e.Name)
	}
	c.chunkElements++
	// HSETNX takes a single field.
	if c.chunkElements == chunkElements || len(c.chunk) >= chunkBytes || c.Part == Members && isHash {
		return c.flushElements()
	}
	return nil
}

var addCommands = [keyspace.TypeCount]string{
	keyspace.TypeList: "RPUSH", keyspace.TypeSet: "SADD", keyspace.TypeZSet: "ZADD", keyspace.TypeHash: "HSET",
}

func (c *CommandWriter) flushElements() error {
	if c.chunkElements == 0 {
		return nil
	}
	buf := c.held.buf
	switch {
	case c.Part == Members && c.key.Type == keyspace.TypeHash:
		buf = appendStart(buf, "HSETNX", c.key.Name, c.chunkArgs)
	case c.Part == Members && c.key.Type == keyspace.TypeZSet:
		buf = appendArg(appendStart(buf, "ZADD", c.key.Name, 1+c.chunkArgs), "NX")
	case c.Part == LeftEnd:
		buf = appendStart(buf, "LPUSH", c.key.Name, c.chunkArgs)
	default:
		buf = appendStart(buf, addCommands[c.key.Type], c.key.Name, c.chunkArgs)
	}
	c.held.buf = append(append(buf, c.chunk...), c.expiries...)
	c.resetChunk()
	return c.held.settle()
}

func (c *CommandWriter) resetChunk() {
	c.chunk, c.expiries, c.chunkArgs, c.chunkElements = c.chunk[:0], c.expiries[:0], 0, 0
}

// EndKey implements [Sink]. A collection without elements is no key, and is not written.
func (c *CommandWriter) EndKey() error {
	defer c.AbandonKey()
	if err := c.finishValue(); err != nil || c.held.size()+c.body.size() == 0 {
		return err
	}
	if c.key.Expires && c.Part == Whole {
		// Last, so that the key cannot expire while half built.
		c.body.buf = appendIntArg(appendStart(c.body.buf, "PEXPIREAT", c.key.Name, 1), c.key.ExpiresAt)
	}
	c.line = c.appendOpening(c.line[:0])
	if _, c.failure = c.out.Write(c.line); c.failure == nil {
		c.failure = c.held.drain(c.out)
	}
	if c.failure == nil {
		c.failure = c.body.drain(c.out)
	}
	c.keys++
	return c.failure
}

func (c *CommandWriter) finishValue() error {
	switch t := c.key.Type; {
	case c.Part == Entries, c.Part == TTL:
		return nil
	case t == keyspace.TypeString:
		return c.flushString()
	case t == keyspace.TypeStream:
		return c.finishStream()
	case IsOpaque(t):
		c.held.buf = appendArg(appendStart(c.held.buf, "RESTORE", c.key.Name, 2), "0")
		c.held.buf = appendHeader(c.held.buf, '$', c.body.size())
		c.body.buf = append(c.body.buf, '\r', '\n')
		return nil
	}
	return c.flushElements()
}

func (c *CommandWriter) appendOpening(dst []byte) []byte {
	k := c.key
	if k.DB != c.db {
		c.db = k.DB
		dst = appendCommand(dst, "SELECT", strconv.Itoa(k.DB))
	}
	var text [72]byte
	mark := c.Part.appendMark(text[:0], k, c.Kept)
	dst = appendArg(append(dst, "*2\r\n$4\r\nECHO\r\n"...), mark)
	if c.Part == Whole && k.Type != keyspace.TypeString {
		// Piped over an existing key, the commands would mix two values. SET replaces by itself.
		dst = appendStart(dst, "UNLINK", k.Name, 0)
	}
	return dst
}

// AbandonKey implements [Sink].
func (c *CommandWriter) AbandonKey() {
	c.held.reset()
	c.body.reset()
	c.resetChunk()
	c.stream = streamCommands{}
}
