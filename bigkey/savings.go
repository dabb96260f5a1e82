package bigkey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// The kinds of [Saving].
const (
	SavingListpack     = "listpack"
	SavingCompress     = "compress"
	SavingCold         = "cold"
	SavingSmallStrings = "small-strings"
)

// Saving is the memory that one change to the keys of one pattern is predicted to
// free. Two savings may be of the same keys, so they do not add up.
type Saving struct {
	Kind    string `json:"kind"`
	Pattern string `json:"pattern"`
	Bytes   int64  `json:"bytes"`
	// Keys counts those that the change applies to.
	Keys      int64  `json:"keys"`
	Estimated bool   `json:"estimated,omitempty"`
	Owner     string `json:"owner,omitempty"`
	// Change is a few words, and How whole sentences. Neither names a key.
	Change string `json:"change"`
	How    string `json:"how"`
	// Settings are the values to give the server, by name.
	Settings map[string]int64 `json:"settings,omitempty"`
}

// A smaller saving does not pay for a change.
const (
	leastSavedBytes = 256 << 10
	// leastSavedShare is of the memory of the keys that would change.
	leastSavedShare = 0.1
)

// coldAfter are the idle times, in seconds, from which a key is cold, and colder.
var coldAfter = [...]int64{7 * day, 30 * day}

// savingsTally sums what the keys of one pattern could save.
type savingsTally struct {
	cold [len(coldAfter)]amount
	// compactions has an entry for each change that some key would gain from.
	compactions []compactionTally
	small       smallTally
}

// compactionTally sums the keys that need the same change.
type compactionTally struct {
	kind keyspace.Type
	// needs has no Saved.
	needs              keyspace.Compaction
	keys, bytes, saved int64
}

func (t *savingsTally) addIdle(k *keyspace.Key, one amount) {
	for i, least := range coldAfter {
		if k.Idle >= least {
			t.cold[i].merge(one)
		}
	}
}

func (t *savingsTally) addCompaction(k *keyspace.Key) {
	needs := k.Compaction
	needs.Saved = 0
	if needs.Into == keyspace.EncodingListpackEx {
		needs.Into = keyspace.EncodingListpack // the same settings bound both
	}
	t.mergeCompaction(compactionTally{k.Type, needs, 1, k.Bytes, int64(k.Compaction.Saved)})
}

func (t *savingsTally) mergeCompaction(from compactionTally) {
	for i := range t.compactions {
		if c := &t.compactions[i]; c.needs == from.needs && c.kind == from.kind {
			c.absorb(from)
			return
		}
	}
	t.compactions = append(t.compactions, from)
}

func (c *compactionTally) absorb(from compactionTally) {
	c.keys += from.keys
	c.bytes += from.bytes
	c.saved += from.saved
}

func (c *compactionTally) pays() bool {
	return c.saved >= leastSavedBytes && float64(c.saved) >= leastSavedShare*float64(c.bytes)
}

func (t *savingsTally) merge(from *savingsTally) {
	for i := range t.cold {
		t.cold[i].merge(from.cold[i])
	}
	for _, c := range from.compactions {
		t.mergeCompaction(c)
	}
	t.small.absorb(&from.small)
}

// savings ranks what all patterns could save. The names in no pattern count too,
// but for small strings: no application code makes them all.
func (m *Memory) savings(summary *keyspace.Summary) []Saving {
	savings := []Saving{}
	rows := m.miner.Rows()
	for i := range rows {
		row, tally := &rows[i], m.patterns.Of(&rows[i])
		if tally.savings == nil {
			continue
		}
		t := tally.savings
		for _, s := range slices.Concat(t.listpackSavings(), t.compressSaving(), t.coldSaving(row.Owner, summary.Scale())) {
			s.Pattern, s.Owner, s.Estimated = row.Text, m.contract(row).Owner, s.Estimated || tally.estimated
			savings = append(savings, s)
		}
	}
	if !summary.Sampled() {
		savings = append(savings, m.smallStringSavings(summary.Shards)...)
	}
	slices.SortFunc(savings, func(a, b Saving) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Pattern, b.Pattern), strings.Compare(a.Change, b.Change))
	})
	return savings
}

func (t *savingsTally) compressSaving() []Saving {
	i := slices.IndexFunc(t.compactions, func(c compactionTally) bool { return c.kind == keyspace.TypeString })
	if i < 0 || !t.compactions[i].pays() {
		return nil
	}
	c := t.compactions[i]
	return []Saving{{
		Kind: SavingCompress, Bytes: c.saved, Keys: c.keys, Change: "compress the values",
		How: "Compress each value in the application. The figure is for LZF, which the dump uses; zstd or gzip often saves more. " +
			"It is not for bitmaps, or for values that APPEND, GETRANGE or a script works on.",
	}}
}

// coldSaving takes the longer idle time, which is the safer, if it frees nearly as much.
func (t *savingsTally) coldSaving(owner pattern.Owner, scale float64) []Saving {
	const nearlyAll = 0.8
	step := 0
	if float64(t.cold[1].bytes) >= nearlyAll*float64(t.cold[0].bytes) {
		step = 1
	}
	cold := t.cold[step].scaled(scale)
	if cold.Bytes == nil || *cold.Bytes < leastSavedBytes {
		return nil
	}
	idle := wording.Seconds(coldAfter[step])
	how := fmt.Sprintf("Nothing has read or written these keys for %s. If the application can do without them, give them a TTL "+
		"or delete them: select them with --pattern and --idle %[1]s.", idle)
	if owner.Managed() {
		how = fmt.Sprintf("Nothing has read or written these keys for %s. %s", idle, owner.Advice())
	}
	return []Saving{{
		Kind: SavingCold, Bytes: *cold.Bytes, Keys: cold.Keys, Estimated: cold.Estimated, Change: "remove keys idle for " + idle, How: how,
	}}
}

// unknownSavings says in one line which savings the sources could not show.
func (m *Memory) unknownSavings(summary *keyspace.Summary, b *Breakdown) string {
	isServer := func(shard *keyspace.Shard) bool { return shard.Kind == keyspace.KindServer }
	var sentences []string
	switch live := slices.ContainsFunc(summary.Shards, isServer); {
	case b.Total.Keys == 0:
		return ""
	case live && summary.Sampled():
		sentences = append(sentences, "Only a dump shows what compression, higher listpack limits, or hashes for small strings would save.")
	case live:
		sentences = append(sentences, "Only a dump shows what compression or higher listpack limits would save.")
	case m.longStringBytes >= leastSavedBytes && !m.sawCompressed:
		sentences = append(sentences, "No string in the dump is compressed: if its server has rdbcompression no, that saving is not known.")
	}
	switch {
	case b.IdleRanges != nil:
	case b.Hottest == nil && slices.ContainsFunc(summary.Shards, isServer) && !m.AlwaysIdle:
		sentences = append(sentences, "For cold keys, run `redisops memory --all`.")
	default:
		sentences = append(sentences, "Cold keys are not known, since the source has no idle times.")
	}
	return strings.Join(sentences, " ")
}
