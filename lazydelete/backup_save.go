package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
)

// learnExpiryCommand tries PEXPIRETIME, which came with Redis 7.0.
func (b *backup) learnExpiryCommand(ctx context.Context) error {
	if b.link.Last().Server.Before(7, 0) {
		b.relativeExpiries = true
		return nil
	}
	err := b.link.Ask(ctx, "PEXPIRETIME", b.guard.triedOn).Err()
	b.relativeExpiries = conn.Refused(err)
	if conn.IsReply(err) {
		return nil
	}
	return err
}

func (b *backup) expiryCommand() string {
	if b.relativeExpiries {
		return "PTTL"
	}
	return "PEXPIRETIME"
}

// expiryOf reads the reply to expiryCommand, which has just been given for the key called name.
func (b *backup) expiryOf(name string, reply any) int64 {
	switch at, told := reply.(int64); {
	case !told:
		return unknownExpiry
	case at < 0:
		return never
	case b.relativeExpiries:
		return at + b.link.PrimaryFor(name).Now()
	default:
		return at
	}
}

// mostDumpedBytes is the largest collection that comes with its rename. No element
// takes less than 16 bytes of an estimate, so with dumpSamples one under it is exact.
const mostDumpedBytes, dumpSamples = 64 << 10, 4096

// hiding renames keys to their tombstones, and replies with each one's expiry. A
// script adds a short string's text or a small collection's DUMP, while those fit
// in room bytes, and otherwise false. That spares most keys a second round trip, in
// which they could be evicted.
func (b *backup) hiding(room int64, tombstoneOf func(*journal.Target) string) *change {
	return &change{
		before: `local room = tonumber(ARGV[2])`,
		each: fmt.Sprintf(`local hidden, text = KEYS[i+1], false
out[#out+1] = redis.call(ARGV[1], key)
redis.call('RENAMENX', key, hidden)
if room > 0 and kind == %d then text = redis.pcall('GETRANGE', hidden, 0, room)
elseif room > 0 and kind < %d then
  local bytes = redis.pcall('MEMORY', 'USAGE', hidden, 'SAMPLES', %d)
  if type(bytes) == 'number' and bytes <= math.min(room, %d) then text = redis.pcall('DUMP', hidden) end
end
if type(text) == 'string' then room = room - #text end
out[#out+1] = type(text) == 'string' and room >= 0 and text`, keyspace.TypeString, keyspace.TypeStream, dumpSamples, mostDumpedBytes),
		replies: 2,
		args:    []any{b.expiryCommand(), room},
		second:  tombstoneOf,
		commands: func(t *journal.Target) [][]any {
			return [][]any{{b.expiryCommand(), t.Name}, {"RENAMENX", t.Name, tombstoneOf(t)}}
		},
	}
}

// toSave is a key that has been hidden, or may have been.
type toSave struct {
	hiddenKey
	// text is a string's value or a collection's DUMP, if whole says that it came with the rename.
	text  string
	whole bool
	// kind is the tombstone's type: unknown if it does not exist.
	kind keyspace.Type
}

// hide renames a batch's keys, adds them to the chunk, and returns those that may have a tombstone.
func (b *backup) hide(ctx context.Context, batch []journal.Target) (keys []toSave, err error) {
	hidden := b.asHidden(batch)
	attempts := attemptsOn(batch)
	if b.job.origin == orphans {
		for _, a := range attempts {
			a.verdict = unanswered
		}
	} else {
		tombstoneOf := func(t *journal.Target) string { return hidden[t.Index-batch[0].Index].tombstone }
		attempts, err = b.change(ctx, batch, b.hiding(b.roomForValues(batch), tombstoneOf))
	}
	keys = make([]toSave, 0, len(attempts))
	for i, a := range attempts {
		k := toSave{hiddenKey: hidden[i]}
		switch a.verdict {
		case fits:
			k.kind, k.expiresAt = a.Type, b.expiryOf(a.Name, a.replies[0])
			k.text, k.whole = a.replies[1].(string)
		case unanswered:
		default:
			if err == nil {
				b.account(a)
				b.meter.showKey(a.Target)
			}
			continue
		}
		keys = append(keys, k)
		b.chunk.hidden = append(b.chunk.hidden, k.hiddenKey)
		b.chunk.bytes += max(0, a.Bytes)
	}
	b.chunk.keys += len(batch)
	b.chunk.end = batch[len(batch)-1].Index + 1
	return keys, err
}

