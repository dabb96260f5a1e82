package inspect

import (
	"cmp"
	"math"
	"slices"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// A number passes for a Unix time from 2005 until ten years after now. The
// window is narrow so that counters, IDs and geohashes seldom do.
const (
	earliestTimestamp = 1104537600
	timestampHorizon  = 10 * 365 * 24 * time.Hour
)

func asTime(number, perSecond float64, now time.Time) (t time.Time, plausible bool) {
	if now.IsZero() {
		now = time.Now()
	}
	seconds := number / perSecond
	if seconds < earliestTimestamp || seconds > float64(now.Add(timestampHorizon).Unix()) {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC(), true
}

// scoreRange keeps the extremes of all scores, and of the finite ones.
type scoreRange struct{ all, finite extremes }

type extremes struct {
	low, high float64
	any       bool
}

func (e *extremes) add(x float64) {
	if !e.any {
		*e = extremes{x, x, true}
	}
	e.low, e.high = min(e.low, x), max(e.high, x)
}

func (s *scoreRange) add(score float64) {
	s.all.add(score)
	if !math.IsInf(score, 0) {
		s.finite.add(score)
	}
}

func (s *scoreRange) result(now time.Time) *ScoreRange {
	if !s.all.any {
		return nil
	}
	scores := &ScoreRange{Min: string(value.AppendScore(nil, s.all.low)), Max: string(value.AppendScore(nil, s.all.high))}
	for i, unit := range []string{"seconds", "milliseconds", "microseconds", "nanoseconds"} {
		earliest, lowFits := asTime(s.finite.low, math.Pow10(3*i), now)
		latest, highFits := asTime(s.finite.high, math.Pow10(3*i), now)
		if lowFits && highFits {
			scores.Unit, scores.Earliest, scores.Latest = unit, earliest, latest
		}
	}
	return scores
}

// indexedEntries bounds the IDs kept for placing a group within the stream.
const indexedEntries = 1 << 16

// streamTally follows a stream's entries and groups.
type streamTally struct {
	entries        int64
	oldest, newest value.ID
	// index has the ID of every entry whose place is a multiple of 1<<shift.
	index []value.ID
	shift int
	// counters is nil if reading stopped before them.
	counters *value.Stream
	groups   []groupTally
}

type groupTally struct {
	value.Group
	listedConsumers int64
	oldestPending   *value.ID
}

func (s *streamTally) addEntry(id value.ID) {
	if s.entries == 0 {
		s.oldest = id
	}
	if id.Compare(s.newest) > 0 {
		s.newest = id
	}
	if s.entries&(1<<s.shift-1) == 0 {
		if len(s.index) == indexedEntries {
			for i := range indexedEntries / 2 {
				s.index[i] = s.index[2*i]
			}
			s.index, s.shift = s.index[:indexedEntries/2], s.shift+1
		}
		s.index = append(s.index, id)
	}
	s.entries++
}

// Stream implements [value.Sink].
func (n *Inspector) Stream(s *value.Stream) error {
	n.stream.counters = new(*s)
	return nil
}

// Group implements [value.Sink].
func (n *Inspector) Group(g *value.Group) error {
	n.stream.groups = append(n.stream.groups, groupTally{Group: *g})
	n.stream.group().Name = slices.Clone(g.Name)
	return nil
}

func (s *streamTally) group() *groupTally { return &s.groups[len(s.groups)-1] }

// Consumer implements [value.Sink].
func (n *Inspector) Consumer(*value.Consumer) error {
	n.stream.group().listedConsumers++
	return nil
}

// Pending implements [value.Sink]. It does not need the entry's consumer.
func (n *Inspector) Pending(p *value.Pending) error {
	if g := n.stream.group(); g.oldestPending == nil || p.ID.Compare(*g.oldestPending) < 0 {
		g.oldestPending = new(p.ID)
	}
	return nil
}

// lag counts the entries that are in the stream and have not been delivered to g.
func (s *streamTally) lag(g *groupTally, length int64, sampled bool) (lag *int64, estimated bool) {
	switch {
	case g.LastDelivered.Compare(s.newest) >= 0:
		return new(int64(0)), false
	case g.LastDelivered.Compare(s.oldest) < 0:
		return &length, false
	case sampled || s.shift > 0:
		if g.Lag >= 0 {
			return &g.Lag, false
		}
		if g.EntriesRead >= 0 && s.counters.MaxDeletedID.Compare(g.LastDelivered) < 0 {
			return new(s.counters.EntriesAdded - g.EntriesRead), false
		}
	}
	if sampled {
		return nil, false
	}
	delivered, found := slices.BinarySearchFunc(s.index, g.LastDelivered, value.ID.Compare)
	if found {
		delivered++
	}
	return new(max(1, s.entries-int64(delivered)<<s.shift)), s.shift > 0
}

// streamPlace takes any ID of this century for a time: few streams choose their own.
func streamPlace(id value.ID) *StreamPlace {
	t, _ := asTime(float64(id.MS), 1000, time.Date(2090, time.January, 1, 0, 0, 0, 0, time.UTC))
	return &StreamPlace{ID: id.String(), Time: t}
}

func (s *streamTally) result(k *keyspace.Key, sampled bool, top int) *StreamHealth {
	health := &StreamHealth{Groups: []StreamGroup{}}
	if s.counters != nil {
		health.GroupCount = new(int64(len(s.groups)))
	}
	if s.entries > 0 {
		health.Oldest, health.Newest = streamPlace(s.oldest), streamPlace(s.newest)
	}
	if sampled && s.counters == nil {
		health.Newest = nil // reading stopped on the way there
	}
	for i := range s.groups {
		g := &s.groups[i]
		row := StreamGroup{Name: spellShort(g.Name), Consumers: max(g.Consumers, g.listedConsumers), Pending: g.Pending}
		row.Lag, row.LagEstimated = s.lag(g, max(k.Length, s.entries), sampled)
		if g.oldestPending != nil {
			row.OldestPending = streamPlace(*g.oldestPending)
		}
		health.Groups = append(health.Groups, row)
	}
	slices.SortStableFunc(health.Groups, func(a, b StreamGroup) int { return cmp.Compare(unfinished(b), unfinished(a)) })
	health.Groups = health.Groups[:min(len(health.Groups), max(top, 1))]
	return health
}

func unfinished(g StreamGroup) int64 {
	if g.Lag == nil {
		return g.Pending
	}
	return g.Pending + *g.Lag
}
