// Package values reads the contents of keys from a server, in pages. Start at [Reader].
package values

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

var (
	// ErrKeyGone means that a key did not exist when its value was to be read.
	ErrKeyGone = errors.New("the key no longer exists")
	// ErrKeyChanged means that what was read of a key does not add up to its length.
	ErrKeyChanged = errors.New("the key changed while it was being read")
)

// Reader reads the contents of keys in pages that stall no server. The
// exceptions are arrays and module keys, which only DUMP can read, and a single
// huge element. It is for one goroutine and one node.
type Reader struct {
	// Send waits for the pacer, runs the commands in order over RESP2, and leaves
	// each reply or refusal in its command. All are reads, so it may repeat them.
	Send func(ctx context.Context, cmds []*redis.Cmd) error

	// noFieldExpiry is set once the server has shown that it lacks the feature.
	noFieldExpiry bool
	// Progress, if set, counts elements.
	Progress *keyspace.Progress
}

// StoredKey says where to read a value, and as which key to pass it on.
type StoredKey struct {
	Name []byte
	// As goes to the sink. Its Type must be right. Its Length and Bytes, even if
	// stale, help to size the first page.
	As keyspace.Key
}

// KeyOutcome tells how the reading of one key ended.
type KeyOutcome struct {
	// Err is nil if the sink has the key. Otherwise the key was abandoned:
	// [ErrKeyGone], [ErrKeyChanged] or the server's refusal.
	Err error
	// LeftOut names parts of the key that could not be read.
	LeftOut []string
}

// Small keys are read together, up to this many a round trip.
const keysPerRound = 128

// ReadWhole passes each key to the sink, complete or not at all: every element
// once, and as many as the server counts. The keys should be safe from writers.
// Telling SCAN's repeats from new elements takes about 10 bytes an element.
//
// An error means that Send or the sink failed. The outcomes then cover the keys
// before the one at fault.
func (r *Reader) ReadWhole(ctx context.Context, keys []StoredKey, sink value.Sink) ([]KeyOutcome, error) {
	outcomes := make([]KeyOutcome, 0, len(keys))
	for len(keys) > 0 {
		var round []*keyRead
		for bytes := int64(0); len(keys) > 0 && len(round) < keysPerRound && bytes < pageBytes; keys = keys[1:] {
			read := r.newRead(&keys[0], sink)
			read.strict = true
			round = append(round, read)
			bytes += min(keys[0].As.Bytes, pageBytes)
		}
		if err := r.open(ctx, round); err != nil {
			return outcomes, err
		}
		for _, read := range round {
			err := read.run(ctx)
			if err != nil && !concernsOneKey(err) {
				return outcomes, err
			}
			outcomes = append(outcomes, KeyOutcome{Err: err, LeftOut: read.leftOut})
		}
	}
	return outcomes, nil
}

func concernsOneKey(err error) bool {
	return errors.Is(err, ErrKeyGone) || errors.Is(err, ErrKeyChanged) || conn.IsReply(err)
}

// SampleLimit bounds a look at a key. The zero value reads all of it.
type SampleLimit struct {
	Elements int64
	Bytes    int64
}

// Sample tells how much of a key [Reader.ReadSample] saw.
type Sample struct {
	// Method says how the elements were chosen, and is empty if all were read.
	Method  string
	LeftOut []string
}

// ReadSample passes on a key that may be in use: all of it if it is within the
// limit, and otherwise a sample, which for a list, sorted set or stream has
// both ends. Of a pending list it reads only the start, and of an array or a
// module key nothing. After an error, too, the sink keeps what was read.
func (r *Reader) ReadSample(ctx context.Context, key *keyspace.Key, limit SampleLimit, sink value.Sink) (Sample, error) {
	read := r.newRead(&StoredKey{Name: key.Name, As: *key}, sink)
	read.limit = limit
	if err := sink.BeginKey(key); err != nil {
		return Sample{}, err
	}
	err := r.open(ctx, []*keyRead{read})
	if err = cmp.Or(err, read.failure); err == nil {
		err = read.readContents(ctx)
	}
	if err != nil && (read.read == 0 || read.read < read.length) {
		read.sampled = "what came before reading stopped"
	}
	return Sample{Method: read.sampled, LeftOut: read.leftOut}, cmp.Or(err, sink.EndKey())
}

// ScanMembers makes one pass over a hash, set or sorted set, and gives visit
// each page of the elements whose names match glob, with values, scores and
// field expiries. Visit may remove them. An element can come twice.
func (r *Reader) ScanMembers(ctx context.Context, key *keyspace.Key, glob string, visit func(page []value.Element) error) error {
	read := r.newRead(&StoredKey{Name: key.Name, As: *key}, nil)
	read.strict, read.match = true, []any{"MATCH", glob}
	for cursor := "0"; ; {
		p, err := read.fetch(ctx, read.scanCommand(ctx, cursor))
		if err == nil && len(p.elements) > 0 {
			err = visit(p.elements)
		}
		if err != nil || p.cursor == "0" {
			return err
		}
		cursor = p.cursor
	}
}