// roomForValues is how many bytes of values one script may return. Large keys, and
// those that have grown far beyond the plan, are read afterwards in pages.
func (b *backup) roomForValues(batch []journal.Target) int64 {
	const leastRoom = 1 << 10
	var planned int64
	for i := range batch {
		planned += max(0, batch[i].Bytes)
	}
	most := min(b.link.Budget()/3, largeKeyBytes)
	switch {
	case batch[0].Action != journal.Unlink, planned > most && len(batch) == 1:
		return 0
	case b.guard.oneKeyEach || !b.link.Last().StandsAlone():
		return max(leastRoom, most/int64(len(batch))) // each key has a script of its own
	}
	return most
}

// save writes the keys that hide returned to the file, in the order of the plan,
// on which a resumed job relies. Those that it cannot save leave the chunk.
func (b *backup) save(ctx context.Context, keys []toSave) error {
	if err := b.describeUnknown(ctx, keys); err != nil {
		return err
	}
	var unsaved []failedKey
	for len(keys) > 0 {
		written, err := b.writeWhole(&keys[0])
		if err != nil {
			return err
		} else if written {
			keys = keys[1:]
			continue
		}
		n := 1
		for n < len(keys) && !keys[n].whole {
			n++
		}
		failed, err := b.readAndWrite(ctx, keys[:n])
		if err != nil {
			return err
		}
		unsaved = append(unsaved, failed...)
		keys = keys[n:]
	}
	return b.dropUnsaved(ctx, unsaved)
}

// describeUnknown reads the type and expiry of the tombstones that no reply has told of.
func (b *backup) describeUnknown(ctx context.Context, keys []toSave) error {
	var unknown []*toSave
	var cmds []redis.Cmder
	for i := range keys {
		if k := &keys[i]; k.expiresAt == unknownExpiry {
			unknown = append(unknown, k)
			cmds = append(cmds, redis.NewCmd(ctx, b.expiryCommand(), k.tombstone), redis.NewCmd(ctx, "TYPE", k.tombstone))
		}
	}
	if err := b.link.RepeatAll(ctx, cmds...); err != nil {
		return err
	}
	for i, k := range unknown {
		k.kind = keyspace.TypeUnknown
		if name, _ := cmds[2*i+1].(*redis.Cmd).Text(); name != "none" {
			k.kind, k.expiresAt = keyspace.TypeOf(name), b.expiryOf(k.tombstone, cmds[2*i].(*redis.Cmd).Val())
		}
	}
	return nil
}

// asSaved describes a key as the file is to have it.
func (b *backup) asSaved(k *toSave) keyspace.Key {
	return keyspace.Key{
		Name: []byte(b.job.original(&k.Target)), DB: b.job.DB, Type: k.kind,
		Length: max(0, k.Length), Bytes: max(0, k.Bytes), ExpiresAt: k.expiresAt, Expires: k.expiresAt != never,
	}
}

// writeWhole writes a key whose value came with its rename. It reports false if the
// key has to be read: also one whose DUMP holds field TTLs, or is of an unknown kind.
func (b *backup) writeWhole(k *toSave) (bool, error) {
	if !k.whole {
		return false, nil
	}
	key := b.asSaved(k)
	b.file.Part = value.Whole
	if k.kind != keyspace.TypeString {
		return b.payloads.Decode([]byte(k.text), &key, b.file)
	}
	if err := b.file.BeginKey(&key); err != nil {
		return false, err
	}
	if err := b.file.Bytes([]byte(k.text)); err != nil {
		return false, err
	}
	return true, b.file.EndKey()
}

