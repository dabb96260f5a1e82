// Package values reads the contents of keys from a server, in pages. Start at [Reader].
package values

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
	// ErrUnsavable means that a key cannot be read whole without harm to the server,
	// or could not be restored whole. The error's text gives the reason and the next step.
	ErrUnsavable = errors.New("the key cannot be saved and restored")
)

// Reader reads the contents of keys in pages that neither stall a server nor fill
// its memory. It is for one goroutine.
//
// Where the server runs scripts, no reply passes the budget that Room allows: an
// element that would is read in parts. Elsewhere pages have ten elements at most.
type Reader struct {
	// Send waits for the pacer, runs the commands in order over RESP2, and leaves
	// each reply or refusal in its command. A command without a key is for the node
	// of the one before it.
	//
	// If the connection breaks, Send should not repeat the commands, since their
	// replies may have been the cause. It returns [conn.ErrBroken] if it can go on
	// with a new connection, and the reader then asks for less.
	Send func(ctx context.Context, cmds []*redis.Cmd) error
	// Room is asked before each page for the room of the fullest node that Send
	// reaches. If it is nil or the room is not known, replies are kept to 64 KiB.
	Room func() conn.Room
	// Progress, if set, counts elements.
	Progress *keyspace.Progress

	// refusedScripts counts the scriptCommands that the server has refused.
	refusedScripts       int
	serverLacksFieldTTLs bool
	// ceiling, once a connection has broken, bounds all later replies.
	ceiling int64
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
	// [ErrKeyGone], [ErrKeyChanged], [ErrUnsavable] or the server's refusal.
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
		for left := r.budget().page; len(keys) > 0 && len(round) < keysPerRound; keys = keys[1:] {
			read := r.newRead(&keys[0], sink)
			read.strict = true
			if left -= read.firstPageBytes(); left < 0 && len(round) > 0 {
				break
			}
			round = append(round, read)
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
	return errors.Is(err, ErrKeyGone) || errors.Is(err, ErrKeyChanged) || errors.Is(err, ErrUnsavable) || conn.IsReply(err)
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
	read.strict, read.glob = true, glob
	for cursor := "0"; ; {
		p, err := read.fetchRestorable(ctx, read.atCursor(cursor))
		if err == nil && len(p.elements) > 0 {
			err = visit(p.elements)
		}
		if err != nil || p.last {
			return err
		}
		cursor = p.cursor
	}
}

// open fetches the length and the first page of every key in one round trip,
// and the expiries of those pages' fields in a second. A first page that does not
// come so easily is left for the key's own turn.
func (r *Reader) open(ctx context.Context, round []*keyRead) error {
	round = slices.DeleteFunc(slices.Clone(round), func(read *keyRead) bool { return value.IsOpaque(read.key.Type) })
	lengths, pages, err := r.askFirst(ctx, round)
	if err != nil {
		return err
	}
	var expiries []*redis.Cmd
	for i, read := range round {
		read.length, read.failure = lengths[i].Int64()
		if read.failure != nil || pages == nil || read.giveUpScript(pages[i]) || pages[i].Err() != nil {
			continue
		}
		if items, err := read.itemsOf(pages[i]); err == nil && items.part == nil {
			read.first, read.failure = read.parsePage(ctx, items)
		}
		if read.first != nil && read.first.expiries != nil {
			expiries = append(expiries, read.first.expiries)
		}
	}
	return r.send(ctx, expiries...)
}

// askFirst sends the first round trip of open. If that is lost, it returns no pages.
func (r *Reader) askFirst(ctx context.Context, round []*keyRead) (lengths, pages []*redis.Cmd, err error) {
	var cmds []*redis.Cmd
	for _, read := range round {
		share := r.budget()
		if len(round) > 1 {
			bytes := read.firstPageBytes()
			share.page, share.most, share.single = bytes, bytes, bytes
		}
		length, page := read.lengthCommand(ctx), read.pageCommand(ctx, read.start(), share)
		lengths, pages, cmds = append(lengths, length), append(pages, page), append(cmds, length, page)
	}
	if err = r.sendOnce(ctx, cmds...); !errors.Is(err, conn.ErrBroken) {
		return lengths, pages, err
	}
	for i, read := range round {
		read.askForLess(pages[i])
	}
	return lengths, nil, r.send(ctx, lengths...)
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
	glob   string

	// length and first, or failure, are what open found.
	length  int64
	first   *valuePage
	failure error
	// count is the size of the next page in elements, and mostCount bounds it.
	count, mostCount int64
	// scriptFailed and noFieldTTLs turn off, for this key, what the server would not do.
	scriptFailed, noFieldTTLs bool
	// read and readBytes total what went to the sink.
	read, readBytes int64
	sampled         string
	leftOut         []string
}

func (r *Reader) newRead(stored *StoredKey, sink value.Sink) *keyRead {
	read := &keyRead{Reader: r, name: string(stored.Name), key: &stored.As, sink: sink, glob: "*"}
	read.count, read.mostCount = blindPageElements, pageElements
	if k := read.key; k.Bytes > 0 && k.Length > 0 {
		read.count = min(max(r.budget().page/max(k.Bytes/k.Length, 1), 1), firstPageElements)
	}
	return read
}

// firstPageBytes is the key's share of a round's budget: enough for all of a small key.
func (k *keyRead) firstPageBytes() int64 {
	const least, perElement = 2 << 10, 256
	if k.key.Type == keyspace.TypeString {
		return min(max(least, k.key.Bytes, k.key.Length), k.budget().page)
	}
	return min(least+k.key.Bytes+perElement*k.key.Length, k.budget().page)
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

func (k *keyRead) readContents(ctx context.Context) (err error) {
	if value.IsOpaque(k.key.Type) {
		return k.readPayload(ctx)
	}
	if k.first == nil {
		if k.first, err = k.fetch(ctx, k.start()); err != nil {
			return err
		}
	}
	switch t := k.key.Type; {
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

func (k *keyRead) lengthCommand(ctx context.Context) *redis.Cmd {
	return redis.NewCmd(ctx, cmp.Or(k.key.Type.LengthCommand(), "EXISTS"), k.name)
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
	return fmt.Errorf("%w: its length went from %d to %d, and %d elements were read", ErrKeyChanged, k.length, now, k.read)
}
