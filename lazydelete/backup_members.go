package lazydelete

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/value"
)

// saveMembers writes the matching members of one key to the backup. It changes
// nothing on the server.
func (r *run) saveMembers(ctx context.Context, t *target, reader *values.Reader, backup *backupFile) error {
	keys, err := r.describe(ctx, []target{*t}, []string{t.name})
	switch {
	case err != nil:
		return err
	case keys[0].Type == keyspace.TypeUnknown:
		r.Tally.Missing++
		return nil
	case keys[0].Type != t.kind:
		r.leave(t, LeftChanged, "", "")
		return nil
	}
	glob, _ := keyspace.ParseName(r.Members) // it was spelled by this package
	server := r.link.last.process
	if err = backup.BeginKey(&keys[0]); err == nil {
		err = reader.ScanMembers(ctx, &keys[0], string(glob), func(page []value.Element) error {
			for i := range page {
				if err := backup.Element(&page[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		if backup.AbandonKey(); !conn.IsReply(err) {
			return err
		}
		r.leave(t, LeftNotSaved, err.Error(), "")
		return nil
	}
	if r.link.last.process != server {
		r.leave(t, LeftUnfinished, "the key moved to another server", "")
	}
	return backup.EndKey()
}

// savedMember is a member as the backup has it. Its value is a field's value or a score.
type savedMember struct{ name, value string }

// removeSavedMembers removes exactly the members that the backup holds.
func (r *run) removeSavedMembers(ctx context.Context, saved *value.Reader) error {
	for t, err := range r.savedTargets(saved, r.Done) {
		if err == nil {
			err = r.inPlace(ctx, &t, func() error { return r.removeSavedOf(ctx, &t, saved) })
		}
		if err := r.commit([]target{t}, err); err != nil {
			return err
		}
	}
	return nil
}

// removeSavedOf uses the count of members read from the file as its cursor.
func (r *run) removeSavedOf(ctx context.Context, t *target, saved *value.Reader) error {
	size, done := elementBatches(t), r.Pass.Cursor
	var batch []savedMember
	var read uint64
	var bytes int
	flush := func() error {
		n := len(batch)
		err := r.removeUnchanged(ctx, t, batch, pass{Cursor: read})
		size.Observe(n, r.link.took)
		batch, bytes = batch[:0], 0
		return err
	}
	for {
		command, err := saved.NextCommand()
		if errors.Is(err, io.EOF) {
			return flush()
		} else if err != nil {
			return err
		}
		for _, member := range membersOf(command) {
			if read++; read <= done {
				continue
			}
			batch, bytes = append(batch, member), bytes+len(member.name)+len(member.value)
			if len(batch) >= size.Next() || bytes >= mostNameBytes {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
}

// membersOf lists what a command of a merged key adds.
func membersOf(command value.Command) (members []savedMember) {
	switch args := command.Args; string(args[0]) {
	case "HSETNX":
		members = append(members, savedMember{string(args[2]), string(args[3])})
	case "SADD":
		for _, name := range args[2:] {
			members = append(members, savedMember{name: string(name)})
		}
	case "ZADD":
		for pairs := args[3:]; len(pairs) > 0; pairs = pairs[2:] {
			members = append(members, savedMember{string(pairs[1]), string(pairs[0])})
		}
	}
	return members
}

// removeUnchangedScript removes the members whose value or score is still the
// one given, and returns how many it removed and how many differ.
const removeUnchangedScript = `local removed, changed = 0, 0
for i = 3, #ARGV, 2 do
  local now = redis.call(ARGV[1], KEYS[1], ARGV[i])
  if now == ARGV[i+1] or now and ARGV[1] == 'ZSCORE' and tonumber(now) == tonumber(ARGV[i+1]) then
    removed = removed + redis.call(ARGV[2], KEYS[1], ARGV[i])
  elseif now then changed = changed + 1 end
end
return {removed, changed}`

var valueCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HGET", keyspace.TypeZSet: "ZSCORE"}

// removeUnchanged spares a member that was written after it was saved, since
// the backup does not have its present value.
func (r *run) removeUnchanged(ctx context.Context, t *target, members []savedMember, next pass) error {
	if len(members) == 0 {
		return nil
	}
	if t.kind != keyspace.TypeSet && !r.noScripts {
		args := []any{"EVAL", removeUnchangedScript, 1, t.name, valueCommands[t.kind], removeCommands[t.kind]}
		for _, member := range members {
			args = append(args, member.name, member.value)
		}
		script := redis.NewIntSliceCmd(ctx, args...)
		err := r.step(ctx, t, next, script)
		if counts := script.Val(); err == nil && len(counts) == 2 {
			if counts[1] > 0 {
				r.leave(t, LeftWritten, "", "")
			}
			return r.stepped(counts[0])
		}
		if !errors.Is(err, errRefused) {
			return err
		}
		r.noScripts = true
	}

	names, err := r.unchanged(ctx, t, members)
	if err != nil {
		return err
	}
	return r.removePage(ctx, t, names, len(names), next)
}

// unchanged is the script's test without a script, and so a round trip before the removal.
func (r *run) unchanged(ctx context.Context, t *target, members []savedMember) (names []string, err error) {
	var cmds []redis.Cmder
	if t.kind != keyspace.TypeSet {
		r.notef("EVAL was refused, so a member written in the instant between its last check and its removal is not in the backup.")
		for _, member := range members {
			cmds = append(cmds, redis.NewStringCmd(ctx, valueCommands[t.kind], t.name, member.name))
		}
		if err := r.link.repeat(ctx, cmds...); err != nil {
			return nil, err
		}
	}
	for i, member := range members {
		if cmds != nil {
			if err := r.passRefusal(t, cmds[i]); err != nil {
				return nil, err
			}
			now, err := cmds[i].(*redis.StringCmd).Result()
			if err != nil {
				continue
			}
			if now != member.value && (t.kind == keyspace.TypeHash || !sameScore(now, member.value)) {
				r.leave(t, LeftWritten, "", "")
				continue
			}
		}
		names = append(names, member.name)
	}
	return names, nil
}

func sameScore(a, b string) bool {
	x, badX := strconv.ParseFloat(a, 64)
	y, badY := strconv.ParseFloat(b, 64)
	return badX == nil && badY == nil && x == y
}
