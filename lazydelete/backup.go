package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"redisops/internal/conn"
	"redisops/internal/live/values"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
	"redisops/rdbparse"
)

// A chunk of small keys ends at the first of these limits. With the two syncs
// and the freeing that follow, they keep a key hidden for far less than a second.
const (
	firstChunkKeys, mostChunkKeys = firstBatchKeys, 32_000
	longestChunk                  = 100 * time.Millisecond
	mostChunkBytes                = 8 << 20
	// mostUntouched keeps the journal's records short.
	mostUntouched = 256
)

const (
	// largeKeyBytes is the size over which a key is a chunk by itself, however long that takes.
	largeKeyBytes = 1 << 20
	// renameBytes is what a tombstone's longer name adds to a server's memory.
	renameBytes = 48
	// graceAfterInterrupt is how long Ctrl-C waits for hidden keys to be freed or put back.
	graceAfterInterrupt = 3 * time.Second
)

// errUndone marks a failure after which the job has been undone, and is over.
var errUndone = errors.New("nothing was deleted or changed")

// backup deletes keys a chunk at a time: it hides them under the names of unsaved
// tombstones, so that no writer can reach them, saves them, syncs the file, and
// frees them. So each key is at every moment on the server or on disk, and the
// server's memory falls from the first chunk on.
//
// An unsaved tombstone keeps its key's TTL, so that putting it back is one
// rename and needs no journal.
type backup struct {
	*run
	file     *backupFile
	reader   *values.Reader
	payloads rdbparse.Payloads
	// relativeExpiries is set for a server without PEXPIRETIME.
	relativeExpiries bool

	chunk chunk
	// mostKeys bounds the chunk, and doubles with each.
	mostKeys int
}

// chunk is the keys that have been dealt with since the last checkpoint.
type chunk struct {
	// hidden have tombstones, and are in the file unless saving them has failed.
	hidden []hiddenKey
	// end is the index after its last key, and keys and bytes count them all.
	end, bytes int64
	keys       int
	started    time.Time
}

// saveAndChange carries out a job that has a backup.
func (r *run) saveAndChange(ctx context.Context) error {
	file, err := openBackup(r.job)
	if err != nil && r.job.origin != resumed {
		return fmt.Errorf("%w: %w", errUndone, err)
	} else if err != nil {
		return err
	}
	defer file.close()
	b := &backup{run: r, file: file, reader: values.Through(r.link), mostKeys: firstChunkKeys}
	if err = b.learnExpiryCommand(ctx); err != nil {
		return b.stop(ctx, err)
	}
	steady, cancel := outlasting(ctx, graceAfterInterrupt)
	defer cancel()
	defer r.link.Hurry(false)
	r.endFile = func() error { return file.checkpoint(r.job.Keys, journal.Tally{}) }
	switch {
	case r.job.Members != "":
		err = b.saveAndRemoveMembers(ctx)
	case r.job.Expire != nil:
		err = b.expireAll(ctx)
	case r.job.Trim != nil:
		err = b.trimAll(ctx)
	default:
		err = b.deleteInChunks(ctx, steady)
	}
	if err != nil {
		return b.stop(steady, cmp.Or(ctx.Err(), err))
	}
	return nil
}

// outlasting returns a context that ends grace after ctx does.
func outlasting(ctx context.Context, grace time.Duration) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// deleteInChunks stops for ctx between chunks and within a large key. Small keys,
// once hidden, go on under steady.
func (b *backup) deleteInChunks(ctx, steady context.Context) error {
	if err := b.freeSavedBefore(ctx); err != nil {
		return err
	}
	for batch, err := range b.batches(b.job.Targets.From(b.job.Done()), b.guard.size, largeKeyBytes) {
		if err != nil {
			return err
		}
		large := batch[0].Action != journal.Unlink || batch[0].Bytes > largeKeyBytes
		if large || b.chunkIsFull() || ctx.Err() != nil {
			if err := b.endChunk(steady); err != nil {
				return err
			}
		}
		if large {
			err = b.deleteLarge(ctx, batch)
		} else {
			err = b.addSmall(ctx, steady, batch)
		}
		if err != nil {
			return err
		}
	}
	return b.endChunk(steady)
}

func (b *backup) deleteLarge(ctx context.Context, batch []journal.Target) error {
	attempts, err := b.hide(ctx, batch)
	if err != nil {
		return err
	}
	if err := b.save(ctx, attempts); err != nil {
		return err
	}
	return b.endChunk(ctx)
}

// addSmall does all waiting, for replicas too, before the chunk's first key is hidden.
func (b *backup) addSmall(ctx, steady context.Context, batch []journal.Target) error {
	first := b.chunk.keys == 0
	if !first {
		ctx = steady
	}
	attempts, err := b.hide(ctx, batch)
	if first {
		b.chunk.started = time.Now()
		b.link.Hurry(true)
	}
	if err != nil {
		return err
	}
	return b.save(steady, attempts)
}

