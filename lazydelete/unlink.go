package lazydelete

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/report"
)

// unlink deletes keys under their own names. No key is ever sent a second
// UNLINK, since that could hit a value written after the first.
func (r *run) unlink(ctx context.Context, batch []target) error {
	fresh, doubtful := r.splitDoubtful(batch)
	fresh, verdicts, err := r.stillAsPlanned(ctx, fresh)
	if err != nil {
		return err
	}
	cmds, err := r.sendUnlinks(ctx, fresh)
	anyRan := false
	for i, cmd := range cmds {
		anyRan = r.ran(&fresh[i], cmd) || anyRan
		if errors.Is(cmd.Err(), errLost) {
			doubtful = append(doubtful, fresh[i])
		}
	}
	if err != nil {
		return err
	}
	if len(cmds) > 0 && !anyRan && !concernsKeyOnly(cmds[0].Err()) {
		return refusal(cmds[0])
	}
	if err := r.settleDoubts(ctx, doubtful); err != nil {
		return err
	}

	r.record(verdicts)
	for i, cmd := range cmds {
		switch t := &fresh[i]; {
		case cmd.Err() == nil && intOf(cmd) > 0:
			r.Tally.count(t, 1)
		case cmd.Err() == nil:
			r.Tally.Missing++
		case isReply(cmd.Err()):
			r.leave(t, report.LeftRefused, cmd.Err().Error(), "")
		}
	}
	return nil
}

// concernsKeyOnly reports whether other keys may fare better after a refusal.
func concernsKeyOnly(err error) bool {
	return live.KeyDenied(err) || redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ")
}

// sendUnlinks returns the command that decided each key's fate.
func (r *run) sendUnlinks(ctx context.Context, batch []target) ([]redis.Cmder, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	if batch[0].action == actUnlinkStream {
		cmd, err := r.unlinkStream(ctx, batch[0].name, r.announcing(batch))
		return []redis.Cmder{cmd}, err
	}
	cmds := make([]redis.Cmder, len(batch))
	for i := range batch {
		cmds[i] = redis.NewIntCmd(ctx, "UNLINK", batch[i].name)
	}
	err := r.announcing(batch)(ctx, cmds...)
	r.keys.Observe(len(cmds), r.link.took)
	return cmds, err
}

// splitDoubtful sets apart the keys for which an earlier run may have sent a command.
func (r *run) splitDoubtful(batch []target) (fresh, doubtful []target) {
	if batch[0].index >= r.Sent {
		return batch, nil
	}
	for _, t := range batch {
		if r.inDoubt(t.index) {
			doubtful = append(doubtful, t)
		} else {
			fresh = append(fresh, t)
		}
	}
	return fresh, doubtful
}

// settleDoubts looks at keys whose removal has no known outcome. One that exists
// may be the old key or a new one, so it is reported and left.
func (r *run) settleDoubts(ctx context.Context, doubtful []target) error {
	found, err := r.exist(ctx, namesOf(doubtful)...)
	for i, exists := range found {
		if exists {
			r.leave(&doubtful[i], report.LeftUncertain, "", "")
		} else {
			r.Tally.count(&doubtful[i], 1)
		}
	}
	return err
}

func namesOf(batch []target) []string {
	names := make([]string, len(batch))
	for i := range batch {
		names[i] = batch[i].name
	}
	return names
}

// verdicts are the keys that a resumed run finds it must not touch.
type verdicts struct {
	missing int64
	changed []target
}

func (r *run) record(v verdicts) {
	r.Tally.Missing += v.missing
	for i := range v.changed {
		r.leave(&v.changed[i], report.LeftChanged, "", "")
	}
}

// stillAsPlanned drops, in a resumed job, the keys that have evidently been
// replaced since the plan was confirmed, which may be long ago. Nothing can
// prove that a key was not.
func (r *run) stillAsPlanned(ctx context.Context, batch []target) (same []target, v verdicts, err error) {
	if !r.resumed || len(batch) == 0 {
		return batch, v, nil
	}
	var cmds []redis.Cmder
	types, lengths := make([]*redis.StatusCmd, len(batch)), make([]*redis.IntCmd, len(batch))
	for i, t := range batch {
		types[i] = redis.NewStatusCmd(ctx, "TYPE", t.name)
		cmds = append(cmds, types[i])
		if command := live.LengthCommand(t.kind); command != "" && t.length != unknown {
			lengths[i] = redis.NewIntCmd(ctx, command, t.name)
			cmds = append(cmds, lengths[i])
		}
	}
	if err := r.link.repeat(ctx, cmds...); err != nil {
		return nil, v, err
	}
	r.keys.Observe(len(batch), r.link.took)
	for i, t := range batch {
		switch {
		case types[i].Err() != nil:
			return nil, v, refusal(types[i])
		case types[i].Val() == "none":
			v.missing++
		case keyspace.TypeOf(types[i].Val()) != t.kind, lengths[i] != nil && lengths[i].Err() == nil && t.looksReplaced(lengths[i].Val()):
			v.changed = append(v.changed, t)
		default:
			same = append(same, t)
		}
	}
	return same, v, nil
}

// looksReplaced judges by a key's present length. A collection in use grows and
// shrinks, but one that was written anew starts small.
func (t *target) looksReplaced(length int64) bool {
	if t.kind == keyspace.TypeString {
		return length != t.length
	}
	return 2*length < t.length
}

func isCollection(kind keyspace.Type) bool {
	return hasMembers(kind) || kind == keyspace.TypeList || kind == keyspace.TypeStream
}

// hasMembers reports whether a type has a SCAN command of its own.
func hasMembers(kind keyspace.Type) bool {
	return kind == keyspace.TypeHash || kind == keyspace.TypeSet || kind == keyspace.TypeZSet
}