// failedKey is a hidden key that is not in the file, and why.
type failedKey struct {
	hiddenKey
	why error
}

var errOtherType = errors.New("its type has changed since the plan was made")

func (b *backup) readAndWrite(ctx context.Context, keys []toSave) (failed []failedKey, err error) {
	var stored []values.StoredKey
	var read []*toSave
	for i := range keys {
		switch k := &keys[i]; k.kind {
		case k.Type:
			stored = append(stored, values.StoredKey{Name: []byte(k.tombstone), As: b.asSaved(k)})
			read = append(read, k)
		case keyspace.TypeUnknown:
			failed = append(failed, failedKey{k.hiddenKey, values.ErrKeyGone})
		default:
			failed = append(failed, failedKey{k.hiddenKey, errOtherType})
		}
	}
	b.file.Part = keys[0].part() // the end of a list comes alone
	outcomes, err := b.reader.ReadWhole(ctx, stored, b.meter.counting(b.file, &keys[0].Target))
	b.meter.endSaving(&keys[0].Target)
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			failed = append(failed, failedKey{read[i].hiddenKey, outcome.Err})
		} else if len(outcome.LeftOut) > 0 {
			b.notef("The backup does not hold %s: no command can restore that.", strings.Join(outcome.LeftOut, " and "))
		}
	}
	return failed, err
}

// dropUnsaved puts back, and lists, the keys that are not in the file, and takes them out of the chunk.
func (b *backup) dropUnsaved(ctx context.Context, failed []failedKey) error {
	if len(failed) == 0 {
		return nil
	}
	var present, vanished []hiddenKey
	why := map[int64]error{}
	for _, k := range failed {
		why[k.Index] = k.why
		if errors.Is(k.why, values.ErrKeyGone) {
			vanished = append(vanished, k.hiddenKey)
		} else {
			present = append(present, k.hiddenKey)
		}
	}
	var renames []redis.Cmder
	if b.job.origin != orphans {
		var err error
		if renames, err = b.putBack(ctx, present); err != nil {
			return err
		}
	}
	for i := range present {
		switch k := &present[i]; {
		case renames != nil && conn.IsNoSuchKey(renames[i].Err()):
			vanished = append(vanished, *k)
		case renames != nil && b.listIfHidden(k, renames[i]):
		case errors.Is(why[k.Index], errOtherType):
			b.job.leave(&k.Target, LeftChanged, "", "")
		default:
			b.job.leave(&k.Target, LeftNotSaved, why[k.Index].Error(), "")
		}
	}
	b.chunk.hidden = slices.DeleteFunc(b.chunk.hidden, func(k hiddenKey) bool { return why[k.Index] != nil })
	return b.accountVanished(ctx, vanished)
}

// accountVanished deals with keys whose tombstones do not exist. A key that has not
// expired, and does not exist under its own name either, is in no place at all.
func (b *backup) accountVanished(ctx context.Context, keys []hiddenKey) error {
	var doubtful []*attempt
	seenHidden := map[int64]bool{}
	for i := range keys {
		k := &keys[i]
		b.meter.showKey(&k.Target)
		if b.hasExpired(k) {
			b.tally.Missing++
			continue
		}
		doubtful = append(doubtful, &attempt{Target: &k.Target})
		seenHidden[k.Index] = k.expiresAt != unknownExpiry
	}
	absent, err := b.settleDoubts(ctx, doubtful)
	for _, a := range absent {
		switch {
		case seenHidden[a.Index]:
			b.job.leave(a.Target, LeftLost, "", "")
		case b.job.Overtaken(a.Index):
			b.tally.Missing++
		default:
			b.job.leave(a.Target, LeftLost, lostWhileStopped, "")
		}
	}
	return err
}
