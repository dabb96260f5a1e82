package values

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
)

const (
	// leastReplyBytes is the buffer that every client has anyway.
	leastReplyBytes = 16 << 10
	// A page costs the server about a millisecond.
	pageBytes    = 256 << 10
	pageElements = 1000
	// mostReplyBytes bounds what cannot be split into pages, unless it is one element.
	mostReplyBytes = 4 << 20
	// mostLosses is how often in a row a connection may break under commands with short replies.
	mostLosses = 5
)

// budget is how many bytes the next reply may have.
type budget struct {
	// page is for a page of elements, most for what comes in one piece, and single
	// for one element alone.
	page, most, single int64
	// limited says that the server has a memory limit, or may have one.
	limited bool
}

func (r *Reader) budget() budget {
	var room conn.Room
	if r.Room != nil {
		room = r.Room()
	}
	single := room.Budget(leastReplyBytes, math.MaxInt32)
	if !room.Known {
		single = pageBytes / 4
	}
	if r.ceiling > 0 {
		single = min(single, r.ceiling)
	}
	return budget{page: min(single, pageBytes), most: min(single, mostReplyBytes), single: single, limited: !room.Known || room.Limit > 0}
}

// plainElements is the longest page where no script can weigh it first. Ten
// elements of some hundred KB stay within a few MiB.
func (b budget) plainElements() int64 { return min(max(b.single/pageBytes, 4), 10) }

// lowerCeiling is called when a connection broke while a reply was due, as it
// does over client-output-buffer-limit or maxmemory-clients. It reports whether
// replies will now be smaller.
func (r *Reader) lowerCeiling() bool {
	was := r.budget()
	r.ceiling = max(was.page/4, leastReplyBytes)
	return r.ceiling < was.single
}

// sendOnce is Send, without the error that a pipeline borrows from one of its commands.
func (r *Reader) sendOnce(ctx context.Context, cmds ...*redis.Cmd) error {
	if len(cmds) == 0 {
		return nil
	}
	if err := r.Send(ctx, cmds); err != nil && !conn.IsReply(err) {
		return err
	}
	return nil
}

// send is for commands whose replies are short, which it repeats if they are lost.
func (r *Reader) send(ctx context.Context, cmds ...*redis.Cmd) error {
	err := r.sendOnce(ctx, cmds...)
	for losses := 1; errors.Is(err, conn.ErrBroken) && losses < mostLosses; losses++ {
		err = r.sendOnce(ctx, cmds...)
	}
	return err
}

// ask sends one command with a short reply, and returns it with its error.
func (r *Reader) ask(ctx context.Context, args ...any) (*redis.Cmd, error) {
	cmd := redis.NewCmd(ctx, args...)
	if err := r.send(ctx, cmd); err != nil {
		return nil, err
	}
	return cmd, cmd.Err()
}

// askWithin is ask for a reply that may be large. It has the command built anew
// whenever that must ask for less, or do without a script. The commands `beside`
// follow it in the same round trip.
func (k *keyRead) askWithin(ctx context.Context, build func(budget) *redis.Cmd, beside ...*redis.Cmd) (*redis.Cmd, error) {
	for atLeast := false; ; {
		cmd := build(k.budget())
		err := k.sendOnce(ctx, append([]*redis.Cmd{cmd}, beside...)...)
		switch {
		case errors.Is(err, conn.ErrBroken):
			// The smallest request gets a second try, since the network may have been at fault.
			shrunk := k.askForLess(cmd)
			if !shrunk && atLeast {
				return nil, unsavablef("the server closed the connection twice, even for the smallest possible reply: " +
					"raise client-output-buffer-limit or maxmemory-clients, or allow EVAL, which reads large elements in parts")
			}
			atLeast = !shrunk
		case err != nil:
			return nil, err
		case !k.giveUpScript(cmd):
			return cmd, cmd.Err()
		}
	}
}

// askForLess reports whether the command that replaces lost will have a smaller reply.
func (k *keyRead) askForLess(lost *redis.Cmd) bool {
	lowered := k.lowerCeiling()
	switch name := lost.Args()[0]; {
	case isScript(lost), name == "GETRANGE":
		return lowered
	case name == "XINFO", name == "DUMP":
		return false
	}
	asked := k.count
	k.count, k.mostCount = 1, max(asked/2, 1)
	return asked > 1
}

func isScript(cmd *redis.Cmd) bool { return cmd.Args()[0] == "EVAL_RO" || cmd.Args()[0] == "EVAL" }

func (k *keyRead) usesScripts() bool {
	return !k.scriptFailed && k.refusedScripts < len(scriptCommands)
}

func (k *keyRead) scriptCommand(ctx context.Context, script string, bytes int64, limited bool, args ...any) *redis.Cmd {
	return redis.NewCmd(ctx, append([]any{scriptCommands[k.refusedScripts], script, 1, k.name, bytes, limited}, args...)...)
}

// giveUpScript reports whether cmd is a script that failed, and if so moves on to
// the next way to read. An error that was not the script's own comes back from the
// plain command, in words that callers know.
func (k *keyRead) giveUpScript(cmd *redis.Cmd) bool {
	switch {
	case !isScript(cmd) || cmd.Err() == nil:
		return false
	case !conn.Refused(cmd.Err()):
		k.scriptFailed = true
	case k.usesScripts() && cmd.Args()[0] == scriptCommands[k.refusedScripts]:
		k.refusedScripts++
	}
	return true
}

// unsavableError is [ErrUnsavable] with its reason for a text.
type unsavableError string

func (e unsavableError) Error() string        { return string(e) }
func (e unsavableError) Is(target error) bool { return target == ErrUnsavable }

func unsavablef(format string, args ...any) error {
	return unsavableError(fmt.Sprintf(format, args...))
}
