package bigkey

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"redisops/internal/keyspace"
)

// Times in seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// ranges divides a measure at fixed bounds. Labels go on past the last range,
// for the keys that have no such measure.
type ranges struct {
	bounds [6]int64
	labels []string
}

// The labels after those of the seven ranges.
const (
	rangeUnknown = 7 + iota
	rangeNone
	rangeExpired
	rangeCount
)

var (
	timeRanges = ranges{
		[6]int64{minute, 10 * minute, hour, day, 7 * day, 30 * day},
		[]string{"<1m", "1m-10m", "10m-1h", "1h-1d", "1d-7d", "7d-30d", ">30d", "unknown", "none", "expired"},
	}
	sizeRanges = ranges{
		[6]int64{128, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 10 << 20},
		[]string{"<128B", "128B-1KiB", "1KiB-10KiB", "10KiB-100KiB", "100KiB-1MiB", "1MiB-10MiB", ">10MiB", "unknown"},
	}
)

// of has no branch that depends on the value, which would be mispredicted for
// keys in hash order.
func (r *ranges) of(value int64) int {
	reaches := func(i int) uint64 { return uint64(r.bounds[i]-1-value) >> 63 }
	return int(reaches(0) + reaches(1) + reaches(2) + reaches(3) + reaches(4) + reaches(5))
}

func (r *ranges) rows(counts *[rangeCount]amount, scale float64) []Range {
	rows := []Range{}
	parts := scaler{scale: scale}
	for i, count := range counts {
		if count.keys > 0 {
			rows = append(rows, Range{Range: r.labels[i], Amount: parts.next(count)})
		}
	}
	return rows
}

// The timeline has minutes for the first hour, hours up to two days, days up to
// 90, and one period for the rest.
const (
	firstHourPeriod = 60
	firstDayPeriod  = firstHourPeriod + 47
	lastPeriod      = firstDayPeriod + 88
)

func periodOf(seconds int64) int64 {
	switch {
	case seconds < hour:
		return seconds / minute
	case seconds < 2*day:
		return firstHourPeriod + seconds/hour - 1
	}
	return min(firstDayPeriod+seconds/day-2, lastPeriod)
}

func periodStart(period int64) int64 {
	switch {
	case period < firstHourPeriod:
		return period * minute
	case period < firstDayPeriod:
		return (period - firstHourPeriod + 1) * hour
	}
	return (period - firstDayPeriod + 2) * day
}

// totals divides the keys in the ways that do not depend on their names.
type totals struct {
	types           [keyspace.TypeCount][keyspace.EncodingCount]amount
	modules         amounts[string]
	databases       amounts[int]
	ttl, idle, size [rangeCount]amount
	expiries        [lastPeriod + 1]amount

	// now is the time of shard in Unix milliseconds, or 0 if it has none.
	shard *keyspace.Shard
	now   int64
}

// amounts is a map that is quick for runs of one key.
type amounts[K cmp.Ordered] struct {
	byKey   map[K]*amount
	lastKey K
	last    *amount
}

func (a *amounts[K]) of(key K) *amount {
	if a.last != nil && key == a.lastKey {
		return a.last
	}
	return a.lookUp(key)
}

func (a *amounts[K]) lookUp(key K) *amount {
	if a.byKey == nil {
		a.byKey = map[K]*amount{}
	}
	if a.byKey[key] == nil {
		a.byKey[key] = new(amount)
	}
	a.lastKey, a.last = key, a.byKey[key]
	return a.last
}

func (a *amounts[K]) keys() []K { return slices.Sorted(maps.Keys(a.byKey)) }

// add counts a key, whose amount is one.
func (t *totals) add(k *keyspace.Key, one amount) {
	t.databases.of(k.DB).merge(one)
	switch kind := knownType(k); {
	case kind == keyspace.TypeModule:
		t.modules.of(k.TypeName()).merge(one)
	case k.Known.Has(keyspace.FieldEncoding):
		t.types[kind][k.Encoding].merge(one)
	default:
		t.types[kind][keyspace.EncodingUnknown].merge(one)
	}
	size, idle := rangeUnknown, rangeUnknown
	if k.Known.Has(keyspace.FieldBytes) {
		size = sizeRanges.of(k.Bytes)
	}
	if k.Known.Has(keyspace.FieldIdle) {
		idle = timeRanges.of(max(0, k.Idle))
	}
	t.size[size].merge(one)
	t.idle[idle].merge(one)
	t.ttl[t.addExpiry(k, one)].merge(one)
}

// addExpiry puts the key on the timeline, and returns its TTL range.
func (t *totals) addExpiry(k *keyspace.Key, one amount) int {
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
		return rangeUnknown
	case !k.Expires:
		return rangeNone
	case k.Shard != t.shard:
		t.shard, t.now = k.Shard, max(0, k.Shard.Now.UnixMilli())
	}
	switch {
	case t.now == 0:
		return rangeUnknown
	case k.ExpiresAt <= t.now:
		return rangeExpired
	}
	seconds := (k.ExpiresAt - t.now) / 1000
	t.expiries[periodOf(seconds)].merge(one)
	return timeRanges.of(seconds)
}

func (t *totals) fill(m *Breakdown, scale float64) {
	databases := scaler{scale: scale}
	m.Databases = []DatabaseRow{}
	for _, db := range t.databases.keys() {
		m.Databases = append(m.Databases, DatabaseRow{DB: db, Amount: databases.next(*t.databases.of(db))})
	}
	m.Total = databases.sum.scaled(scale)
	m.Types = t.typeRows(scale)
	m.TTLRanges, m.SizeRanges = timeRanges.rows(&t.ttl, scale), sizeRanges.rows(&t.size, scale)
	if t.idle[rangeUnknown].keys < databases.sum.keys {
		m.IdleRanges = timeRanges.rows(&t.idle, scale)
	}
	periods := scaler{scale: scale}
	m.Expiries = []ExpiryPeriod{}
	for i, expiring := range &t.expiries {
		if expiring.keys > 0 {
			period := ExpiryPeriod{From: periodStart(int64(i)), Amount: periods.next(expiring)}
			if i < lastPeriod {
				period.To = new(periodStart(int64(i + 1)))
			}
			m.Expiries = append(m.Expiries, period)
		}
	}
}

func (t *totals) typeRows(scale float64) []TypeRow {
	rows := []TypeRow{}
	parts := scaler{scale: scale}
	for kind := range keyspace.TypeCount {
		for encoding := range keyspace.EncodingCount {
			if count := t.types[kind][encoding]; count.keys > 0 {
				rows = append(rows, TypeRow{Type: kind.String(), Encoding: encoding.String(), Amount: parts.next(count)})
			}
		}
	}
	for _, module := range t.modules.keys() {
		// OBJECT ENCODING says raw for every module's key.
		rows = append(rows, TypeRow{Type: module, Encoding: keyspace.EncodingRaw.String(), Amount: parts.next(*t.modules.of(module))})
	}
	slices.SortStableFunc(rows, func(a, b TypeRow) int {
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), strings.Compare(a.Type, b.Type))
	})
	return rows
}

const hottestKeys = 20

// compareHeat ranks keys by their LFU counters, and then by size.
func compareHeat(a, b *keyspace.Key) int {
	if a.Frequency != b.Frequency {
		return cmp.Compare(a.Frequency, b.Frequency)
	}
	return keyspace.CompareSizes(a, b)
}
