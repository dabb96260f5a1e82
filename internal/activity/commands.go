package activity

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// Command is what COMMAND INFO says about one command.
type Command struct {
	// Name is the original one, as in "get" or "object|freq".
	Name  string
	Write bool
	// FirstKey is 0 for none. LastKey counts from the end if it is negative.
	FirstKey, LastKey, KeyStep int
}

// Commands is by the name that clients send, in lower case. A subcommand is under "name|subcommand".
type Commands map[string]*Command

// keyCountAt is where the commands that say how many keys follow have that number.
// Redis 6.2 has no other way to tell.
var keyCountAt = map[string]int{
	"eval": 2, "evalsha": 2, "eval_ro": 2, "evalsha_ro": 2, "fcall": 2, "fcall_ro": 2,
	"zunionstore": 2, "zinterstore": 2, "zdiffstore": 2, "blmpop": 2, "bzmpop": 2,
	"zunion": 1, "zinter": 1, "zdiff": 1, "zintercard": 1, "sintercard": 1, "lmpop": 1, "zmpop": 1,
}

// Keys yields those of the arguments, which begin with the command's name, that are
// keys. If arguments are missing at the end it may yield fewer, but never a value.
func (c *Command) Keys(args [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		span := func(first, last, step int) bool {
			for i := first; i > 0 && step > 0 && i <= min(last, len(args)-1); i += step {
				if !yield(args[i]) {
					return false
				}
			}
			return true
		}
		last := c.LastKey
		if last < 0 {
			last += len(args)
		}
		if !span(c.FirstKey, last, c.KeyStep) {
			return
		}
		if at := keyCountAt[c.Name]; at > 0 && at < len(args) {
			count, _ := strconv.Atoi(string(args[at])) // no number is no keys
			span(at+1, at+min(count, len(args)), 1)
		} else if at := c.streamsAt(args); at > 0 {
			span(at+1, at+(len(args)-1-at)/2, 1)
		}
	}
}

// streamsAt finds the word STREAMS, after which come the keys and then as many IDs.
func (c *Command) streamsAt(args [][]byte) int {
	from := 1
	if c.Name == "xreadgroup" {
		from = 4 // a group or a consumer may be called streams
	} else if c.Name != "xread" {
		return 0
	}
	for i := from; i < len(args); i++ {
		if bytes.EqualFold(args[i], []byte("streams")) {
			return i
		}
	}
	return 0
}

// WholeReads gives the type of key for each command that can read all of one.
var WholeReads = map[string]keyspace.Type{
	"get": keyspace.TypeString, "mget": keyspace.TypeString, "getex": keyspace.TypeString,
	"hgetall": keyspace.TypeHash, "hkeys": keyspace.TypeHash, "hvals": keyspace.TypeHash,
	"smembers": keyspace.TypeSet, "sunion": keyspace.TypeSet, "lrange": keyspace.TypeList,
	"zrange": keyspace.TypeZSet, "zrevrange": keyspace.TypeZSet, "zrangebyscore": keyspace.TypeZSet, "zrevrangebyscore": keyspace.TypeZSet,
	"xrange": keyspace.TypeStream, "xrevrange": keyspace.TypeStream,
}

var wholeRanges = []string{"0 -1", "- +", "+ -", "-inf +inf", "-inf inf", "+inf -inf", "inf -inf"}

// ReadsWhole reports whether a call with these arguments asks for all of its key.
func (c *Command) ReadsWhole(args [][]byte) bool {
	if _, can := WholeReads[c.Name]; !can || !strings.Contains(c.Name, "range") {
		return can
	}
	isLimit := func(arg []byte) bool {
		return bytes.EqualFold(arg, []byte("limit")) || bytes.EqualFold(arg, []byte("count"))
	}
	return len(args) >= 4 && slices.Contains(wholeRanges, string(args[2])+" "+string(args[3])) && !slices.ContainsFunc(args[4:], isLimit)
}

// IsScript reports whether a command runs a script or a function.
func IsScript(command string) bool {
	return strings.HasPrefix(command, "eval") || strings.HasPrefix(command, "fcall")
}

// Usage is a command's line of INFO commandstats.
type Usage struct{ Calls, Microseconds int64 }

// UsageOf reads INFO commandstats, by command.
func UsageOf(info serverinfo.Info) map[string]Usage {
	usage := map[string]Usage{}
	for field := range info {
		if name, isCommand := strings.CutPrefix(field, "cmdstat_"); isCommand {
			items := info.Items(field)
			calls, _ := items.Int("calls")
			microseconds, _ := items.Int("usec")
			usage[strings.ToLower(name)] = Usage{calls, microseconds}
		}
	}
	return usage
}