// send is Send, without the error that a pipeline borrows from one of its commands.
func (r *Reader) send(ctx context.Context, cmds ...*redis.Cmd) error {
	if len(cmds) == 0 {
		return nil
	}
	if err := r.Send(ctx, cmds); err != nil && !conn.IsReply(err) {
		return err
	}
	return nil
}

// open fetches the length and the first page of every key in one round trip,
// and the expiries of those pages' fields in a second.
func (r *Reader) open(ctx context.Context, round []*keyRead) error {
	var cmds []*redis.Cmd
	for _, read := range round {
		if !value.IsOpaque(read.key.Type) {
			cmds = append(cmds, read.lengthCommand(ctx), read.firstCommand(ctx))
		}
	}
	if err := r.send(ctx, cmds...); err != nil {
		return err
	}
	var expiries []*redis.Cmd
	for _, read := range round {
		if value.IsOpaque(read.key.Type) {
			continue
		}
		if read.length, read.failure = cmds[0].Int64(); read.failure == nil {
			read.first, read.failure = read.parsePage(ctx, cmds[1])
		}
		if read.failure == nil && read.first.expiries != nil {
			expiries = append(expiries, read.first.expiries)
		}
		cmds = cmds[2:]
	}
	return r.send(ctx, expiries...)
}

// keyRead is the reading of one key.
type keyRead struct {
	*Reader
	name string
	key  *keyspace.Key
	sink value.Sink
	// strict asks for the whole key or an error.
	strict bool
	limit  SampleLimit
	match  []any

	// length and first, or failure, are what open found.
	length  int64
	first   *valuePage
	failure error
	// count is the size of the next page, in elements.
	count int64
	// read and readBytes total what went to the sink.
	read, readBytes int64
	sampled         string
	leftOut         []string
}

func (r *Reader) newRead(stored *StoredKey, sink value.Sink) *keyRead {
	read := &keyRead{Reader: r, name: string(stored.Name), key: &stored.As, sink: sink, count: blindPageElements}
	if k := read.key; k.Bytes > 0 && k.Length > 0 {
		read.count = min(max(pageBytes/max(k.Bytes/k.Length, 1), 1), firstPageElements)
	}
	return read
}

func (k *keyRead) run(ctx context.Context) error {
	if k.failure != nil {
		return k.failure
	}
	err := k.sink.BeginKey(k.key)
	if err == nil {
		err = k.readContents(ctx)
	}
	if err != nil {
		k.sink.AbandonKey()
		return err
	}
	return k.sink.EndKey()
}

func (k *keyRead) readContents(ctx context.Context) error {
	switch t := k.key.Type; {
	case value.IsOpaque(t):
		return k.readPayload(ctx)
	case t == keyspace.TypeStream:
		return k.readStream(ctx)
	case t == keyspace.TypeString:
		return k.readString(ctx)
	case k.length == 0:
		return ErrKeyGone
	case t == keyspace.TypeHash || t == keyspace.TypeSet:
		return k.readScanned(ctx)
	}
	return k.readRanked(ctx)
}

// ask runs one command, and returns it with its error.
func (k *keyRead) ask(ctx context.Context, args ...any) (*redis.Cmd, error) {
	cmd := redis.NewCmd(ctx, args...)
	if err := k.send(ctx, cmd); err != nil {
		return nil, err
	}
	return cmd, cmd.Err()
}

func (k *keyRead) readPayload(ctx context.Context) error {
	if !k.strict {
		return nil
	}
	cmd, err := k.ask(ctx, "DUMP", k.name)
	if errors.Is(err, redis.Nil) {
		return ErrKeyGone
	} else if err != nil {
		return err
	}
	return k.sink.Bytes(replyBytes(cmd.Val()))
}

var valueLengthCommands = [keyspace.TypeCount]string{
	keyspace.TypeString: "STRLEN", keyspace.TypeList: "LLEN", keyspace.TypeSet: "SCARD",
	keyspace.TypeZSet: "ZCARD", keyspace.TypeHash: "HLEN", keyspace.TypeStream: "XLEN",
}

func (k *keyRead) lengthCommand(ctx context.Context) *redis.Cmd {
	return redis.NewCmd(ctx, valueLengthCommands[k.key.Type], k.name)
}

func (k *keyRead) currentLength(ctx context.Context) (int64, error) {
	cmd, err := k.ask(ctx, k.lengthCommand(ctx).Args()...)
	if err != nil {
		return 0, err
	}
	return cmd.Int64()
}

// checkCount ends a strict reading: the key has as many elements as it had at
// first, and all of them were read.
func (k *keyRead) checkCount(ctx context.Context, pages int) error {
	if !k.strict {
		return nil
	}
	now := k.length
	if pages > 1 {
		var err error
		if now, err = k.currentLength(ctx); err != nil {
			return err
		}
	}
	if k.read != k.length || now != k.length {
		return k.changed(now)
	}
	return nil
}

func (k *keyRead) changed(now int64) error {
	return fmt.Errorf("%w: its length was %d and is %d, and %d were read", ErrKeyChanged, k.length, now, k.read)
}
