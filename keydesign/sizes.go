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
			Trigger: "A string is over 10 KiB, or a collection is over 5,000 elements or 1 MiB (flags and the policy change these " +
				"limits).",
			Why: "All other clients wait while the server reads, deletes or moves the key.",
			Fix: "Split a hash or set into several keys, trim a list or stream, and compress a string. " +
				"To remove it, use `redisops delete`, not DEL.",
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
			Trigger: "A key of a declared pattern is over its `max_bytes` or `max_length`.",
			Why:     "The key is larger than its owner planned, and may still be growing.",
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
			contract := j.contract(row.Declared)
			f := j.add(h.check, row, &h.sample, h.tooBig(cmp.Or(contract.MaxBytes, math.MaxInt64), cmp.Or(contract.MaxLength, math.MaxInt64)))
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

// farOver is the multiple of a limit from which 0.1.0 graded a bigkey as high. Its baselines have the others as medium.
const farOver = 100

func (j *judge) reportBigKeys(row *pattern.Row, h *hit) {
	worst, limits := h.worst(), j.limitsUnder(j.contract(row.Declared))
	message := h.tooBig(limits.CollectionBytes, limits.Elements)
	if worst.kind == keyspace.TypeString {
		message = h.tooBig(limits.StringBytes, limits.StringBytes)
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
	f.Fix = owner.AdviceWhenBig()
	if f.Fix != "" {
		return
	}
	f.Fix = worst.howToShrink() + " To remove it, use `redisops delete`, not DEL."
	for i, e := range h.examples.Sorted() {
		if e.kind == keyspace.TypeHash || e.kind == keyspace.TypeSet || e.kind == keyspace.TypeZSet {
			f.ExampleNotes[i] += "; split it into " + e.buckets()
		}
	}
	isQueue := worst.kind != keyspace.TypeStream && owner.Role == pattern.RoleQueue
	if worst.length > 0 && !isQueue && !worst.isCut() && string(worst.masked()) == worst.name {
		f.Remedies = rule.Trims([]byte(worst.name), worst.kind, worst.db, rule.Fitting(worst.length, worst.weight))
	}
}

// tooBig gives the worst key's figure beside the limit that it is furthest over.
func (s *sample) tooBig(maxBytes, maxLength int64) string {
	e := s.worst()
	byLength := e.length > maxLength
	if byLength && e.kind != keyspace.TypeString {
		byLength = float64(e.length)/float64(max(1, maxLength)) >= float64(e.bytes)/float64(max(1, maxBytes))
	}
	figure, limit := keyspace.FormatSize(e.bytes), keyspace.FormatSize(maxBytes)
	switch {
	case byLength && e.kind == keyspace.TypeString:
		figure, limit = keyspace.FormatSize(e.length), keyspace.FormatSize(maxLength)
	case byLength:
		figure, limit = e.elements(), humanize.Comma(maxLength)
	}
	if s.count == 1 {
		return fmt.Sprintf("Too big: %s (limit %s)", figure, limit)
	}
	return fmt.Sprintf("%s are too big: up to %s (limit %s)", wording.Plural(s.count, "key"), figure, limit)
}

func (e *example) elements() string {
	if e.kind.ElementsNoun() == "" {
		return wording.Plural(e.length, "element")
	}
	return keyspace.Elements(e.length, e.kind)
}

func (e *example) howToShrink() string {
	const buckets = "it into several keys (`name:0`, `name:1` and so on), chosen by a hash of the field or member."
	switch e.kind {
	case keyspace.TypeString:
		return "Compress it, split it into several keys, or move it to object storage."
	case keyspace.TypeList:
		return "If it is a queue, its consumers are too slow or have stopped. If it is a log, trim it, and run LTRIM after each push."
	case keyspace.TypeStream:
		fix := "Trim it, and make the producers use XADD with MAXLEN ~ or MINID ~."
		if e.slowest != nil {
			return rule.FreeTheGroup + " " + fix
		}
		return fix
	case keyspace.TypeZSet:
		return "Remove the oldest or lowest members, or split " + buckets
	}
	return "Split " + buckets
}

func (e *example) buckets() string {
	return wording.Plural(int64(math.Ceil(e.weight)), "key") + " or more"
}

func (e *example) size() string {
	parts := []string{e.kind.String()}
	switch {
	case e.length >= 0 && e.kind == keyspace.TypeString:
		return "string of " + keyspace.FormatSize(e.length)
	case e.length >= 0:
		parts[0] += " of " + e.elements()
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
		Message: wording.Counted(count, "more key is", "more keys are") + " too big",
	}}}
}
