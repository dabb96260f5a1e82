package keydesign

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

func savingChecks() []check {
	return []check{{
		id: smallStrings, Rule: rule.Rule{
			ID: "small-strings", Group: groupDesign, Severity: rule.Low,
			Title: "Many small strings",
			Trigger: "Strings of at most 64 bytes without a TTL would take at least a quarter and 256 KiB less as one hash per entity, " +
				"or as bucket hashes. Medium if that is 100 MiB and a tenth of all data. A pattern with a declared type is left " +
				"out.",
			Why: "Each key costs some 50 bytes beside its name and value. A field of a small hash costs about 4.",
			Fix: "Store the values as hash fields, and keep each hash within `hash-max-listpack-entries` and " +
				"`hash-max-listpack-value`. A field has no TTL of its own before Redis 7.4 and Valkey 9, and a hash is evicted " +
				"whole.",
		},
		lacks: func(_ *Linter, k *keyspace.Key, _ *Contract) bool {
			return k.Type <= keyspace.TypeString && !k.Known.Has(fieldsOfEveryKey)
		},
		find: (*judge).findSavings,
	}}
}

const (
	bucketFields = 100
	// A smaller saving does not pay for changing the code.
	leastSavedBytes = 256 << 10
	leastSavedShare = 0.25
	largeSavedBytes = 100 << 20
	largeSavedShare = 0.1
	// mostSavedPerKey, in bytes, spares families of few keys the pricing.
	mostSavedPerKey = 256
)

// pricer works out what small strings would cost as hashes, by building a
// sample of those hashes in the memory model.
type pricer struct {
	model *memmodel.Model
	// tableBytes is one key's share of the table that indexes the keyspace.
	tableBytes float64
	hash       memmodel.Hash
	random     *rand.Rand
}

func newPricer(shards []*keyspace.Shard) *pricer {
	shard := slices.MaxFunc(shards, func(a, b *keyspace.Shard) int { return cmp.Compare(a.Keys, b.Keys) })
	agreed := serverinfo.Product{Version: [3]int{7, 2}} // where the two products agree
	settings := memmodel.Settings{Cluster: shard.Cluster, Quantum: shard.Model.Quantum}
	model := memmodel.New(cmp.Or(shard.Model.Release, shard.Server, agreed), settings)
	table, _ := model.KeyspaceTables(shard.Scanned, 0)
	return &pricer{model: model, tableBytes: float64(table) / float64(max(1, shard.Scanned))}
}

// smallFamily is a family whose keys are nearly all small strings that never expire.
type smallFamily struct {
	row *pattern.Row
	*smallTally
	members sample
}

// hashLayout is one way to store some columns as hashes.
type hashLayout struct {
	columns []smallFamily
	// as completes "would take less as ...".
	as, how string
	// built and builtBytes describe the sample: its fields, its hashes and their cost.
	builtFields, built, builtBytes int64
}

// build prices one hash. Field returns the column and the name of each field.
func (p *pricer) build(into *hashLayout, nameBytes int64, fields int, field func(i int) (*smallFamily, memmodel.Element)) {
	p.hash.Begin(p.model, memmodel.FromElements, int64(fields))
	for i := range fields {
		from, name := field(i)
		p.hash.Add(name, p.drawValue(from), 0)
	}
	into.built++
	into.builtFields += int64(fields)
	into.builtBytes += p.model.Key(nameBytes, false) + p.hash.End().Bytes
}

// drawValue makes up a value with the odds of the column's own.
func (p *pricer) drawValue(from *smallFamily) memmodel.Element {
	place := p.random.Int64N(from.measured)
	values := from.values
	for place >= values[0].count {
		place, values = place-values[0].count, values[1:]
	}
	return p.element(int64(values[0].length), values[0].integer)
}

func (p *pricer) element(length int64, integer bool) memmodel.Element {
	if !integer {
		return memmodel.Element{Length: length}
	}
	lowest := int64(math.Pow10(int(min(length, 18) - 1)))
	return memmodel.IntegerElement(lowest + p.random.Int64N(max(1, 9*lowest)))
}

