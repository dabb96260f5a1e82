package keydesign

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func sizeChecks() []check {
	return []check{{
		id: bigKey, Rule: rule.Rule{
			ID: BigkeyRule, Group: groupDesign, Severity: rule.High, Detail: rule.InsideKey, HoldsMemory: true,
			Title: "Bigkey",
			Trigger: "A string is over 10 KiB, or a collection over 5,000 elements or 1 MiB; flags, the policy's limits and a declared " +
				"pattern's maximum change that.",
			Why: "Reading, deleting, expiring or migrating the key blocks every other client, and one shard carries all of its " +
				"load.",
			Fix: "Split it into buckets (`name:0` to `name:N-1`, by a hash of the field or member), with room to grow; trim a list " +
				"or stream; compress a string. Remove it with `redisops delete`, not DEL.",
		},
		onSize: true,
		lacks: func(l *Linter, k *keyspace.Key, contract *Contract) bool {
			limits := l.limitsUnder(contract)
			return !limits.Over(k) && !limits.Within(k)
		},
		note:   (*example).size,
		report: (*judge).reportBigKeys,
	}, {
		id: oversized, Rule: rule.Rule{
			ID: "policy-size", Group: groupPolicy, Severity: rule.High,
			Title:   "Over the declared size",
			Trigger: "A key of a declared pattern takes more memory than its `max_bytes`, or is longer than its `max_length`.",
			Why:     "The key has outgrown what its owner planned for, and is probably still growing.",
			Fix:     "Trim or split the key, or raise the declared maximum.",
		},
		onSize:   true,
		demanded: byContract(func(c Contract) bool { return c.MaxBytes > 0 || c.MaxLength > 0 }),
		lacks: func(_ *Linter, k *keyspace.Key, contract *Contract) bool {
			return contract.MaxBytes > 0 && !k.Known.Has(keyspace.FieldBytes) ||
				contract.MaxLength > 0 && k.Type != keyspace.TypeModule && !k.Known.Has(keyspace.FieldLength)
		},
		note: (*example).size,
		report: func(j *judge, row *pattern.Row, h *hit) {
			var maxima []string
			contract := j.contract(row.Declared)
			if contract.MaxBytes > 0 {
				maxima = append(maxima, keyspace.FormatSize(contract.MaxBytes))
			}
			if contract.MaxLength > 0 {
				maxima = append(maxima, "length "+humanize.Comma(contract.MaxLength))
			}
			f := j.add(h.check, row, &h.sample, h.keysAre("over the declared maximum of "+strings.Join(maxima, " or ")))
			f.Bytes, f.Fix = h.bytes, cmp.Or(j.ownerOf(h.worst()).AdviceWhenBig(), f.Fix)
		},
	}}
}

// limitsUnder lifts the bigkey limits that a contract replaces with its own.
func (l *Linter) limitsUnder(contract *Contract) keyspace.Limits {
	limits := l.config.Limits
	if contract.MaxBytes > 0 {
		limits.StringBytes, limits.CollectionBytes = math.MaxInt64, math.MaxInt64
	}
	if contract.MaxLength > 0 {
		limits.StringBytes, limits.Elements = math.MaxInt64, math.MaxInt64
	}
	return limits
}

func (l *Linter) judgeSize(f *family, k *keyspace.Key, contract *Contract) {
	if contract.MaxBytes > 0 || contract.MaxLength > 0 {
		times := max(timesOver(k, keyspace.FieldBytes, k.Bytes, contract.MaxBytes), timesOver(k, keyspace.FieldLength, k.Length, contract.MaxLength))
		if times > 1 {
			f.noteWeighted(oversized, "", k, times)
			return
		}
	}
	limits := l.limitsUnder(contract)
	if !limits.Over(k) {
		return
	}
	times := timesOver(k, keyspace.FieldLength, k.Length, max(1, limits.StringBytes))
	if k.Type == keyspace.TypeString && !k.Known.Has(keyspace.FieldLength) {
		times = timesOver(k, keyspace.FieldBytes, k.Bytes, max(1, limits.StringBytes))
	} else if k.Type != keyspace.TypeString {
		times = max(timesOver(k, keyspace.FieldBytes, k.Bytes, max(1, limits.CollectionBytes)),
			timesOver(k, keyspace.FieldLength, k.Length, max(1, limits.Elements)))
	}
	f.noteWeighted(bigKey, "", k, times)
}

// timesOver is a measure as a multiple of its limit, or 0 without one of the two.
func timesOver(k *keyspace.Key, field keyspace.Fields, measure, limit int64) float64 {
	if limit == 0 || !k.Known.Has(field) {
		return 0
	}
	return float64(measure) / float64(limit)
}

