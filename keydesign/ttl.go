package keydesign

import (
	"cmp"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func ttlChecks() []check {
	return []check{{
		id: cacheWithoutTTL, Rule: rule.Rule{
			ID: "cache-without-ttl", Group: groupDesign, Severity: rule.Medium, HoldsMemory: true,
			Title: "Cache or session keys that never expire",
			Trigger: "Keys named like a cache or a session have no TTL (high if they take 5% of all keys' memory, or others of their " +
				"pattern have one).",
			Why: "They pile up, `volatile-*` policies cannot evict them, and a session stays valid for ever.",
			Fix: "Set the TTL in the command that writes the key (`SET ... EX`). " +
				"A plain `SET` removes a TTL, so update with `KEEPTTL`.",
		},
		lacks:  lacksAnyOf(keyspace.FieldType | keyspace.FieldExpiry),
		report: (*judge).reportLastingKeys,
	}, {
		id: lockWithoutTTL, Rule: rule.Rule{
			ID: "lock-without-ttl", Group: groupDesign, Severity: rule.High, HoldsMemory: true,
			Title:   "Lock without a TTL",
			Trigger: "A small key named like a lock has no TTL.",
			Why:     "If its holder crashes, the lock is never released, and the work stops.",
			Fix:     "Take the lock and its TTL in one command: `SET name token NX PX 30000`, never SETNX and then EXPIRE.",
		},
		lacks: func(l *Linter, k *keyspace.Key, contract *Contract) bool {
			namedLock := contract.RequireTTL == nil && l.families.Current().form.owner.Role == pattern.RoleLock
			uncounted := k.Type == keyspace.TypeHash && !k.Expires && !k.Known.Has(keyspace.FieldLength) && isSmall(k)
			return !k.Known.Has(keyspace.FieldType|keyspace.FieldExpiry) || namedLock && uncounted
		},
		report: (*judge).reportLastingKeys,
	}, {
		id: missingTTL, Rule: rule.Rule{
			ID: "policy-ttl", Group: groupPolicy, Severity: rule.High, HoldsMemory: true,
			Title:   "Required TTL missing",
			Trigger: "A key of a pattern declared with `require_ttl = true` has no TTL.",
			Why:     "These keys should expire, but they stay until someone deletes them.",
			Fix:     "Set the TTL in the command that writes the key, and update with `KEEPTTL`.",
		},
		demanded: byContract(func(c Contract) bool { return c.requiresTTL() }),
		lacks: func(_ *Linter, k *keyspace.Key, contract *Contract) bool {
			return contract.requiresTTL() && !k.Known.Has(keyspace.FieldExpiry)
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			f := j.addHolding(h.check, row, &h.sample, h.haveNoTTL("key")+", but the policy requires one")
			j.offerTTL(f, row, "Give a TTL to the keys that have none")
			f.Fix = cmp.Or(j.ownerOf(h.worst()).Advice(), f.Fix)
		},
	}}
}

func (c *Contract) requiresTTL() bool { return c.RequireTTL != nil && *c.RequireTTL }

// judgeLastingKey judges a key that has no TTL.
func (l *Linter) judgeLastingKey(f *family, k *keyspace.Key, contract *Contract) {
	owner := &f.form.owner
	guess := contract.RequireTTL == nil && k.Known.Has(keyspace.FieldType)
	switch {
	case contract.requiresTTL():
		f.note(missingTTL, "", k)
	case guess && owner.Role == pattern.RoleLock:
		if isLock(k) {
			f.note(lockWithoutTTL, "", k)
		}
	case guess && owner.Role == pattern.RoleCache:
		f.note(cacheWithoutTTL, string(owner.Role), k)
	case guess && owner.Role == pattern.RoleSession:
		// Any other type lists sessions, and is not one.
		if k.Type == keyspace.TypeString || k.Type == keyspace.TypeHash || k.Type == keyspace.TypeModule {
			f.note(cacheWithoutTTL, string(owner.Role), k)
		}
	}
}

// isLock tells a lock from a record about one: it holds a token, or one holder's count.
func isLock(k *keyspace.Key) bool {
	if k.Type == keyspace.TypeHash {
		return k.Length <= 1 && k.Known.Has(keyspace.FieldLength)
	}
	return k.Type == keyspace.TypeString && isSmall(k)
}

func isSmall(k *keyspace.Key) bool {
	const mostBytes = 384 // beside the name
	return k.Bytes <= int64(len(k.Name))+mostBytes
}

// Keys without a TTL take a notable part of the memory from this share and size up.
const (
	notableShare = 0.05
	notableBytes = 64 << 10
)

func (j *judge) reportLastingKeys(row *pattern.Row, h *hit) {
	family := j.families.Of(row)
	if family.expiring == 0 && isBookkeeping(row) {
		return
	}
	message := h.haveNoTTL(cmp.Or(h.subject, "lock") + " key")
	if family.expiring > 0 {
		message += ", but " + wording.Counted(family.expiring, "other key of this pattern has", "other keys of this pattern have") + " one"
	}
	f := j.addHolding(h.check, row, &h.sample, message)
	j.explained[row] = h.bytes >= family.lasting.bytes/2
	if h.check == cacheWithoutTTL { // only its holder knows how long a lock is needed
		var only []string
		if h.count < family.lasting.count {
			only = []string{"--type string,hash"} // the others list sessions
		}
		j.offerTTL(f, row, "Give a TTL to the keys that have none", only...)
	}
	notable := !j.config.Filtered && h.bytes >= notableBytes && float64(h.bytes) >= notableShare*float64(j.bytes)
	if family.expiring > 0 || notable {
		f.FirstSeverity, f.Severity = f.Severity, rule.High
	}
	f.Fix = cmp.Or(j.ownerOf(h.worst()).Retention(), f.Fix)
}

// isBookkeeping reports whether a row holds what is kept about caches, sessions
// or locks, and rightly outlives them.
func isBookkeeping(row *pattern.Row) bool {
	text := []byte(row.Text)
	single := row.Pattern != nil && len(row.Pattern.Parts) == 1
	return hasWord(text, "version", "generation", "index", "idx", "keys", "tag", "tags",
		"fence", "fencing", "counter", "count", "seq", "sequence") ||
		isAnyOf(lastWord(text), "sessions", "locks", "caches") && !strings.HasSuffix(row.Text, "}") ||
		single && hasWord(text, "stats", "hits", "misses", "config", "settings", "meta", "enabled", "ttl", "timeout", "secret", "id", "total")
}
