package bigkey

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
	"redisops/internal/serverinfo"
)

const (
	bucketFields = 100
	// leastSavedAsHashes is the share that pays for rewriting every command on the keys.
	leastSavedAsHashes = 0.25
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

func (m *Memory) newPricer(shards []*keyspace.Shard) *pricer {
	shard := slices.MaxFunc(shards, func(a, b *keyspace.Shard) int { return cmp.Compare(a.Keys, b.Keys) })
	agreed := serverinfo.Product{Version: [3]int{7, 2}} // where the two products agree
	settings := m.Settings
	settings.Cluster, settings.Quantum, settings.KeepTables = shard.Cluster, shard.Model.Quantum, false
	if m.evictsByUse {
		settings.Policy = cmp.Or(settings.Policy, memmodel.SomePolicyByUse)
	}
	model := memmodel.New(cmp.Or(shard.Model.Release, shard.Server, agreed), settings)
	table, _ := model.KeyspaceTables(shard.Scanned, 0)
	return &pricer{model: model, tableBytes: float64(table) / float64(max(1, shard.Scanned))}
}

// smallFamily is a family whose keys are nearly all small strings that never expire.
type smallFamily struct {
	row *pattern.Row
	*smallTally
}

// hashLayout is one way to store some columns as hashes.
type hashLayout struct {
	columns []smallFamily
	// as completes "store as ...".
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
	into.builtBytes += p.model.Key(nameBytes, false) + p.hash.End().Allocated()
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
	if len(c.buckets) > 0 && c.buckets.keys() >= int64(len(c.buckets))*bucketFields/4 && !c.row.Pattern.HasPart(pattern.Word, pattern.ShortHex) {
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

// smallStringSavings advises one hash per entity where sibling columns allow it,
// and otherwise buckets.
func (m *Memory) smallStringSavings(shards []*keyspace.Shard) (savings []Saving) {
	p := m.newPricer(shards)
	siblings := map[string][]smallFamily{}
	rows := m.miner.Rows()
	for i := range rows {
		if family, isSmall := m.smallFamilyOf(&rows[i], p.model); isSmall {
			entity, _ := m.entityOf(family.row)
			siblings[entity] = append(siblings[entity], family)
		}
	}
	add := func(plan *hashLayout, patternText string) bool {
		s, pays := p.saving(plan)
		if pays {
			s.Pattern, s.Owner = patternText, m.contract(plan.columns[0].row).Owner
			savings = append(savings, s)
		}
		return pays
	}
	for entity, columns := range siblings {
		var fields []string
		var keys int64
		for _, c := range columns {
			_, field := m.entityOf(c.row)
			fields, keys = append(fields, field), keys+c.keys
		}
		if keys*mostSavedPerKey < leastSavedBytes ||
			len(columns) > 1 && entity != "" && add(p.perEntity(columns, fields, m.Separator), entity+m.Separator+"{word}") {
			continue
		}
		for _, c := range columns {
			if c.keys*mostSavedPerKey >= leastSavedBytes {
				add(p.inBuckets(c), c.row.Text)
			}
		}
	}
	return savings
}

// smallFamilyOf leaves out the keys whose form is settled by a framework or the
// policy, and those that should get a TTL instead.
func (m *Memory) smallFamilyOf(row *pattern.Row, model *memmodel.Model) (smallFamily, bool) {
	tally, role := m.patterns.Of(row).savings, row.Owner.Role
	if tally == nil || tally.small.keys*10 < row.Keys*9 || row.Pattern == nil || row.Pattern.Java || m.contract(row).Settled ||
		row.Owner.Framework != "" || role == pattern.RoleLock || role == pattern.RoleCache || role == pattern.RoleSession {
		return smallFamily{}, false
	}
	small := &tally.small
	small.guessLengths(model)
	return smallFamily{row, small}, small.measured > 0 && small.tooLong*10 <= small.measured
}

// entityOf cuts a pattern such as user:{int}:email before its fixed last segment.
// Both results are empty for any other pattern.
func (m *Memory) entityOf(row *pattern.Row) (entity, field string) {
	parts := row.Pattern.Parts
	cut := strings.LastIndex(row.Text, m.Separator)
	if len(parts) < 2 || cut < 0 || row.Text[0] == '"' || !strings.HasSuffix(parts[len(parts)-1].Text, row.Text[cut:]) {
		return "", ""
	}
	return row.Text[:cut], row.Text[cut+len(m.Separator):]
}

// saving prices a plan, and says whether it is worth following.
func (p *pricer) saving(plan *hashLayout) (s Saving, pays bool) {
	if plan == nil || plan.builtFields == 0 {
		return s, false
	}
	s = Saving{Kind: SavingSmallStrings, Change: "store as " + plan.as, How: plan.how}
	var now int64
	var someLeft bool
	for _, c := range plan.columns {
		fitting := float64(c.measured) / float64(c.measured+c.tooLong)
		s.Keys += c.measured
		now += int64(float64(c.bytes) * fitting)
		for _, values := range c.values {
			value := p.element(int64(values.length), values.integer)
			now += values.count * p.model.String(c.nameBytes/c.keys, value, false).Uncounted
		}
		s.Estimated = s.Estimated || c.integers+c.texts > 0
		someLeft = someLeft || c.tooLong+c.texts > 0 || c.keys < c.row.Keys
	}
	scale := float64(s.Keys) / float64(plan.builtFields)
	now += int64((float64(s.Keys) - float64(plan.built)*scale) * p.tableBytes)
	s.Bytes = now - int64(float64(plan.builtBytes)*scale)

	if someLeft {
		s.How += " Leave any values that are longer than 64 bytes, or expire, as strings."
	}
	s.How += " A field has no TTL of its own before Redis 7.4 and Valkey 9, and a hash is evicted whole."
	return s, s.Bytes >= leastSavedBytes && float64(s.Bytes) >= leastSavedAsHashes*float64(now)
}
