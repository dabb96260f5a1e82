package keydesign

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// judgeFamily reports what is wrong with the keys of one row.
func (j *judge) judgeFamily(row *pattern.Row) {
	f := j.families.Of(row)
	for i := range f.hits {
		h, before := &f.hits[i], len(j.findings)
		switch {
		case h.count == h.doubtful:
		case h.check >= bigKey:
			j.reportDesign(row, f, h)
		case !j.adopted[row.Text]:
			j.reportName(row, h)
		}
		if h.fragments > 0 && len(j.findings) > before {
			j.findings[before].Message += " (with " + wording.Counted(h.fragments, "similar pattern", "similar patterns") + ")"
		}
	}
	if j.demands(mixedTypes) && row.Pattern != nil && j.frameworkOf(row) == "" && j.contract(row.Declared).Type == keyspace.TypeUnknown {
		j.judgeTypes(row, f)
	}
}

func (j *judge) reportName(row *pattern.Row, h *hit) {
	if restsOnChecksum(h.subject) && h.count*2 < row.Keys {
		return
	}
	f := j.add(h.check, row, &h.sample, j.describeName(h))
	f.Subject, f.Suggestion = h.subject, j.shared(j.suggest(h))
	switch {
	case h.check == bugTrace && h.traits&forbidden != 0 && j.frameworkOf(row) == "":
		f.Severity = rule.High
	case h.check == idFirst && h.subject == varyingWord:
		f.Severity = rule.Medium // very many businesses would look the same
	case h.check == tooLong:
		for _, e := range h.examples {
			f.ExampleNotes = append(f.ExampleNotes, wording.Counted(int64(e.nameBytes), "byte", "bytes"))
		}
	}
}

func (j *judge) describeName(h *hit) string {
	have, are := wording.Counted(h.count, "name has", "names have"), wording.Counted(h.count, "name is", "names are")
	switch h.check {
	case fewSegments:
		if j.config.MinSegments != conventionSegments {
			return fmt.Sprintf("%s fewer than the %d segments that the policy asks for", have, j.config.MinSegments)
		}
		return have + " fewer than the three segments of " + strings.Join([]string{"business", "data", "id"}, j.config.Separator)
	case emptySegment:
		return have + " an empty segment"
	case idFirst:
		return have + " " + describeID(h) + " where the business belongs"
	case idSecond:
		return have + " " + describeID(h) + " in second place"
	case singleton:
		return are + " only two words"
	case otherSeparator:
		return fmt.Sprintf("%s joined by %q instead of %q", are, h.subject, j.config.Separator)
	case forbiddenBytes:
		return have + " " + describeForbidden(h.traits)
	case javaSerialised:
		return are + " Java-serialised"
	case tooLong:
		return fmt.Sprintf("%s longer than %d bytes, which wastes %s", are, j.config.NameBytes, keyspace.FormatSize(h.excess))
	case bugTrace:
		return have + " " + describeTrace(h.subject)
	case personalData:
		return have + " personal data: " + h.subject
	default:
		return have + " an empty or unclosed hash tag"
	}
}

func describeID(h *hit) string {
	if h.subject == varyingWord {
		return "a word that varies like an id"
	}
	return "an id"
}

func describeForbidden(t traits) string {
	if t&hasBinary != 0 {
		return "binary bytes" // among which is everything else
	}
	var kinds []string
	for i, kind := range []string{"spaces", "quotes", "control or invisible characters"} {
		if t&(hasSpace<<i) != 0 {
			kinds = append(kinds, kind)
		}
	}
	return strings.Join(kinds, " and ")
}

// farOver is the multiple of a limit below which the first scale had a bigkey as medium.
const farOver = 100

// Keys without a TTL take a notable part of the memory from this share and size up.
const (
	notableShare = 0.05
	notableBytes = 64 << 10
)

