package keydesign

import (
	"maps"
	"math/bits"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// Survey describes a keyspace as it is, in the terms of a [Config]. Under that
// configuration the same keys break no policy rule.
type Survey struct {
	Separator   string
	MinSegments int
	// Businesses is empty if the first segments are too many to list.
	Businesses []string
	// Families are the largest ones that no framework owns.
	Families []Family
}

// Family is a pattern with the contract that all its keys keep.
type Family struct {
	Pattern string
	Keys    int64
	Contract
}

const (
	surveyedFamilies   = 50
	surveyedBusinesses = 100
)

// Survey describes the keys that the linter saw. Call it after [Linter.Result].
func (l *Linter) Survey() Survey {
	survey := Survey{Separator: l.commonSeparator()}
	survey.MinSegments = l.commonSegments(survey.Separator)
	businesses := map[string]bool{}
	listable := true
	rows := l.miner.Rows()
	for i := range rows {
		row := &rows[i]
		f := l.families.Of(row)
		if l.frameworkOf(row) != "" || len(f.types) == 0 {
			continue
		}
		if row.Pattern == nil {
			listable = false
			continue
		}
		if row.Keys > 1 && len(survey.Families) < surveyedFamilies && maskPattern(row.Text) == row.Text {
			survey.Families = append(survey.Families, Family{row.Text, row.Keys, l.keptContract(row, f)})
		}
		fixed, next := fixedSegments(row.Pattern, survey.Separator)
		if len(fixed) > 0 && fixed[0] != "" && keyspace.IsPlain([]byte(fixed[0])) && maskPattern(fixed[0]) == fixed[0] {
			businesses[strings.TrimSuffix(strings.TrimPrefix(fixed[0], "{"), "}")] = true
		} else if len(fixed) > 0 && fixed[0] != "" || len(fixed) == 0 && strings.Contains(row.Text, survey.Separator) && !isPlaceholder(next) {
			listable = false
		}
	}
	if listable && len(businesses) <= surveyedBusinesses {
		survey.Businesses = slices.Sorted(maps.Keys(businesses))
	}
	return survey
}

// isPlaceholder reports whether a segment is one id, which is no business.
func isPlaceholder(segment string) bool {
	p, err := pattern.Parse(segment)
	return err == nil && len(p.Parts) == 1 && p.Parts[0].Class.IsID()
}

// commonSeparator is the configured one, unless most names use one other.
func (l *Linter) commonSeparator() string {
	keys := map[string]int64{}
	var judged int64
	for _, row := range l.miner.Rows() {
		if l.frameworkOf(&row) == "" {
			judged += row.Keys
		}
		for _, h := range l.families.Of(&row).hits {
			if h.check == otherSeparator {
				keys[h.subject] += h.count
			}
		}
	}
	if other := commonest(keys); keys[other]*2 > judged {
		return other
	}
	return l.config.Separator
}

// commonSegments is the configured number, unless the team evidently makes do with
// two, or with one: a stray short family does not make a convention.
func (l *Linter) commonSegments(separator string) int {
	var all, single, twoPart struct{ keys, families int64 }
	for _, row := range l.miner.Rows() {
		if l.frameworkOf(&row) != "" || row.Pattern == nil || row.Pattern.HasPart(pattern.Rest) {
			continue
		}
		all.keys, all.families = all.keys+row.Keys, all.families+1
		// Two fixed words are a singleton, which fails no gate.
		isFamily := slices.ContainsFunc(row.Pattern.Parts, func(part pattern.Part) bool { return part.Class != pattern.Literal })
		switch segments := segmentsIn(row.Pattern, separator); {
		case segments == 1:
			single.keys += row.Keys
		case segments == 2 && isFamily:
			twoPart.keys, twoPart.families = twoPart.keys+row.Keys, twoPart.families+1
		}
	}
	switch {
	case single.keys*2 > all.keys:
		return 1
	case twoPart.keys*10 > all.keys || twoPart.families*4 > all.families:
		return min(2, l.config.MinSegments)
	}
	return l.config.MinSegments
}

func (l *Linter) keptContract(row *pattern.Row, f *family) Contract {
	contract := Contract{Owner: l.contract(row.Declared).Owner}
	if len(f.types) == 1 {
		contract.Type = f.types[0].kind
	}
	if f.expiring == row.Keys {
		contract.RequireTTL = new(true)
	}
	// A maximum leaves room to grow, but never lifts the bigkey limit that it replaces.
	const headroom, leastMaximum = 4, 1 << 10
	ceiling := l.config.Limits.CollectionBytes
	if slices.ContainsFunc(f.types, func(t typeTally) bool { return t.kind == keyspace.TypeString }) {
		ceiling = min(ceiling, l.config.Limits.StringBytes)
	}
	if maximum := max(leastMaximum, int64(1)<<bits.Len64(uint64(f.largest*headroom))); f.largest > 0 && maximum <= ceiling {
		contract.MaxBytes = maximum
	}
	return contract
}
