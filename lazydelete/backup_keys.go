package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
)

func (r *run) saveKeys(ctx context.Context, batch []target, reader *values.Reader, backup *backupFile) error {
	batch, err := r.hide(ctx, batch)
	if err != nil {
		return err
	}
	names := r.unsavedNames(batch)
	keys, err := r.describe(ctx, batch, names)
	if err != nil {
		return err
	}
	var stored []values.StoredKey
	var found, absent []target
	for i, t := range batch {
		switch keys[i].Type {
		case t.kind:
			stored, found = append(stored, values.StoredKey{Name: []byte(names[i]), As: keys[i]}), append(found, t)
		case keyspace.TypeUnknown:
			absent = append(absent, t)
		default:
			err = cmp.Or(err, r.spare(ctx, &t, LeftChanged, ""))
		}
	}
	if err = cmp.Or(err, r.settleAbsent(ctx, absent)); err != nil || len(found) == 0 {
		return err
	}

	outcomes, err := reader.ReadWhole(ctx, stored, meteredSink{backup, r, &found[0]})
	for i, outcome := range outcomes {
		switch {
		case errors.Is(outcome.Err, values.ErrKeyGone):
			err = cmp.Or(err, r.settleAbsent(ctx, found[i:i+1]))
		case outcome.Err != nil:
			err = cmp.Or(err, r.spare(ctx, &found[i], LeftNotSaved, outcome.Err.Error()))
		case len(outcome.LeftOut) > 0:
			r.notef("No command can restore, so the backup lacks, %s.", strings.Join(outcome.LeftOut, " and "))
		}
	}
	return err
}

// hide renames keys to unsaved tombstones, and returns those that may have one.
func (r *run) hide(ctx context.Context, batch []target) ([]target, error) {
	if r.orphans {
		return batch, nil
	}
	fresh, doubtful := r.splitDoubtful(batch)
	fresh, verdicts, err := r.stillAsPlanned(ctx, fresh)
	if r.record(verdicts); err != nil || len(fresh) == 0 {
		return doubtful, err
	}
	cmds := make([]redis.Cmder, len(fresh))
	for i := range fresh {
		cmds[i] = redis.NewIntCmd(ctx, "RENAMENX", fresh[i].name, r.tombstone(&fresh[i], keyspace.Unsaved))
	}
	err = r.announcing(fresh)(ctx, cmds...)
	r.keys.Observe(len(cmds), r.link.took)
	hidden := doubtful
	for i, cmd := range cmds {
		switch {
		case isNoSuchKey(cmd.Err()):
			r.Tally.Missing++
		case r.ran(&fresh[i], cmd):
			hidden = append(hidden, fresh[i])
		case err == nil:
			err = r.renameRefusal(cmd)
		}
	}
	// The second part relies on the file being in the order of the plan.
	slices.SortFunc(hidden, func(a, b target) int { return cmp.Compare(a.index, b.index) })
	return hidden, err
}

// describe reads the type and expiry of the keys now called names, and returns
// them as the backup is to have them. A key that is absent has no type.
func (r *run) describe(ctx context.Context, batch []target, names []string) ([]keyspace.Key, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	expiries, err := r.expiries(ctx, names)
	if err != nil {
		return nil, err
	}
	types := make([]redis.Cmder, len(names))
	for i, name := range names {
		types[i] = redis.NewStatusCmd(ctx, "TYPE", name)
	}
	if err := r.sendAll(ctx, types...); err != nil {
		return nil, err
	}
	keys := make([]keyspace.Key, len(batch))
	for i, t := range batch {
		keys[i] = keyspace.Key{Name: []byte(r.original(&t)), DB: r.DB, Length: max(0, t.length), Bytes: max(0, t.bytes), ExpiresAt: expiries[i], Expires: expiries[i] >= 0}
		if kind := types[i].(*redis.StatusCmd).Val(); kind != "none" {
			keys[i].Type = keyspace.TypeOf(kind)
		}
	}
	return keys, nil
}

// expiries returns each key's expiry in Unix milliseconds, or a negative number.
func (r *run) expiries(ctx context.Context, names []string) ([]int64, error) {
	command := "PEXPIRETIME"
	if r.noExpireTime {
		command = "PTTL"
	}
	cmds := make([]redis.Cmder, 0, 2*len(names))
	for _, name := range names {
		if cmds = append(cmds, redis.NewIntCmd(ctx, command, name)); r.noExpireTime {
			cmds = append(cmds, redis.NewTimeCmd(ctx, "TIME"))
		}
	}
	if err := r.link.repeat(ctx, cmds...); err != nil {
		return nil, err
	}
	if !r.noExpireTime && conn.Refused(cmds[0].Err()) {
		r.noExpireTime = true // it came with Redis 7.0
		return r.expiries(ctx, names)
	}
	expiries, each := make([]int64, len(names)), len(cmds)/len(names)
	for i := range expiries {
		if cmds[i*each].Err() != nil {
			return nil, refusal(cmds[i*each])
		}
		if expiries[i] = intOf(cmds[i*each]); r.noExpireTime && expiries[i] >= 0 {
			expiries[i] += clockOf(cmds[i*each+1].(*redis.TimeCmd))
		}
	}
	return expiries, nil
}

// clockOf is the server's time in Unix milliseconds, or ours if it did not tell.
func clockOf(cmd *redis.TimeCmd) int64 {
	if cmd.Err() != nil {
		return time.Now().UnixMilli()
	}
	return cmd.Val().UnixMilli()
}

// settleAbsent deals with keys that have no tombstone: they have expired, or the
// rename never took effect. It is not sent again.
func (r *run) settleAbsent(ctx context.Context, absent []target) error {
	found, err := r.exist(ctx, namesOf(absent)...)
	for i, exists := range found {
		if exists {
			r.leave(&absent[i], LeftUncertain, "", "")
		} else {
			r.Tally.Missing++
		}
	}
	return err
}

// spare puts back one key that is not in the backup, and reports it.
func (r *run) spare(ctx context.Context, t *target, reason LeftReason, detail string) error {
	if !r.orphans {
		if err := r.putBack(ctx, []target{*t}); err != nil {
			return err
		}
	} else if len(r.left.keys) == maxListed {
		return errors.New("too many keys could not be read") // savedTargets could no longer tell them
	}
	r.leave(t, reason, detail, "")
	return nil
}
