package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// nearlyFullLoad is the load of a main thread from which clients queue.
const nearlyFullLoad = 0.7

func keyChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "hot-key", Title: "One key gets much of the traffic", Severity: rule.Medium,
			Trigger: "A key gets 10,000 calls a second. Or it gets 10% of its node's traffic, and that is 1,000 calls a second " +
				"or 10% of the main thread. High if it has a TTL, or if the main thread is 70% busy.",
			Why: "One thread of one node serves the key, so more shards do not help. If it expires, all its readers miss it " +
				"at once and rebuild it from the database (cache breakdown).",
			Fix: "Keep a copy in each client for a second or so, or read it from replicas. If it is written, spread it over several keys.",
		},
		needs: []activity.Part{activity.Counters, activity.HotKeys, activity.KeySizes}, judge: hotKeys,
	}, {
		Rule: rule.Rule{
			ID: "bigkey-read-whole", Title: "A bigkey is read whole", Severity: rule.Medium,
			Trigger: "GET, HGETALL, SMEMBERS, LRANGE 0 -1 or the like reads all of a bigkey. The key is also hot or in the log of slow or " +
				"large commands, or the command takes 5% of the main thread. High if it takes 25%, or if a call was slow.",
			Why: "Each call blocks every other client while the whole value is copied, and then fills the network and a reply buffer.",
			Fix: "Read only the elements that are needed (HMGET, SISMEMBER, a range), or page with HSCAN, SSCAN or ZSCAN. " +
				"`redisops inspect` says how to split the key.",
		},
		needs: []activity.Part{activity.Counters, activity.HotKeys, activity.KeySizes, activity.KeyNames}, judge: wholeReads,
	}}
}

func hotKeys(a *analysis, n *node) (findings []rule.Finding) {
	const hotShare = 0.1
	for _, key := range n.Keys.Hot[:min(len(n.Keys.Hot), mostHotKeys)] {
		k := n.Measured[key.KeyID]
		atLeast := ""
		if share := n.callShare(key); share > key.Share {
			key.Share, key.Measure, atLeast = share, activity.OfCalls, "at least "
		}
		rate, load := key.Share*n.ops, key.Seconds/n.seconds
		if reader := n.likelyReader(key); reader != "" && a.limits.Over(&k) {
			// Its share of bytes and time comes from its size, which has a rule of its own.
			if rate = min(rate, float64(min(n.work[reader].calls, key.Bytes/max(1, k.Length)))/n.seconds); !k.Expires {
				load = 0
			}
		}
		if rate < 10*hotRate && (key.Share < hotShare || rate < hotRate && load < hotShare) || n.standsBy() {
			continue
		}
		f := rule.Finding{
			Pattern: a.patternOf[key.KeyID], Examples: []string{spell(key.KeyID)}, Severity: highIf(k.Expires || n.load >= nearlyFullLoad),
			Key:     spell(key.KeyID),
			Message: fmt.Sprintf("%s gets %s%s of all %s", spell(key.KeyID), atLeast, wording.Percent(key.Share), measureNouns[key.Measure]),
		}
		if key.Measure == activity.OfCalls {
			f.Message += ", " + cmp.Or(atLeast, "about ") + perSecond(rate, "calls")
		}
		if k.Expires {
			f.Message += "; when it expires in " + wording.Seconds(max(1, (k.ExpiresAt-n.End.UnixMilli())/1000)) + ", all its readers miss it at once"
			f.Fix = "Refresh it before it expires, or let one client rebuild it under a lock while the others use the old value. " +
				"A copy in each client, kept for a second or so, takes the load off."
		}
		if owner := pattern.OwnerOf([]byte(key.Name), k.Type); owner.Managed() {
			f.Fix = owner.Framework + " manages this key: do not split or copy it by hand. Spread the work over more queues or names."
		}
		findings = append(findings, f)
	}
	return findings
}

// callShare estimates a string's part of all calls from its bytes, since HOTKEYS counts no
// calls, and beside a bigkey a small key has few bytes however hot it is. It is 0 if unknown.
func (n *node) callShare(key activity.HotKey) float64 {
	const framingBytes = 64 // more than a GET or a SET with a TTL has, so that the estimate is low
	k := n.Measured[key.KeyID]
	if k.Type != keyspace.TypeString || !k.Known.Has(keyspace.FieldLength) || n.ops == 0 {
		return 0
	}
	calls := float64(key.Bytes) / float64(k.Length+int64(len(key.Name))+framingBytes)
	return min(1, calls/n.seconds/n.ops)
}

