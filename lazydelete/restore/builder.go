package restore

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
	"redisops/lazydelete"
	"redisops/lazydelete/internal/tombstones"
)

const (
	// A batch's weight counts arguments, and each so many of their bytes as one more.
	bytesPerWeight               = 256
	firstWeight, mostBatchWeight = 64, 16_000
)

// builder restores the keys of one database, many to a round trip, or a large one over many.
type builder struct {
	plan    *Plan
	link    *conn.Link
	db      int
	remover *tombstones.Remover
	done    *Receipt
	size    *conn.BatchSize
	// changed says that a key may have been put in place or added to.
	changed bool

	// pending are the keys that have been read and are not in place yet.
	pending []*building
	names   map[string]bool
	// weight is that of their queued commands, and budget what these leave of the room for one exchange.
	weight int
	budget int64
}

// building is one key on its way from the file to the server.
type building struct {
	value.SavedKey
	name, temporary string
	place           int
	// hadExpired says that its TTL had passed when it was read.
	hadExpired    bool
	expiredFields int64
	// looked says that the server has been asked what has the key's name, and
	// wanted that the key is to be restored, given the answer.
	looked, wanted, overwrites bool
	// into is the name that commands go to. It is empty while none are to be sent.
	into string
	// commands are read and not yet sent, and need room bytes; whole says that no more will come.
	commands []queued
	room     int64
	whole    bool
	// length is what the temporary key must have if it lost nothing while it was
	// built, and slack how many fields may have expired since.
	length, slack int64
}

type queued struct {
	args  []any
	keyAt int
}

func newBuilder(p *Plan, link *conn.Link, db int, done *Receipt) *builder {
	return &builder{
		plan: p, link: link, db: db, done: done,
		remover: &tombstones.Remover{Link: link, Run: p.file.run, Notef: link.Notifyf},
		size:    conn.NewBatchSize(firstWeight, mostBatchWeight), names: map[string]bool{}, budget: link.Budget(),
	}
}

func (b *builder) passed(expiry int64) bool { return expiry <= b.link.Last().Now() }

// add reads one key's commands, and sends what makes up full batches.
func (b *builder) add(ctx context.Context, place int, key *value.SavedKey, saved *value.Reader) error {
	k := &building{SavedKey: *key, name: string(key.Name), place: place, hadExpired: key.Expires && b.passed(key.ExpiresAt)}
	k.temporary = tombstones.Name(k.name, b.plan.file.run, keyspace.Restoring)
	if b.names[k.name] { // two keys of one name would share their temporary name
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.pending = append(b.pending, k)
	b.names[k.name] = true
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
	case passed && b.plan.request.KeepExpired:
	case passed && k.Part == value.Members && len(k.commands) > 0:
		k.commands = k.commands[:len(k.commands)-1]
	default:
		b.queue(k, command)
	}
}

func (b *builder) queue(k *building, command value.Command) {
	q := queued{args: command.AimedAt([]byte(k.temporary)), keyAt: 1}
	switch q.args[0] {
	case "XGROUP":
		q.keyAt = 2
	case "LPUSH":
		q.args[0] = "RPUSH" // the items are built in the order in which they are moved
	}
	k.commands = append(k.commands, q)
	for _, arg := range command.Args {
		b.weight += 1 + len(arg)/bytesPerWeight
	}
	room := roomFor(command)
	k.room += room
	b.budget -= room
}

func (b *builder) flushIfFull(ctx context.Context) error {
	if b.weight < b.size.Next() && b.budget > 0 {
		return nil
	}
	return b.flush(ctx)
}

// flush sends all that has been read, and moves the keys that are whole into place.
func (b *builder) flush(ctx context.Context) error {
	if len(b.pending) == 0 {
		return nil
	}
	for _, step := range []func(context.Context) error{b.look, b.takeRoom, b.build, b.finishWhole} {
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
	b.pending, b.weight, b.budget = b.pending[:0], 0, b.link.Budget()
	clear(b.names)
	if !last.whole {
		b.pending = append(b.pending, last)
		b.names[last.name] = true
	}
	return nil
}

// look decides for each new key where its commands go, and clears its temporary name.
func (b *builder) look(ctx context.Context) error {
	var fresh []*building
	var cmds []redis.Cmder
	for _, k := range b.pending {
		if !k.looked {
			k.looked = true
			fresh = append(fresh, k)
			cmds = append(cmds, redis.NewStatusCmd(ctx, "TYPE", k.name), redis.NewCmd(ctx, "EXISTS", k.temporary))
		}
	}
	if err := b.link.Repeat(ctx, cmds...); err != nil {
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
			if conn.IntOf(leftover) > 0 {
				err = b.remover.Discard(ctx, k.temporary)
			}
			err = cmp.Or(err, b.decide(ctx, k, kind.Val()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) decide(ctx context.Context, k *building, kind string) error {
	switch b.plan.request.fateOf(&k.SavedKey, k.hadExpired, kind) {
	case extended:
		return b.decideEnd(ctx, k)
	case merged:
		k.into = k.name
		b.done.addMerged(k.name)
	case expired:
		b.done.Expired++
	case existing:
		b.leaveExisting(k)
	default:
		k.into = k.temporary
	}
	k.wanted = k.into != ""
	return nil
}

func (b *builder) leaveExisting(k *building) {
	switch {
	case b.plan.identical[k.place]:
		b.done.Existing++
	case b.plan.uncompared[k.place]:
		b.done.addUncompared(b.db, k.name, b.plan.whyUncompared[k.place])
	default:
		b.done.addDiffering(b.db, k.name, k.Part)
	}
}

// takeRoom stops the restore if a node cannot take the queued commands.
func (b *builder) takeRoom(ctx context.Context) error {
	if b.plan.request.AllowEvictions || b.link.Room().Limit == 0 {
		return nil
	}
	needed := map[*conn.Primary]int64{}
	for _, k := range b.pending {
		if k.into != "" {
			needed[b.link.PrimaryFor(k.name)] += k.room
		}
		k.room = 0
	}
	for p, bytes := range needed {
		if err := b.link.TakeRoom(ctx, p, bytes, 0); errors.Is(err, conn.ErrNoRoom) {
			return fmt.Errorf("%w. %s; then run the restore again, which goes on where it stopped", err, roomAdvice(p.Room.Evicts()))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// fail gives up one key for which a command failed, or the restore if the
// failure is not that key's own.
func (b *builder) fail(ctx context.Context, k *building, cmd redis.Cmder) error {
	switch err := cmd.Err(); {
	case errors.Is(err, conn.ErrLost):
		return err
	case redis.HasErrorPrefix(err, "OOM"), redis.HasErrorPrefix(err, "MISCONF"), cmd.Name() == "type" && conn.Refused(err):
		return conn.Refusal(cmd)
	}
	return b.giveUp(ctx, k, fmt.Sprintf("%s: %v", cmd.Args()[0], cmd.Err()))
}

func (b *builder) giveUp(ctx context.Context, k *building, why string) error {
	b.done.Failed++
	b.done.list(b.db, k.name, lazydelete.LeftRefused, why)
	built := k.into == k.temporary
	k.into, k.wanted = "", false
	if !built {
		return nil
	}
	return b.remover.Discard(ctx, k.temporary)
}

// clearUp tries for a moment to remove what a failure or Ctrl-C left half built.
func (b *builder) clearUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	for _, k := range b.pending {
		if k.into == k.temporary && b.remover.Discard(ctx, k.temporary) != nil {
			return // the next restore, or delete --resume, will
		}
	}
}
