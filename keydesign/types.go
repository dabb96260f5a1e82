package keydesign

import (
	"cmp"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func typeChecks() []check {
	return []check{{
		id: mixedTypes, Rule: rule.Rule{
			ID: "pattern-mixed-types", Group: groupDesign, Severity: rule.Medium,
			Title:   "One pattern, several types",
			Trigger: "Keys of one pattern in one database have different types.",
			Why:     "Code that expects one type gets WRONGTYPE errors on the other keys.",
			Fix:     "Convert, rename or delete the keys of the rarer type.",
		},
		lacks: lacksAnyOf(keyspace.FieldType),
		find: func(j *judge) {
			for i := range j.rows {
				j.judgeTypes(&j.rows[i])
			}
		},
	}, {
		id: wrongType, Rule: rule.Rule{
			ID: "policy-type", Group: groupPolicy, Severity: rule.High,
			Title:   "Not the declared type",
			Trigger: "A key does not have the `type` that its pattern declares.",
			Why:     "Code that expects that type gets WRONGTYPE errors.",
			Fix:     "Convert or delete the keys, or correct the policy.",
		},
		demanded: byContract(func(c Contract) bool { return c.Type != keyspace.TypeUnknown }),
		lacks: func(_ *Linter, k *keyspace.Key, contract *Contract) bool {
			return contract.Type != keyspace.TypeUnknown && !k.Known.Has(keyspace.FieldType)
		},
		report: func(j *judge, row *pattern.Row, h *hit) {
			f := j.add(h.check, row, &h.sample, h.keysHave("another type than the policy declares ("+j.contract(row.Declared).Type.String()+")"))
			f.Evidence = []string{describeTypes(j.families.Of(row))}
		},
	}}
}

// judgeTypes reports the keys whose type is not the usual one of their pattern.
func (j *judge) judgeTypes(row *pattern.Row) {
	f := j.families.Of(row)
	if len(f.types) < 2 || row.Pattern == nil || j.frameworkOf(row) != "" || j.contract(row.Declared).Type != keyspace.TypeUnknown {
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
	// A {word} may stand for different kinds of data, and not only for ids. So there
	// a type is the usual one only if 90% of the keys have it.
	if odd.count == 0 || row.Pattern.HasPart(pattern.Word, pattern.Any, pattern.Rest) && usual.count*10 < row.Keys*9 {
		return
	}
	message := odd.keysHave("another type than most keys of this pattern (" + usual.name() + ")")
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
		counts = append(counts, t.name()+": "+wording.Plural(t.count, "key"))
	}
	return strings.Join(counts, ", ")
}
