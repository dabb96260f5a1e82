package bigkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// maxExample bounds the name that each pattern keeps, in bytes.
const maxExample = 1024

func (m *Memory) patternRows(total keyspace.Amount, databases []DatabaseRow, scale float64) []PatternRow {
	mined := m.miner.Rows()
	rows := make([]PatternRow, 0, len(mined))
	parts := scaler{scale: scale}
	hasOther := slices.ContainsFunc(mined, func(row pattern.Row) bool { return row.Pattern == nil })
	var other patternTally
	for i := range mined {
		row, tally := &mined[i], m.patterns.Of(&mined[i])
		if row.Pattern == nil || hasOther && m.miner.Capped() && row.Declared < 0 && tally.isNoise(total, scale) {
			other.merge(tally)
		} else {
			described := tally.row(row, parts.next(tally.amount), total)
			described.Owner, described.Databases = m.contract(row).Owner, tally.databasesAmong(databases)
			rows = append(rows, described)
		}
	}
	if hasOther {
		rows = append(rows, other.row(&pattern.Row{Text: pattern.Other, Declared: -1}, parts.next(other.amount), total))
	}
	slices.SortFunc(rows, func(a, b PatternRow) int {
		switch {
		case a.Other:
			return 1
		case b.Other:
			return -1
		}
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), strings.Compare(a.Pattern, b.Pattern))
	})
	return rows
}

// patternTally sums the keys of one pattern.
type patternTally struct {
	amount
	types             [keyspace.TypeCount]int64
	noTTL, unknownTTL int64
	largest           int64
	length, uncounted int64
	// databases has bit n set for database n, modulo 64.
	databases uint64
	// example is the largest key with a name short enough to keep; the order of
	// reading has no part in the choice. Its rank is 0 while there is none.
	example     []byte
	exampleRank int64
	// timed counts the keys whose idle time is known, of which idle is the sum in seconds.
	timed, leastIdle int64
	idle             float64
	// savings is nil until some key could save memory.
	savings *savingsTally
}

func (t *patternTally) forSavings() *savingsTally {
	if t.savings == nil {
		t.savings = new(savingsTally)
	}
	return t.savings
}

func (t *patternTally) addIdle(keys, least int64, sum float64) {
	if keys > 0 && (t.timed == 0 || least < t.leastIdle) {
		t.leastIdle = least
	}
	t.timed += keys
	t.idle += sum
}

func (t *patternTally) add(k *keyspace.Key, one amount) {
	t.amount.merge(one)
	t.types[knownType(k)]++
	t.databases |= 1 << (uint(k.DB) % 64)
	if !k.Known.Has(keyspace.FieldExpiry) {
		t.unknownTTL++
	} else if !k.Expires {
		t.noTTL++
	}
	if k.Known.Has(keyspace.FieldLength) {
		t.length += k.Length
	} else {
		t.uncounted++
	}
	if k.Known.Has(keyspace.FieldIdle) {
		t.addIdle(1, k.Idle, float64(k.Idle))
		if k.Idle >= coldAfter[0] {
			t.forSavings().addIdle(k, one)
		}
	}
	t.largest = max(t.largest, one.bytes)
	if rank := exampleRank(k.Name, one.bytes); rank >= t.exampleRank && len(k.Name) <= maxExample {
		t.offerExample(k.Name, rank)
	}
}

// exampleRank orders keys by size. Many of a pattern's keys have the same, so the
// end of the name decides most ties without a comparison.
func exampleRank(name []byte, size int64) int64 {
	rank := size<<16 + 1
	if len(name) >= 2 {
		rank += int64(^binary.BigEndian.Uint16(name[len(name)-2:]))
	}
	return rank
}

func (t *patternTally) offerExample(name []byte, rank int64) {
	if rank > t.exampleRank || rank == t.exampleRank && bytes.Compare(name, t.example) < 0 {
		t.example, t.exampleRank = append(t.example[:0], name...), rank
	}
}

