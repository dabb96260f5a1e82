package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

const (
	// A batch's weight counts arguments, and each so many of their bytes as one more.
	bytesPerWeight               = 256
	firstWeight, mostBatchWeight = 64, 16_000
)

// builder restores the keys of one database, many to a round trip, or a large
// one over many. It borrows a run for its link and its way with streams.
type builder struct {
	*run
	request *RestoreRequest
	done    *Restoration
	size    *conn.BatchSize
	// clockAhead is how far the server's clock is ahead of ours, in milliseconds.
	clockAhead int64

	// pending are the keys that have been read and are not in place yet.
	pending []*building
	names   map[string]bool
	weight  int
}

// building is one key on its way from the file to the server.
type building struct {
	value.SavedKey
	name, temporary string
	// expired says that its TTL had passed when it was read.
	expired       bool
	expiredFields int64
	// looked says that the server has been asked what has the key's name, and
	// wanted that the key is to be restored, given the answer.
	looked, wanted, overwrites bool
	// into is the name that commands go to. It is empty while none are to be sent.
	into string
	// commands are read and not yet sent; whole says that no more will come.
	commands []queued
	whole    bool
	// length is what the temporary key must have if it lost nothing while it was
	// built, and slack how many fields may have expired since.
	length, slack int64
}

type queued struct {
	args  []any
	keyAt int
}

func newBuilder(r *Restore, db int, done *Restoration) *builder {
	return &builder{
		run:     newRun(&job{header: header{Run: r.run, DB: db}}, r.deployment, r.options),
		request: &r.request, done: done, size: conn.NewBatchSize(firstWeight, mostBatchWeight), names: map[string]bool{},
	}
}

// begin connects, and reads the server's clock.
func (b *builder) begin(ctx context.Context) error {
	clock := redis.NewTimeCmd(ctx, "TIME")
	err := b.link.repeat(ctx, clock)
	b.clockAhead = clockOf(clock) - time.Now().UnixMilli()
	return err
}

func (b *builder) passed(expiry int64) bool { return expiry <= time.Now().UnixMilli()+b.clockAhead }

