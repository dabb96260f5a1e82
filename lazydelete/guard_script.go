package lazydelete

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// script is the guard's tests around a change, and must agree with [guard.judge].
// For each key it returns a verdict, followed by the change's replies if that is
// fits. The last of ARGV has a digit for each key, the number of its planned type.
//
// It has no #!lua line, because a server that is out of memory refuses scripts that do.
func (g *guard) script(attempts []*attempt, c *change) string {
	kinds := []string{"none=0"}
	for t := keyspace.TypeString; t < keyspace.TypeModule; t++ {
		kinds = append(kinds, fmt.Sprintf("%s=%d", t, t))
	}
	step, collect := 1, ""
	if c.second != nil {
		step = 2
	}
	if g.link.IsTight() {
		collect = "collectgarbage()"
	}
	return fmt.Sprintf(`local kinds, planned, out = {%s}, ARGV[#ARGV], {}
%s
for i = 1, #KEYS, %d do
  local key = KEYS[i]
  local kind = kinds[redis.call('TYPE', key).ok] or %d
  if kind == 0 then out[#out+1] = %d
  elseif %s then out[#out+1] = %d
  elseif kind ~= string.byte(planned, (i-1)/%[3]d+1) - 48 then out[#out+1] = %[8]d
  else out[#out+1] = %d
%s
  end
end
%s
%s
return out`, strings.Join(kinds, ","), c.before, step, keyspace.TypeModule, missing, g.unmet(attempts, c), spared, replaced, fits, c.each, c.after, collect)
}

// unmet is the Lua that is true for a key that no longer meets the conditions.
func (g *guard) unmet(attempts []*attempt, c *change) string {
	tests := []string{"false"}
	if len(g.conditions.Types) > 0 {
		var others []string
		for _, name := range g.conditions.Types {
			others = append(others, fmt.Sprintf("kind ~= %d", keyspace.TypeOf(name)))
		}
		tests = append(tests, strings.Join(others, " and "))
	}
	if expires := g.conditions.Expires; expires != nil {
		tests = append(tests, fmt.Sprintf("(redis.call('PTTL', key) >= 0) ~= %t", *expires))
	}
	if least := g.conditions.LongerThan; least > 0 {
		tests = append(tests, fmt.Sprintf("(function(ttl) return ttl >= 0 and ttl <= %d end)(redis.call('PTTL', key))", least))
	}
	if least := g.conditions.MinBytes; least > 0 && !c.begun {
		tests = append(tests, fmt.Sprintf("(redis.call('MEMORY', 'USAGE', key, 'SAMPLES', %d) or 0) < %d", samplesFor(attempts), least))
	}
	if least := g.conditions.IdleSeconds; least > 0 && !c.begun {
		// Keys that hold the same small number may share one value, and so one idle time, which says nothing of each.
		tests = append(tests, fmt.Sprintf("redis.call('OBJECT', 'IDLETIME', key) < %d or redis.call('OBJECT', 'REFCOUNT', key) > 1", least))
	}
	return strings.Join(tests, " or ")
}

// byScript gives all keys to one script where a server takes that, which spares
// it most of the work, and otherwise each to its own.
func (g *guard) byScript(ctx context.Context, attempts []*attempt, c *change, announce func() error) error {
	text := g.script(attempts, c)
	if len(attempts) > 1 && !g.oneKeyEach && g.link.Last().StandsAlone() {
		if err := g.inOneScript(ctx, attempts, c, text, announce); err != nil {
			return err
		}
	}
	if hash, sentBefore := g.hashes[text]; sentBefore && !g.noHashes && len(having(unsent, attempts)) > 1 {
		if err := g.inScriptEach(ctx, having(unsent, attempts), c, "EVALSHA", hash, announce); err != nil {
			return err
		}
	} else if !sentBefore {
		g.hashes[text] = redis.NewScript(text).Hash()
	}
	return g.inScriptEach(ctx, having(unsent, attempts), c, "EVAL", text, announce)
}

func (g *guard) inOneScript(ctx context.Context, attempts []*attempt, c *change, text string, announce func() error) error {
	call := scriptCall(ctx, attempts, c, "EVAL", text)
	err := g.link.Once(announce)(ctx, call)
	if conn.KeyDenied(call.Err()) || redis.HasErrorPrefix(call.Err(), "CROSSSLOT") {
		g.oneKeyEach = true
		return err
	}
	g.size.Observe(len(attempts), g.link.Took())
	if err = cmp.Or(err, readScript(attempts, c, call)); err != nil {
		return err
	}

	// A proxy sends a script to the server of its first key, where the others may seem to be gone.
	absent := having(missing, attempts)
	found, err := g.link.Exist(ctx, namesOf(absent)...)
	for i, exists := range found {
		if exists {
			absent[i].verdict, g.oneKeyEach = unsent, true
		}
	}
	return err
}

// inScriptEach leaves unsent the keys of a server that does not know the script by its hash.
func (g *guard) inScriptEach(ctx context.Context, attempts []*attempt, c *change, command, script string, announce func() error) error {
	if len(attempts) == 0 {
		return nil
	}
	calls := make([]redis.Cmder, len(attempts))
	for i := range attempts {
		calls[i] = scriptCall(ctx, attempts[i:i+1], c, command, script)
	}
	failure := g.link.Once(announce)(ctx, calls...)
	g.size.Observe(len(attempts), g.link.Took())
	for i, call := range calls {
		switch err := call.Err(); {
		case command == "EVALSHA" && redis.HasErrorPrefix(err, "NOSCRIPT"):
		case command == "EVALSHA" && conn.Refused(err):
			g.noHashes = true
		default:
			failure = cmp.Or(failure, readScript(attempts[i:i+1], c, call.(*redis.Cmd)))
		}
	}
	return failure
}

func scriptCall(ctx context.Context, attempts []*attempt, c *change, command, script string) *redis.Cmd {
	args := append(make([]any, 0, 4+3*len(attempts)+len(c.args)), command, script, nil)
	planned := make([]byte, len(attempts))
	for i, a := range attempts {
		args = append(args, &a.Name) // a pointer goes into an interface without an allocation
		if c.second != nil {
			args = append(args, c.second(a.Target))
		}
		planned[i] = '0' + byte(a.Type)
	}
	args[2] = len(args) - 3
	args = append(args, c.args...)
	if c.argument != nil {
		for _, a := range attempts {
			args = append(args, c.argument(a.Target))
		}
	}
	return redis.NewCmd(ctx, append(args, planned)...)
}

// readScript gives the keys of one call their verdicts. A script of ours can fail
// only before its first change, since it sends the same commands for every key.
func readScript(attempts []*attempt, c *change, call *redis.Cmd) error {
	if err := call.Err(); err != nil {
		for _, a := range attempts {
			if !a.readFailure(err) {
				return conn.Refusal(call)
			}
		}
		return nil
	}
	out, _ := call.Val().([]any)
	for _, a := range attempts {
		a.verdict = unanswered
		if len(out) == 0 {
			continue
		}
		number, _ := out[0].(int64)
		a.verdict, out = verdict(number), out[1:]
		if a.verdict == fits && len(out) >= c.replies {
			a.replies, out = out[:c.replies], out[c.replies:]
		} else if a.verdict != missing && a.verdict != spared && a.verdict != replaced {
			a.verdict, out = unanswered, nil
		}
	}
	return nil
}