func (p *pricer) start(columns []smallFamily, as, how string) *hashLayout {
	// The same keys give the same figures, in whatever order they came.
	p.random = rand.New(rand.NewPCG(1, 1))
	for _, c := range columns {
		slices.SortFunc(c.values, func(a, b valueCount) int {
			return cmp.Or(cmp.Compare(a.length, b.length), cmp.Compare(a.count, b.count))
		})
	}
	return &hashLayout{columns: columns, as: as, how: how}
}

// perEntity makes one hash of the keys that differ only in their last segment.
func (p *pricer) perEntity(columns []smallFamily, fields []string, separator string) *hashLayout {
	result := p.start(columns, "one hash per entity", "Make the last segment a field, in a hash named by the rest.")
	var entities groupSample
	for _, c := range columns {
		entities.absorb(c.entities)
	}
	nameBytes := columns[0].nameBytes/columns[0].keys - int64(len(separator)+len(fields[0]))
	for _, entity := range entities {
		var present []int
		for i, c := range columns {
			if _, found := c.entities.find(entity.hash); found {
				present = append(present, i)
			}
		}
		p.build(result, nameBytes, len(present), func(i int) (*smallFamily, memmodel.Element) {
			return &columns[present[i]], memmodel.Element{Length: int64(len(fields[present[i]]))}
		})
	}
	return result
}

// inBuckets divides ids that lie close together, and hashes all others.
func (p *pricer) inBuckets(c smallFamily) *hashLayout {
	meanName := c.nameBytes / c.keys
	if len(c.buckets) > 0 && c.buckets.keys() >= int64(len(c.buckets))*bucketFields/4 && !hasPart(c.row.Pattern, pattern.Word, pattern.ShortHex) {
		result := p.start([]smallFamily{c}, "bucket hashes", "Put id / 100 in the hash's name, and use id % 100 as the field.")
		for _, bucket := range c.buckets {
			p.build(result, meanName-2, min(int(bucket.keys), bucketFields), func(i int) (*smallFamily, memmodel.Element) {
				return &c, memmodel.IntegerElement(int64(i))
			})
		}
		return result
	}

	fixed, variable := fixedEnds(c.row.Pattern)
	if len(variable) == 0 || int64(c.longestName)-fixed > longestPackedValue {
		return nil
	}
	integer := len(variable) == 1 && variable[0].Class <= pattern.CompactDate && variable[0].Class >= pattern.Int
	count := (c.keys + bucketFields - 1) / bucketFields
	result := p.start([]smallFamily{c}, "bucket hashes", fmt.Sprintf("Put crc32(id) %% %d in the hash's name, and use the id as the field.", count))
	for range sampledGroups {
		// Hashing fills buckets unevenly, which decides their size classes.
		fields := max(1, int(bucketFields+math.Sqrt(bucketFields)*p.random.NormFloat64()))
		p.build(result, fixed+int64(len(fmt.Sprint(count))), fields, func(int) (*smallFamily, memmodel.Element) {
			return &c, p.element((c.nameBytes+p.random.Int64N(c.keys))/c.keys-fixed, integer)
		})
	}
	return result
}

// fixedEnds returns the bytes of literal text at both ends of a pattern, and the
// parts between those.
func fixedEnds(p *pattern.Pattern) (bytes int64, between []pattern.Part) {
	between = p.Parts
	if len(between) > 0 && between[0].Class == pattern.Literal {
		bytes, between = int64(len(between[0].Text)), between[1:]
	}
	if last := len(between) - 1; last >= 0 && between[last].Class == pattern.Literal {
		bytes, between = bytes+int64(len(between[last].Text)), between[:last]
	}
	return bytes, between
}

func hasPart(p *pattern.Pattern, classes ...pattern.Class) bool {
	return slices.ContainsFunc(p.Parts, func(part pattern.Part) bool { return slices.Contains(classes, part.Class) })
}