func (j *judge) reportDesign(row *pattern.Row, family *family, h *hit) {
	contract := j.contract(row.Declared)
	have, are := wording.Counted(h.count, "key has", "keys have"), wording.Counted(h.count, "key is", "keys are")
	switch h.check {
	case bigKey:
		j.reportBigKeys(row, h)
	case cacheWithoutTTL, lockWithoutTTL:
		if family.expiring == 0 && isBookkeeping(row) {
			return
		}
		noun := cmp.Or(h.subject, "lock") + " key"
		message := wording.Counted(h.count, noun+" has", noun+"s have") + " no TTL"
		if family.expiring > 0 {
			message += ", while " + wording.Counted(family.expiring, "other of the pattern has", "others of the pattern have") + " one"
		}
		f := j.add(h.check, row, &h.sample, message)
		notable := !j.config.Filtered && h.bytes >= notableBytes && float64(h.bytes) >= notableShare*float64(j.bytes)
		if family.expiring > 0 || notable {
			f.FirstSeverity, f.Severity = f.Severity, rule.High
		}
		if j.frameworkOf(row) == "Spring Cache" {
			f.Fix = "Spring sets no TTL by default: set `spring.cache.redis.time-to-live`, or `entryTtl` for this cache."
		}
	case unknownBusiness:
		f := j.add(h.check, row, &h.sample, wording.Counted(h.count, "name begins", "names begin")+" with a business that the policy does not list")
		f.Suggestion = j.suggest(h)
	case wrongType:
		j.add(h.check, row, &h.sample, are+" not of the declared type, "+contract.Type.String()).Evidence = []string{describeTypes(family)}
	case missingTTL:
		j.add(h.check, row, &h.sample, have+" no TTL, which the policy requires")
	case oversized:
		var maxima []string
		if contract.MaxBytes > 0 {
			maxima = append(maxima, keyspace.FormatSize(contract.MaxBytes))
		}
		if contract.MaxLength > 0 {
			maxima = append(maxima, "length "+humanize.Comma(contract.MaxLength))
		}
		f := j.add(h.check, row, &h.sample, are+" over the declared maximum of "+strings.Join(maxima, " or "))
		f.Bytes = h.bytes
		for _, e := range h.examples {
			f.ExampleNotes = append(f.ExampleNotes, e.size())
		}
	}
}

// isBookkeeping reports whether a row holds what is kept about caches, sessions
// or locks, and rightly outlives them.
func isBookkeeping(row *pattern.Row) bool {
	text := []byte(row.Text)
	single := row.Pattern != nil && len(row.Pattern.Parts) == 1
	return hasWord(text, "version", "generation", "index", "idx", "keys", "tag", "tags", "fence", "fencing", "counter", "count", "seq", "sequence") ||
		isAnyOf(lastWord(text), "sessions", "locks", "caches") && !strings.HasSuffix(row.Text, "}") ||
		single && hasWord(text, "stats", "hits", "misses", "config", "settings", "meta", "enabled", "ttl", "timeout", "secret", "id", "total")
}

func (j *judge) reportBigKeys(row *pattern.Row, h *hit) {
	worst := h.examples[0]
	message := fmt.Sprintf("%s over the limits; %s would bring the largest under them", wording.Counted(h.count, "key is", "keys are"), worst.buckets())
	if h.count == 1 {
		message = fmt.Sprintf("1 key is over the limits; %s would bring it under them", worst.buckets())
	}
	f := j.add(bigKey, row, &h.sample, message)
	for _, e := range h.examples {
		f.ExampleNotes = append(f.ExampleNotes, e.size()+": "+e.buckets())
	}
	f.Bytes = h.bytes
	if worst.weight < farOver {
		f.FirstSeverity = rule.Medium
	}
	if framework := j.frameworkOf(row); framework != "" && row.Owner.Role != pattern.RoleCache && row.Owner.Role != pattern.RoleSession {
		f.Fix = framework + " decides this key's layout, so do not split it: add workers, keep fewer finished jobs, or use several queues or objects."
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

// judgeTypes reports the keys whose type is not the usual one of their pattern.
func (j *judge) judgeTypes(row *pattern.Row, f *family) {
	if len(f.types) < 2 {
		return
	}
	sortTypes(f)
	var odd sample
	usual := &f.types[0]
	for i := range f.types[1:] {
		if t := &f.types[1+i]; t.databases&usual.databases != 0 && t.kind != keyspace.TypeUnknown && usual.kind != keyspace.TypeUnknown {
			odd.absorb(&t.sample)
		}
	}
	// A folded word may stand for different kinds of data, not just for ids:
	// then no type is the rule.
	if odd.count == 0 || hasPart(row.Pattern, pattern.Word, pattern.Any, pattern.Rest) && usual.count*10 < row.Keys*9 {
		return
	}
	message := fmt.Sprintf("%s not of the pattern's usual type, %s", wording.Counted(odd.count, "key is", "keys are"), usual.name())
	j.add(mixedTypes, row, &odd, message).Evidence = []string{describeTypes(f)}
}

func sortTypes(f *family) {
	slices.SortFunc(f.types, func(a, b typeTally) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.name(), b.name()))
	})
}

func (t *typeTally) name() string { return cmp.Or(t.module, t.kind.String()) }

func describeTypes(f *family) string {
	sortTypes(f)
	var counts []string
	for _, t := range f.types {
		counts = append(counts, t.name()+": "+humanize.Comma(t.count))
	}
	return strings.Join(counts, ", ")
}

// UnlistedBigkeys is the finding on bigkeys that were counted, but whose names were not kept.
func UnlistedBigkeys(count int64) rule.Result {
	r := &rules[bigKey]
	return rule.Result{Findings: []rule.Finding{{
		Rule: r.ID, Severity: r.Severity, Why: r.Why, Fix: r.Fix, Count: count, Examples: []string{},
		Message: wording.Counted(count, "more key is", "more keys are") + " over the limits",
	}}}
}