func (t *patternTally) merge(from *patternTally) {
	t.amount.merge(from.amount)
	for i, keys := range from.types {
		t.types[i] += keys
	}
	t.databases |= from.databases
	t.length += from.length
	t.uncounted += from.uncounted
	t.noTTL += from.noTTL
	t.unknownTTL += from.unknownTTL
	t.largest = max(t.largest, from.largest)
	t.offerExample(from.example, from.exampleRank)
	t.addIdle(from.timed, from.leastIdle, from.idle)
	if from.savings != nil {
		t.forSavings().merge(from.savings)
	}
}

// databasesAmong returns nil if there is no choice.
func (t *patternTally) databasesAmong(all []DatabaseRow) (held []int) {
	for _, row := range all {
		if len(all) > 1 && t.databases&(1<<(uint(row.DB)%64)) != 0 {
			held = append(held, row.DB)
		}
	}
	return held
}

// isNoise reports whether, among names that share no pattern, the row is only one
// of those that the miner happened to be holding at the end.
func (t *patternTally) isNoise(total keyspace.Amount, scale float64) bool {
	const fewKeys, smallKey, smallShare = 10, 10 << 10, 1e-4
	return t.keys < fewKeys && t.largest < smallKey && total.Keys > pattern.MaxRows && float64(t.keys)*scale < smallShare*float64(total.Keys)
}

// row describes the tally. Scaled is its amount in the whole deployment.
func (t *patternTally) row(mined *pattern.Row, scaled, total keyspace.Amount) PatternRow {
	row := PatternRow{
		Pattern: mined.Text, Amount: scaled, Share: scaled.ShareOf(total), Types: map[string]int64{},
		Framework: mined.Owner.Framework, Role: string(mined.Owner.Role), Declared: mined.Declared >= 0, Other: mined.Pattern == nil,
	}
	scale := float64(scaled.Keys) / float64(t.keys)
	types := scaler{scale: scale}
	for i, keys := range t.types {
		if keys > 0 {
			row.Types[keyspace.Type(i).String()] = types.next(amount{keys: keys}).Keys
		}
	}
	if t.unsized == 0 {
		row.MeanBytes, row.MaxBytes = new(int64(math.Round(float64(t.bytes)/float64(t.keys)))), &t.largest
	}
	if t.uncounted == 0 {
		row.Length = new(extrapolate(t.length, scale))
	}
	if t.unknownTTL == 0 {
		row.NoTTLKeys, row.NoTTLShare = new(extrapolate(t.noTTL, scale)), new(float64(t.noTTL)/float64(t.keys))
	}
	if t.timed == t.keys {
		row.MeanIdle, row.LeastIdle = new(int64(t.idle/float64(t.keys))), &t.leastIdle
	}
	if t.exampleRank > 0 {
		row.Example = keyspace.Spell(t.example)
	}
	return row
}

// ownerRows sums the patterns by owner. It is nil if none has one.
func ownerRows(patterns []PatternRow) (rows []OwnerRow) {
	if !slices.ContainsFunc(patterns, func(p PatternRow) bool { return p.Owner != "" }) {
		return nil
	}
	places := map[string]int{}
	for _, p := range patterns {
		if _, found := places[p.Owner]; !found {
			places[p.Owner] = len(rows)
			rows = append(rows, OwnerRow{Owner: p.Owner, Amount: keyspace.NoKeys()})
		}
		row := &rows[places[p.Owner]]
		row.Amount = row.Plus(p.Amount)
	}
	slices.SortStableFunc(rows, func(a, b OwnerRow) int { return cmp.Compare(b.Weight(), a.Weight()) })
	return rows
}

// PatternNotes are the remarks on the patterns. They name no pattern.
func (m *Breakdown) PatternNotes() (notes []string) {
	unused := int64(len(m.Declared))
	for _, row := range m.Patterns {
		if row.Declared {
			unused--
		}
	}
	if unused > 0 {
		notes = append(notes, "No key is in "+wording.Plural(unused, "declared pattern")+
			". Braces around anything but a placeholder, such as {int} or {any}, are a hash tag.")
	}
	if m.Capped {
		notes = append(notes, "The names are too varied to keep every pattern apart. Each row is exact, but a small family may be in "+
			"{other}; --match narrows the reading, and --declare adds a row.")
	}
	return notes
}