// findSavings advises one hash per entity where sibling columns allow it, and
// otherwise buckets.
func (j *judge) findSavings() {
	if j.summary.Sampled() {
		j.skipped[smallStrings] = "a sample does not show which keys would share a hash"
		return
	}
	siblings := map[string][]smallFamily{}
	var entities []string
	var keys int64
	for i := range j.rows {
		row := &j.rows[i]
		f := j.families.Of(row)
		if f.small == nil || row.Pattern == nil || row.Pattern.Java || f.small.keys*10 < row.Keys*9 || j.contract(row.Declared).Type != keyspace.TypeUnknown {
			continue
		}
		if f.small.measured+f.small.tooLong == 0 && f.small.keys*mostSavedPerKey >= leastSavedBytes {
			j.skipped[smallStrings] = "the server was not asked for, or did not give, the lengths of small strings: lint a dump or a replica"
		}
		if f.small.measured == 0 || f.small.tooLong*10 > f.small.measured {
			continue
		}
		entity, _ := j.entityOf(row)
		if siblings[entity] == nil {
			entities = append(entities, entity)
		}
		siblings[entity] = append(siblings[entity], smallFamily{row, f.small, f.members()})
		keys += f.small.keys
	}
	if keys*mostSavedPerKey < leastSavedBytes {
		return
	}
	p := newPricer(j.summary.Shards)
	for _, entity := range entities {
		columns := siblings[entity]
		if len(columns) > 1 && entity != "" {
			fields := make([]string, len(columns))
			for i, c := range columns {
				_, fields[i] = j.entityOf(c.row)
			}
			if j.reportSaving(p, p.perEntity(columns, fields, j.config.Separator), entity+j.config.Separator+"{word}") {
				continue
			}
		}
		for _, c := range columns {
			if c.keys*mostSavedPerKey >= leastSavedBytes {
				j.reportSaving(p, p.inBuckets(c), c.row.Text)
			}
		}
	}
}

// entityOf cuts a pattern such as user:{int}:email before its fixed last segment.
// Both results are empty for any other pattern.
func (j *judge) entityOf(row *pattern.Row) (entity, field string) {
	parts := row.Pattern.Parts
	cut := strings.LastIndex(row.Text, j.config.Separator)
	if len(parts) < 2 || cut < 0 || row.Text[0] == '"' || !strings.HasSuffix(parts[len(parts)-1].Text, row.Text[cut:]) {
		return "", ""
	}
	return row.Text[:cut], row.Text[cut+len(j.config.Separator):]
}

// reportSaving adds a finding if the plan is worth following, and says whether it is.
func (j *judge) reportSaving(p *pricer, plan *hashLayout, patternText string) bool {
	if plan == nil || plan.builtFields == 0 {
		return false
	}
	var members sample
	var keys, now int64
	for _, c := range plan.columns {
		members.absorb(&c.members)
		fitting := float64(c.measured) / float64(c.measured+c.tooLong)
		keys, now = keys+int64(math.Round(float64(c.keys)*fitting)), now+int64(float64(c.bytes)*fitting)
		for _, values := range c.values {
			if values.integer {
				now -= values.count * p.model.SharedIntegerBytes(int64(values.length)) * c.keys / (c.measured + c.tooLong)
			}
		}
	}
	scale := float64(keys) / float64(plan.builtFields)
	hashes, then := int64(math.Round(float64(plan.built)*scale)), int64(float64(plan.builtBytes)*scale)
	inTable := int64(float64(keys-hashes) * p.tableBytes)
	saved := now - then + inTable
	if saved < leastSavedBytes || float64(saved) < leastSavedShare*float64(now+inTable) {
		return false
	}

	members.count = keys
	f := j.add(smallStrings, plan.columns[0].row, &members,
		fmt.Sprintf("%s would take about %s less as %s", wording.Counted(keys, "small string", "small strings"), keyspace.FormatSize(saved), plan.as))
	f.Pattern, f.SavingBytes = maskPattern(patternText), saved
	f.Fix = plan.how + " " + f.Fix
	if slices.ContainsFunc(plan.columns, func(c smallFamily) bool { return c.tooLong > 0 || c.keys < c.row.Keys }) {
		f.Fix = "Leave the few values that are longer than 64 bytes, or expire, as strings. " + f.Fix
	}
	f.Evidence = []string{
		fmt.Sprintf("%s as strings, about %s in %s; the keyspace table shrinks by %s", keyspace.FormatSize(now), keyspace.FormatSize(then), wording.Counted(hashes, "hash", "hashes"), keyspace.FormatSize(inTable)),
		"size model: " + p.model.Name().String(),
	}
	if saved >= largeSavedBytes && float64(saved) >= largeSavedShare*float64(j.bytes) {
		f.Severity = rule.Medium
	}
	return true
}
