package lazydelete

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
)

// unlink deletes keys under their own names. No key is ever sent a second
// UNLINK, since that could hit a value written after the first.
func (r *run) unlink(ctx context.Context, batch []target) error {
	fresh, doubtful := r.splitDoubtful(batch)
	fresh, verdicts, err := r.stillAsPlanned(ctx, fresh)
	if err != nil {
		return err
	}
	unlinks, err := r.sendUnlinks(ctx, fresh)
	anyRan := false
	for _, u := range unlinks {
		for i := range u.keys {
			anyRan = r.ran(&u.keys[i], u.cmd) || anyRan
		}
		if errors.Is(u.cmd.Err(), errLost) {
			doubtful = append(doubtful, u.keys...)
		}
	}
	if err != nil {
		return err
	}
	if len(unlinks) > 0 && !anyRan && !concernsKeyOnly(unlinks[0].cmd.Err()) {
		return refusal(unlinks[0].cmd)
	}
	if err := r.settleDoubts(ctx, doubtful); err != nil {
		return err
	}

	r.record(verdicts)
	for _, u := range unlinks {
		if err := u.cmd.Err(); err == nil {
			r.Tally.countSome(u.keys, intOf(u.cmd))
		} else if conn.IsReply(err) {
			for i := range u.keys {
				r.leave(&u.keys[i], LeftRefused, err.Error(), "")
			}
		}
	}
	return nil
}

// unlinking is a command, and the keys whose fate it decided.
type unlinking struct {
	cmd  redis.Cmder
	keys []target
}

func (r *run) sendUnlinks(ctx context.Context, batch []target) ([]unlinking, error) {
	switch {
	case len(batch) == 0:
		return nil, nil
	case batch[0].action == actUnlinkStream:
		cmd, err := r.unlinkStream(ctx, batch[0].name, r.announcing(batch))
		return []unlinking{{cmd, batch}}, err
	}
	return r.unlinkNames(ctx, batch, namesOf(batch), r.announcing(batch))
}

// unlinkNames sends one UNLINK for all the names where a server takes that, which
// spares it a quarter of the work, and otherwise one for each.
func (r *run) unlinkNames(ctx context.Context, batch []target, names []string, send sender) ([]unlinking, error) {
	defer func() { r.keys.Observe(len(batch), r.link.took) }()
	if !r.noMultiKey && r.link.last != nil && r.link.last.standsAlone {
		args := append(make([]any, 0, 1+len(names)), "UNLINK", names[0])
		for i := 1; i < len(names); i++ {
			args = append(args, &names[i])
		}
		all := redis.NewIntCmd(ctx, args...)
		err := send(ctx, all)
		if r.noMultiKey = conn.KeyDenied(all.Err()) || redis.HasErrorPrefix(all.Err(), "CROSSSLOT"); !r.noMultiKey {
			return []unlinking{{all, batch}}, err
		}
	}
	cmds, unlinks := make([]redis.Cmder, len(batch)), make([]unlinking, len(batch))
	for i, name := range names {
		cmds[i] = redis.NewIntCmd(ctx, "UNLINK", name)
		unlinks[i] = unlinking{cmds[i], batch[i : i+1]}
	}
	return unlinks, send(ctx, cmds...)
}

// splitDoubtful sets apart the keys for which an earlier run may have sent a command.
func (r *run) splitDoubtful(batch []target) (fresh, doubtful []target) {
	if batch[0].index >= r.Sent && r.overtaken == nil {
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
			r.leave(&doubtful[i], LeftUncertain, "", "")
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
		r.leave(&v.changed[i], LeftChanged, "", "")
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
		if command := live.LengthCommand(t.kind); command != "" {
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
	switch {
	case t.length == unknown:
		return t.kind == keyspace.TypeString && t.bytes != unknown && length > t.bytes
	case t.kind == keyspace.TypeString:
		return length != t.length
	}
	return 2*length < t.length
}
