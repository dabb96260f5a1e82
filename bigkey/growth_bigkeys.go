package bigkey

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
)

const (
	// listedBigkeys bounds the bigkeys that a memory report names.
	listedBigkeys = 1000
	// maxFingerprints bounds those that a later diff can recognise.
	maxFingerprints = 250_000
)

// bigList notes the keys over the limits, so that a diff can tell which are new.
type bigList struct {
	limits keyspace.Limits
	// largest sees only bigkeys, so that none is hidden by larger keys within the limits.
	largest         *ranking
	fingerprints    []uint64
	count, unjudged int64
	tombstones      amount
	// wasBig holds the sorted fingerprints of the keys that need not be named.
	wasBig []uint64
}

// Since makes the result name only the bigkeys that an earlier reading lacks, so
// that [Compare] finds them however many larger ones there are.
func (m *Memory) Since(earlier *Breakdown) { m.big.wasBig = fingerprintsOf(&earlier.Big) }

func fingerprint(k *keyspace.Key) uint64 { return xxhash.Sum64(k.Name) + uint64(k.DB) }

func fingerprintsOf(list *BigList) (sorted []uint64) {
	for rest := list.Fingerprints; len(rest) >= 8; rest = rest[8:] {
		sorted = append(sorted, binary.BigEndian.Uint64(rest))
	}
	return sorted
}

func has(sorted []uint64, fingerprint uint64) bool {
	_, found := slices.BinarySearch(sorted, fingerprint)
	return found
}

func (b *bigList) add(k *keyspace.Key) {
	if keyspace.IsTombstone(k.Name) {
		b.tombstones.add(k)
	}
	if b.limits.Within(k) {
		return
	}
	if !b.limits.Over(k) {
		b.unjudged++
		return
	}
	hash := fingerprint(k)
	if b.count++; b.count <= maxFingerprints {
		b.fingerprints = append(b.fingerprints, hash)
	}
	if !has(b.wasBig, hash) {
		b.largest.offer(k)
	}
}

func (b *bigList) result(scale float64) BigList {
	list := BigList{
		Limits: b.limits, Count: extrapolate(b.count, scale), Keys: b.largest.rows(&b.limits),
		Unjudged: extrapolate(b.unjudged, scale), Tombstones: b.tombstones.scaled(scale),
	}
	if b.count <= maxFingerprints {
		slices.Sort(b.fingerprints)
		list.Fingerprints = make([]byte, 0, 8*len(b.fingerprints))
		for _, hash := range slices.Compact(b.fingerprints) {
			list.Fingerprints = binary.BigEndian.AppendUint64(list.Fingerprints, hash)
		}
	}
	return list
}

// findBecameBig counts only keys that provably were not big.
func findBecameBig(g *Growth, before, after *Reading) {
	old, now := &before.Big, &after.Big
	obstacle := ""
	switch {
	case old.Limits != now.Limits:
		obstacle = "the sides have different limits"
	case !SameSelection(before, after):
		obstacle = "the sides have different filters"
	case before.Redacted || after.Redacted:
		obstacle = "a side is redacted"
	case !before.Complete || before.Sampled || old.Unjudged > 0:
		obstacle = "not every key of the old side was measured"
	case old.Fingerprints == nil || now.Fingerprints == nil:
		obstacle = fmt.Sprintf("a side has more than %d bigkeys; raise the limits", maxFingerprints)
	}
	if obstacle != "" {
		g.Remarks = append(g.Remarks, "Which keys became big was not checked: "+obstacle+".")
		return
	}
	if now.Unjudged > 0 {
		g.Remarks = append(g.Remarks, "Some keys of the new side could not be measured against every limit, so more may have become big.")
	}
	wasBig := fingerprintsOf(old)
	isNew := slices.DeleteFunc(fingerprintsOf(now), func(hash uint64) bool { return has(wasBig, hash) })
	g.BecameBigCount, g.BecameBig = new(int64(len(isNew))), []keyspace.Row{}
	for _, k := range now.Keys {
		if has(isNew, fingerprint(&k.Key)) {
			g.BecameBig = append(g.BecameBig, k)
		}
	}
}