var measureNouns = map[activity.Measure]string{
	activity.OfCalls: "calls", activity.OfBytes: "network bytes", activity.OfTime: "command time",
}

// notableShare is the part of the main thread from which a command is worth naming.
const notableShare = 0.05

// wholeRead is the evidence that a command reads all of a key.
type wholeRead struct {
	command string
	slow    bool
}

func wholeReads(a *analysis, n *node) (findings []rule.Finding) {
	reads := n.wholeReads()
	largerFirst := func(a, b activity.KeyID) int {
		return cmp.Or(cmp.Compare(n.Measured[b].Bytes, n.Measured[a].Bytes), cmp.Compare(a.Name, b.Name), cmp.Compare(a.DB, b.DB))
	}
	seen := map[string]bool{} // the logs have a key without its database, and MONITOR with it
	for _, id := range slices.SortedFunc(maps.Keys(reads), largerFirst) {
		k, read := n.Measured[id], reads[id]
		if !a.limits.Over(&k) || k.Type != activity.WholeReads[read.command] || seen[id.Name] {
			continue
		}
		seen[id.Name] = true
		f := rule.Finding{
			Subject: read.command, Pattern: a.patternOf[id], Key: spell(id), Examples: []string{spell(id)}, Bytes: k.Bytes,
			Severity: highIf(read.slow || n.share(read.command) >= 0.25),
			Message:  fmt.Sprintf("%s is a %s of %s, and %s reads all of it", spell(id), k.TypeName(), sizeOf(&k), strings.ToUpper(read.command)),
			Fix:      pattern.OwnerOf([]byte(id.Name), k.Type).AdviceWhenBig(),
		}
		if n.share(read.command) >= notableShare {
			f.Message += "; that command takes " + wording.Percent(n.share(read.command)) + " of the main thread"
		}
		if k.Type == keyspace.TypeString && f.Fix == "" {
			f.Fix = "Keep a copy in the client, compress the value, or store its parts in a hash and read only those that are needed."
		}
		findings = append(findings, f)
	}
	return findings
}

func sizeOf(k *keyspace.Key) string {
	switch {
	case k.Type == keyspace.TypeString && k.Known.Has(keyspace.FieldLength):
		return keyspace.FormatSize(k.Length)
	case !k.Known.Has(keyspace.FieldLength):
		return keyspace.FormatSize(k.Bytes)
	case !k.Known.Has(keyspace.FieldBytes):
		return keyspace.Elements(k.Length, k.Type)
	}
	return keyspace.Elements(k.Length, k.Type) + " (" + keyspace.FormatSize(k.Bytes) + ")"
}

func (n *node) wholeReads() map[activity.KeyID]wholeRead {
	reads, hot := map[activity.KeyID]wholeRead{}, map[activity.KeyID]bool{}
	for _, key := range n.Keys.Hot {
		hot[key.KeyID] = key.Share >= 10*leastShare
		if command := n.likelyReader(key); command != "" && (hot[key.KeyID] || n.share(command) >= notableShare) {
			reads[key.KeyID] = wholeRead{command: command}
		}
	}
	for _, call := range n.Keys.Sample {
		if call.Whole && call.HasKey && (hot[call.Key] || n.share(call.Command) >= notableShare) {
			reads[call.Key] = wholeRead{command: call.Command}
		}
	}
	for _, entry := range n.Log {
		if entry.Whole && entry.HasKey && !entry.Earlier {
			reads[entry.Key] = wholeRead{entry.Command, entry.Kind == activity.Slow || reads[entry.Key].slow}
		}
	}
	return reads
}

// likelyReader works from HOTKEYS, which names no commands. It finds one that can read all of the
// key, and that takes long enough to have done so.
func (n *node) likelyReader(key activity.HotKey) (command string) {
	const leastPerElement = 10e-9 // seconds
	k := n.Measured[key.KeyID]
	for name, w := range n.work {
		if t, can := activity.WholeReads[name]; !can || t != k.Type || key.Bytes == 0 {
			continue
		}
		longEnough := w.whole/float64(w.calls) >= float64(k.Length)*leastPerElement && key.Bytes >= k.Length && k.Length > 0
		if k.Type == keyspace.TypeString {
			longEnough = key.Bytes >= k.Length && n.rise("total_net_output_bytes") >= float64(key.Bytes)/2 // else it is being written
		}
		if longEnough && (command == "" || w.whole > n.work[command].whole) {
			command = name
		}
	}
	return command
}
