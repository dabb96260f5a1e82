package live

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// scanCounts counts what a scan will have to say about itself.
type scanCounts struct {
	// visited counts the keys that SCAN has gone past, wanted or not.
	visited int64
	// These count emitted keys: with an estimated size, with none, with an
	// impossible one, and without a length that was wanted.
	estimated, unsized, impossible, lengthsLeftOut int64
	// bytes sums the sizes of all keys, wanted or not.
	bytes int64
	// described counts the largest keys that got their details.
	described int
	// failures counts keys that could not be measured, by error code.
	failures map[string]int64
	// stopped says that the context ended before the listing did.
	stopped bool
	// skipped says that a database could not be selected.
	skipped bool
	// cutShort says that SCAN ended far short of the server's count of keys.
	cutShort bool
}

func (t *scanCounts) count(p *pendingKey) {
	k := &p.key
	t.bytes += k.Bytes
	if k.Estimated {
		t.estimated++
	}
	if !k.Known.Has(keyspace.FieldBytes) {
		t.unsized++
	}
	if p.impossibleSize {
		t.impossible++
	}
	if p.lengthLeftOut && !k.Known.Has(keyspace.FieldLength) {
		t.lengthsLeftOut++
	}
}

// countFailure reports whether the key is still there to be emitted, without
// the fields that are missing. slotsKnown says that strays never get this far.
func (t *scanCounts) countFailure(p *pendingKey, shard *keyspace.Shard, slotsKnown bool) bool {
	code := conn.ErrorCode(p.err)
	switch {
	case errors.Is(p.err, ErrNoKey):
		shard.Vanished++
		return false
	case code == "MOVED" && !slotsKnown:
		shard.Stray++
		return false
	case code == "ASK":
		code = "MOVED"
	}
	if t.failures == nil {
		t.failures = map[string]int64{}
	}
	t.failures[code]++
	return code != "MOVED" || p.ranked // a ranked key was sized before it moved
}

// account writes the coverage, gaps and notes of a scan that has ended.
func (c *scanner) account(v *databaseList, share float64, whole bool) {
	shard := c.sink.Shard
	shard.Covered, shard.Sampled = nil, share < 1 && v.keys() > 0
	if total := v.keys(); total > 0 && (shard.Sampled || !whole || c.skipped || c.cutShort) {
		shard.Covered = new(min(1, max(0, float64(c.visited)/float64(total))))
	}

	for _, code := range slices.Sorted(maps.Keys(c.failures)) {
		shard.Gapf("%s could not be measured, %s.", wording.Plural(c.failures[code], "key"), explainFailure(code))
	}
	if c.estimated > 0 {
		shard.Notef("%s. A dump gives exact sizes.", wording.Counted(c.estimated, "key's size is an estimate", "keys' sizes are estimates"))
	}
	if c.impossible > 0 {
		shard.Notef("%s unknown, because MEMORY USAGE gave an impossible answer. A dump gives exact sizes.",
			wording.Counted(c.impossible, "key's size is", "keys' sizes are"))
	}
	if c.lengthsLeftOut > 0 && c.Conn.LacksRoomForLengths() {
		shard.Notef("The length of %s was not read, since the server is nearly full. --allow-evictions, --replica or a dump gives it.",
			wording.Plural(c.lengthsLeftOut, "key"))
	} else if c.lengthsLeftOut > 0 {
		shard.Notef("The length of %s was not read. Without CLIENT NO-TOUCH (Redis 7.2), reading it "+
			"would change which keys this server evicts. --replica or a dump gives all lengths.", wording.Plural(c.lengthsLeftOut, "key"))
	}
	refusals := slices.Sorted(slices.Values(c.measurer.refusals))
	if i := slices.Index(refusals, "memory|usage"); i >= 0 {
		refusals = slices.Delete(refusals, i, i+1)
		shard.Notef("Sizes were not checked, so keys are ranked by length: the server refuses MEMORY USAGE (grant +memory|usage).")
	}
	if len(refusals) > 0 {
		commands := strings.ToUpper(strings.ReplaceAll(strings.Join(refusals, ", "), "|", " "))
		shard.Notef("Some details were not checked: the server refuses %s (grant +%s).", commands, strings.Join(refusals, " +"))
	}
}

func explainFailure(code string) string {
	switch code {
	case "NOPERM":
		return "because they lie outside this user's key patterns: grant ~* (or %R~*), or select the user's own keys with --match"
	case "MOVED":
		return "because their slots moved to another node during the scan: run again"
	case "CLUSTERDOWN":
		return "because the cluster is down and serves only names: read the nodes' dumps, or set cluster-allow-reads-when-down"
	}
	return "because the server answered " + code + ": run again, or read a dump"
}