// farOver is the multiple of a limit below which the first scale had a bigkey as medium.
const farOver = 100

func (j *judge) reportBigKeys(row *pattern.Row, h *hit) {
	worst, limits := h.worst(), j.limitsUnder(j.contract(row.Declared))
	message := "Too big: " + worst.overLimit(&limits)
	if h.count > 1 {
		message = h.keysAre("too big; the largest is " + worst.overLimit(&limits))
	}
	heldBack, holders := rule.HeldBack(worst.slowest)
	if holders != nil {
		message += "." + heldBack
	}
	f := j.addHolding(bigKey, row, &h.sample, message)
	f.Holders = holders
	if worst.weight < farOver {
		f.FirstSeverity = rule.Medium
	}
	owner := j.ownerOf(worst)
	if f.Fix = owner.AdviceWhenBig(); f.Fix != "" {
		return
	}
	f.Fix = worst.howToShrink() + " To remove it, use `redisops delete`, not DEL."
	for i, e := range h.examples.Sorted() {
		if e.kind == keyspace.TypeHash || e.kind == keyspace.TypeSet || e.kind == keyspace.TypeZSet {
			f.ExampleNotes[i] += ": " + e.buckets()
		}
	}
	isQueue := worst.kind != keyspace.TypeStream && owner.Role == pattern.RoleQueue
	if worst.length > 0 && !isQueue && !worst.isCut() && string(worst.masked()) == worst.name {
		f.Remedies = rule.Trims([]byte(worst.name), worst.kind, worst.db, rule.Fitting(worst.length, worst.weight))
	}
}

// overLimit describes a bigkey by the limit that it is furthest over.
func (e *example) overLimit(limits *keyspace.Limits) string {
	if e.kind == keyspace.TypeString {
		return fmt.Sprintf("a string of %s (limit %s)", keyspace.FormatSize(cmp.Or(max(e.length, 0), e.bytes)), keyspace.FormatSize(limits.StringBytes))
	}
	limit := keyspace.FormatSize(limits.CollectionBytes)
	if float64(e.length)/float64(max(1, limits.Elements)) >= e.weight {
		limit = keyspace.Elements(limits.Elements, e.kind)
	}
	switch {
	case e.length < 0 || e.kind.ElementsNoun() == "":
		return fmt.Sprintf("a value of %s (limit %s)", keyspace.FormatSize(e.bytes), keyspace.FormatSize(limits.CollectionBytes))
	case e.bytes < 0:
		return fmt.Sprintf("a %s of %s (limit %s)", e.kind, keyspace.Elements(e.length, e.kind), limit)
	}
	return fmt.Sprintf("a %s of %s and %s (limit %s)", e.kind, keyspace.Elements(e.length, e.kind), keyspace.FormatSize(e.bytes), limit)
}

func (e *example) howToShrink() string {
	const buckets = "it into buckets (`name:0` to `name:N-1`, by a hash of the field or member), with room to grow."
	switch e.kind {
	case keyspace.TypeString:
		return "Compress it, store its parts under keys of their own, or keep it in object storage and only its address here."
	case keyspace.TypeList:
		return "If it is a queue, its consumers are behind or gone. If it is a log, trim it, and cap it with LTRIM after each push."
	case keyspace.TypeStream:
		fix := "Trim it, and let the producers cap it: XADD with MAXLEN ~ or MINID ~."
		if e.slowest != nil {
			return rule.FreeTheGroup + " " + fix
		}
		return fix
	case keyspace.TypeZSet:
		return "Trim what is too old or ranks too low, or split " + buckets
	}
	return "Split " + buckets
}

func (e *example) buckets() string { return wording.Plural(int64(math.Ceil(e.weight)), "bucket") }

func (e *example) size() string {
	parts := []string{e.kind.String()}
	switch {
	case e.length >= 0 && e.kind == keyspace.TypeString:
		return "string of " + keyspace.FormatSize(e.length)
	case e.length >= 0:
		parts[0] += " of " + wording.Counted(e.length, "element", "elements")
	}
	if e.bytes >= 0 {
		parts = append(parts, keyspace.FormatSize(e.bytes))
	}
	return strings.Join(parts, ", ")
}

// UnlistedBigkeys is the finding on bigkeys that were counted, but whose names were not kept.
func UnlistedBigkeys(count int64) rule.Result {
	r := catalogue()[bigKey]
	return rule.Result{Findings: []rule.Finding{{
		Rule: r.ID, Severity: r.Severity, Why: r.Why, Fix: r.Fix, Count: count, Examples: []string{},
		Message: wording.Counted(count, "more key is", "more keys are") + " over the limits",
	}}}
}