// add reads one key's commands, and sends what makes up full batches.
func (b *builder) add(ctx context.Context, key *value.SavedKey, saved *value.Reader) error {
	k := &building{SavedKey: *key, name: string(key.Name), expired: key.Expires && b.passed(key.ExpiresAt)}
	k.temporary = b.tombstone(&target{name: k.name}, keyspace.Restoring)
	if b.names[k.name] { // two keys of one name would share their temporary name
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.pending, b.names[k.name] = append(b.pending, k), true
	b.weight += 4
	for k.wanted || !k.looked {
		command, err := saved.NextCommand()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		// A field's expiry stays in one batch with the field, which it may cancel.
		if at, isExpiry := command.FieldExpiry(); isExpiry {
			b.addFieldExpiry(k, command, at)
			continue
		}
		if err := b.flushIfFull(ctx); err != nil {
			return err
		}
		b.queue(k, command)
	}
	k.whole = true
	return b.flushIfFull(ctx)
}

func (b *builder) addFieldExpiry(k *building, command value.Command, at int64) {
	passed := b.passed(at)
	if passed {
		k.expiredFields++
	}
	switch {
	case passed && b.request.KeepExpired:
	case passed && k.Merge && len(k.commands) > 0:
		k.commands = k.commands[:len(k.commands)-1]
	default:
		b.queue(k, command)
	}
}

func (b *builder) queue(k *building, command value.Command) {
	q := queued{args: command.AimedAt([]byte(k.temporary)), keyAt: 1}
	if q.args[0] == "XGROUP" {
		q.keyAt = 2
	}
	k.commands = append(k.commands, q)
	for _, arg := range command.Args {
		b.weight += 1 + len(arg)/bytesPerWeight
	}
}

func (b *builder) flushIfFull(ctx context.Context) error {
	if b.weight < b.size.Next() {
		return nil
	}
	return b.flush(ctx)
}

// flush sends all that has been read, and moves the keys that are whole into place.
func (b *builder) flush(ctx context.Context) error {
	if len(b.pending) == 0 {
		return nil
	}
	for _, step := range []func(context.Context) error{b.look, b.build, b.finishWhole} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, k := range b.pending {
		if k.whole && k.wanted {
			b.done.ExpiredFields += k.expiredFields
		}
	}
	last := b.pending[len(b.pending)-1]
	b.pending, b.weight = b.pending[:0], 0
	if clear(b.names); !last.whole {
		b.pending, b.names[last.name] = append(b.pending, last), true
	}
	return nil
}

// look decides for each new key where its commands go, and clears its temporary name.
func (b *builder) look(ctx context.Context) error {
	var fresh []*building
	var cmds []redis.Cmder
	for _, k := range b.pending {
		if !k.looked {
			k.looked, fresh = true, append(fresh, k)
			cmds = append(cmds, redis.NewStatusCmd(ctx, "TYPE", k.name), redis.NewIntCmd(ctx, "EXISTS", k.temporary))
		}
	}
	if err := b.link.repeat(ctx, cmds...); err != nil {
		return err
	}
	for i, k := range fresh {
		var err error
		switch kind, leftover := cmds[2*i].(*redis.StatusCmd), cmds[2*i+1]; {
		case kind.Err() != nil:
			err = b.fail(ctx, k, kind)
		case leftover.Err() != nil:
			err = b.fail(ctx, k, leftover)
		default:
			if b.decide(k, kind.Val()); intOf(leftover) > 0 && !b.request.DryRun {
				err = b.discard(ctx, k.temporary)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) decide(k *building, kind string) {
	exists := kind != "none"
	switch {
	case exists && k.Merge && kind == k.Type.String():
		k.into = k.name
		b.done.Merged++
	case k.expired && !b.request.KeepExpired:
		b.done.Expired++
	case exists && (k.Merge || !b.request.Replace):
		b.leaveExisting(k)
	default:
		k.into, k.overwrites = k.temporary, exists
	}
	if k.wanted = k.into != ""; b.request.DryRun {
		if k.into == k.temporary {
			b.restored(k)
		}
		k.into = ""
	}
}

func (b *builder) leaveExisting(k *building) {
	b.done.Existing++
	if k.Merge {
		b.list(k, LeftRefused, "the name was taken by a key that the members could not be added to")
	} else {
		b.list(k, LeftExists, "")
	}
}

func (b *builder) list(k *building, reason LeftReason, detail string) {
	if len(b.done.Left) < maxListed {
		b.done.Left = append(b.done.Left, LeftKey{DB: b.DB, Key: keyspace.Spell([]byte(k.name)), Reason: reason, Detail: detail})
	}
}

// fail gives up one key for which a command failed, or the restore if the
// failure is not that key's own.
func (b *builder) fail(ctx context.Context, k *building, cmd redis.Cmder) error {
	switch err := cmd.Err(); {
	case errors.Is(err, errLost):
		return fmt.Errorf("%w; run the restore again", err)
	case redis.HasErrorPrefix(err, "OOM"), redis.HasErrorPrefix(err, "MISCONF"), cmd.Name() == "type" && conn.Refused(err):
		return refusal(cmd)
	}
	return b.giveUp(ctx, k, fmt.Sprintf("%s: %v", cmd.Args()[0], cmd.Err()))
}

func (b *builder) giveUp(ctx context.Context, k *building, why string) error {
	b.done.Failed++
	b.list(k, LeftRefused, why)
	built := k.into == k.temporary
	if k.into, k.wanted = "", false; !built {
		return nil
	}
	return b.discard(ctx, k.temporary)
}

// discard removes a temporary key, of any size and type, without a stall.
func (b *builder) discard(ctx context.Context, name string) error {
	last, err := b.unlinkStream(ctx, name, b.link.repeat)
	return cmp.Or(err, firstRefusal(last))
}

// clearUp tries for a moment to remove what a failure or Ctrl-C left half built.
func (b *builder) clearUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	for _, k := range b.pending {
		if k.into == k.temporary && b.discard(ctx, k.temporary) != nil {
			return // the next restore, or delete --resume, will
		}
	}
}
