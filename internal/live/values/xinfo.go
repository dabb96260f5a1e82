package values

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
)

// XINFO lists all groups or consumers at once, at about 3 µs a row in a script.
const (
	// mostRows bounds the time of one listing, and mostRowVisits that of all the
	// listings that it takes to hand the rows over within the budget.
	mostRows, mostRowVisits = 50_000, 1_000_000
	// rowBytes is about what a row with a usual name takes in a reply.
	rowBytes = 160
)

// xinfo returns the rows of XINFO with these arguments, of which about `expected`
// are due. XINFO STREAM makes one row.
func (k *keyRead) xinfo(ctx context.Context, expected int64, args ...any) (rows []any, err error) {
	what := map[any]string{"GROUPS": "consumer groups", "CONSUMERS": "consumers in one group"}[args[0]]
	if expected > mostRows {
		return nil, unsavablef("it has %d %s (limit %d), and listing them would block the server too long: "+
			"keep a dump of the server, and delete the key without --backup", expected, what, mostRows)
	}
	for visits := expected; int64(len(rows)) < expected; visits += expected {
		tooLarge := func() bool { return !k.usesScripts() && expected*rowBytes > k.budget().most }
		cmd, err := k.askWithin(ctx, func(b budget) *redis.Cmd {
			if k.usesScripts() {
				return k.scriptCommand(ctx, xinfoScript, b.most, b.limited, append([]any{len(rows)}, args...)...)
			} else if tooLarge() {
				return k.lengthCommand(ctx)
			}
			return redis.NewCmd(ctx, append([]any{"XINFO", args[0], k.name}, args[1:]...)...)
		})
		if err != nil {
			return nil, err
		}
		page, _ := cmd.Val().([]any)
		switch {
		case tooLarge() && cmd.Args()[0] != "XINFO", visits > mostRowVisits:
			return nil, unsavablef("it has %d %s, and the server has room for replies of only %s: raise maxmemory",
				expected, what, keyspace.FormatSize(k.budget().most))
		case !isScript(cmd) && args[0] == "STREAM":
			return []any{page}, nil
		case !isScript(cmd):
			return page, nil
		case len(page) == 0 && k.strict:
			return nil, fmt.Errorf("%w: it had %d %s, and %d were read", ErrKeyChanged, expected, what, len(rows))
		case len(page) == 0:
			return rows, nil
		}
		rows = append(rows, page...)
	}
	return rows, nil
}