func (b *backup) chunkIsFull() bool {
	c := &b.chunk
	return c.keys >= b.mostKeys || c.bytes >= mostChunkBytes || time.Since(c.started) >= longestChunk ||
		int64(len(c.hidden))*renameBytes >= b.link.Budget() || b.job.UntouchedCount() >= mostUntouched
}

// endChunk syncs the file, and only then frees the keys that it has gained.
func (b *backup) endChunk(ctx context.Context) error {
	c := b.chunk
	if c.keys == 0 {
		return nil
	}
	if last := c.end == b.job.Keys; last || len(c.hidden) > 0 {
		if err := b.file.checkpoint(c.end, b.takeTally()); err != nil {
			return err
		}
	}
	b.chunk = chunk{hidden: c.hidden[:0]}
	b.mostKeys = min(2*b.mostKeys, mostChunkKeys)
	for keys := c.hidden; len(keys) > 0; {
		batch := b.leadingTombstones(keys)
		keys = keys[len(batch):]
		if err := b.freeAndSettle(ctx, batch); err != nil {
			return err
		}
	}
	b.link.Hurry(false)
	return b.job.Settle(c.end, b.takeTally())
}

// leadingTombstones returns as many as one batch may free.
func (b *backup) leadingTombstones(keys []hiddenKey) []hiddenKey {
	const copies, bookkeeping = 2, 64
	room, bytes := b.link.Budget(), int64(0)
	for i := range keys {
		room -= copies*int64(len(keys[i].tombstone)) + bookkeeping
		bytes += max(0, keys[i].Bytes)
		if i > 0 && (i == b.freeing.Next() || room < 0 || bytes > mostFreedBytes) {
			return keys[:i]
		}
	}
	return keys
}

func (b *backup) freeAndSettle(ctx context.Context, keys []hiddenKey) error {
	if err := b.free(ctx, keys); err != nil {
		return err
	}
	for i := range keys {
		b.meter.showKey(&keys[i].Target)
	}
	return b.job.Settle(keys[len(keys)-1].Index+1, b.takeTally())
}

// freeSavedBefore frees the keys that an earlier run saved, and did not get to free.
func (b *backup) freeSavedBefore(ctx context.Context) error {
	saved := b.job.Checkpoint().Saved
	if saved <= b.job.Done() {
		return nil
	}
	for batch, err := range b.batches(savedTargets(b.job, b.file.contents(), b.job.Done()), b.freeing, mostFreedBytes) {
		if err != nil {
			return err
		}
		if err := b.freeAndSettle(ctx, b.asHidden(batch)); err != nil {
			return err
		}
	}
	return b.job.Settle(saved, b.takeTally())
}

// stop ends a backup that cannot go on. It puts back the keys of the chunk, which
// takes no disk space. Where the server is out of reach they wait for --resume.
func (b *backup) stop(ctx context.Context, cause error) error {
	if errors.Is(cause, conn.ErrUnavailable) || errors.Is(cause, conn.ErrOtherServer) {
		return cause
	}
	over := b.job.origin != resumed && b.job.Checkpoint().Sum == "" && (b.job.origin == orphans || !errors.Is(cause, context.Canceled))
	if b.job.origin != orphans {
		b.link.Hurry(true)
		if b.job.Trim != nil && len(b.chunk.hidden) > 0 {
			_ = b.job.EndStep(&b.chunk.hidden[0].Target, journal.Pass{}) // a stale count would only be taken for a loss
		}
		renames, err := b.putBack(ctx, b.chunk.hidden)
		if err != nil {
			return fmt.Errorf("%w, and the hidden keys could not be put back: %v", cause, err) //nolint:errorlint // the cause decides the exit code
		}
		for i, rename := range renames {
			if conn.IntOf(rename) == 1 {
				b.job.Untouched(b.chunk.hidden[i].Index)
			} else if over {
				b.listIfHidden(&b.chunk.hidden[i], rename)
			}
		}
	}
	if !over {
		return cause
	}
	b.file.discard()
	return fmt.Errorf("the backup could not be written, so %w: %w", errUndone, cause)
}

// savedTargets yields the targets that the backup holds, from an index on. At
// each, saved stands at that key's commands.
func savedTargets(j *job, saved *value.Reader, first int64) iter.Seq2[journal.Target, error] {
	return func(yield func(journal.Target, error) bool) {
		key, readErr := saved.NextKey()
		for t, err := range j.Targets.From(0) {
			if err = cmp.Or(err, readErr); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(journal.Target{}, err)
				}
				return
			}
			if string(key.Name) != t.Name {
				continue
			}
			if t.Index >= first && !yield(t, nil) {
				return
			}
			key, readErr = saved.NextKey()
		}
	}
}
