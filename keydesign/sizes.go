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
			ID: BigkeyRule, Group: groupDesign, Severity: rule.High, Detail: rule.InsideKey,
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
		note:   func(e *example) string { return e.size() + ": " + e.buckets() },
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
		times = max(timesOver(k, keyspace.FieldBytes, k.Bytes, max(1, limits.CollectionBytes)), timesOver(k, keyspace.FieldLength, k.Length, max(1, limits.Elements)))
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
	worst := h.worst()
	message := h.keysAre("over the limits; " + worst.buckets() + " would bring the largest under them")
	if h.count == 1 {
		message = fmt.Sprintf("1 key is over the limits; %s would bring it under them", worst.buckets())
	}
	f := j.add(bigKey, row, &h.sample, message)
	f.Bytes = h.bytes
	if worst.weight < farOver {
		f.FirstSeverity = rule.Medium
	}
	if advice := j.ownerOf(worst).AdviceWhenBig(); advice != "" {
		f.Message, f.Fix = h.keysAre("over the limits"), advice
		for i, e := range h.examples.Sorted() {
			f.ExampleNotes[i] = e.size()
		}
	}
}

func (e *example) buckets() string {
	return wording.Counted(int64(math.Ceil(e.weight)), "bucket", "buckets")
}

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
