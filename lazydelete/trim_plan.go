package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/topn"
	"redisops/lazydelete/internal/journal"
)

// End is an end of a list, or of a sorted set, whose left end has the lowest scores.
type End string

// The ends.
const (
	Left  End = "left"
	Right End = "right"
)

// Trimming says how keys are shortened.
type Trimming struct {
	// Keep is how many elements stay. It is nil if they go by age.
	Keep      *int64
	OlderThan time.Duration
	// End is the end that is removed. With Keep, a list or sorted set needs it.
	End End
	// DropUnread also takes the entries of a stream that a group has yet to read or acknowledge.
	DropUnread bool
}

// PlannedTrim describes where a plan cuts its keys.
type PlannedTrim struct {
	// Cuts are those that remove most, after any whose entries a group still needs.
	Cuts []PlannedCut `json:"cuts"`
	// HeldBack counts the entries, of all streams, that stay only because a group still needs them.
	HeldBack int64 `json:"held_back"`
	// Emptied counts the sorted sets that lose all members, and so cease to exist.
	Emptied int64 `json:"emptied"`
}

// PlannedCut is what is to go of one key.
type PlannedCut struct {
	Key  string `json:"key"`
	Type string `json:"type"`
	// Removes is the most that will go, of Length elements.
	Length  int64 `json:"length"`
	Removes int64 `json:"removes"`
	// End is set for a list or sorted set that is cut by count.
	End End `json:"end,omitempty"`
	// Before is set for a cut by age. Unit is set if the scores are times.
	Before *time.Time `json:"before,omitempty"`
	Unit   string     `json:"unit,omitempty"`
	// Group has yet to read or acknowledge HeldBack entries that would otherwise go, or Unread entries that do go.
	Group    string `json:"group,omitempty"`
	HeldBack int64  `json:"held_back,omitempty"`
	Unread   int64  `json:"unread,omitempty"`

	// bound is the target's Cut.
	bound string
}

func (t *Trimming) check() error {
	switch {
	case (t.Keep == nil) == (t.OlderThan == 0):
		return errors.New("say how much to keep: give either --keep N or --older-than DURATION")
	case t.End != "" && t.End != Left && t.End != Right:
		return fmt.Errorf("--end %q is not known: use left or right", t.End)
	case t.End != "" && t.Keep == nil:
		return errors.New("--end only works with --keep: --older-than always removes the oldest")
	}
	return nil
}

func (t *Trimming) record(h *journal.Header) {
	h.Trim = &journal.Cuts{Keep: *cmp.Or(t.Keep, new(int64)), Right: t.End == Right, DropUnread: t.DropUnread}
}

// takes reports whether keys of a type can be trimmed in this way.
func (t *Trimming) takes(kind keyspace.Type) bool {
	return kind == keyspace.TypeStream || kind == keyspace.TypeZSet || kind == keyspace.TypeList && t.Keep != nil
}

// cutter works out where each selected key is cut.
type cutter struct {
	*Trimming
	link *conn.Link
	// before is the cut by age, on the server's clock.
	before time.Time
}

// planCuts replaces the draft's targets by those that have something to cut. Each
// then has the length and memory of only that part.
func (s *selection) planCuts(ctx context.Context) (*PlannedTrim, error) {
	selected := s.draft.spool
	defer selected.Close()
	var err error
	if s.draft.spool, err = journal.NewSpool(); err != nil {
		s.draft.spool = selected
		return nil, err
	}
	targets, err := selected.Distinct()
	if err != nil {
		return nil, err
	}
	c := cutter{Trimming: s.request.Trim, link: s.plan.readingLink(s.draft.header.DB, s.draft.header.Run, s.plan.options.RetryFor)}
	defer c.link.Close()
	s.plan.options.StartPhase(targets.Count)
	planned := new(PlannedTrim)
	listed := topn.New(s.request.Top, func(a, b *PlannedCut) int {
		return cmp.Or(cmp.Compare(a.HeldBack+a.Unread, b.HeldBack+b.Unread), cmp.Compare(a.Removes, b.Removes))
	})
	var short examples
	for t, err := range targets.From(0) {
		if err == nil && t.Index == 0 {
			err = c.begin(ctx, t.Name)
		}
		if err != nil {
			return nil, err
		}
		cut, err := c.cut(ctx, &t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", keyspace.Spell([]byte(t.Name)), err)
		}
		s.plan.options.Progress.Done.Add(1)
		planned.HeldBack += cut.HeldBack
		if cut.Removes+cut.HeldBack == 0 {
			short.add([]byte(t.Name))
			continue
		}
		listed.Add(cut)
		if t.Type == keyspace.TypeZSet && cut.Removes == cut.Length {
			planned.Emptied++
		}
		if cut.Removes > 0 {
			s.draft.spool.Add(partOf(t, &cut))
		}
	}
	short.remark(&s.plan.Notes, "Left out", "with nothing to trim")
	planned.Cuts = append([]PlannedCut{}, listed.Sorted()...)
	return planned, nil
}

func partOf(t journal.Target, cut *PlannedCut) *journal.Target {
	t.Bytes = t.BytesOf(cut.Removes, cut.Length)
	t.Length, t.Cut, t.Estimated = cut.Removes, cut.bound, true
	return &t
}

// begin checks that the server runs scripts, and fixes the time of the cut.
func (c *cutter) begin(ctx context.Context, key string) error {
	g, err := newGuard(ctx, c.link, journal.Conditions{}, key)
	if err != nil {
		return err
	}
	if !g.scripts {
		return errors.New("trim needs a script, to test each key in the same step that shortens it: grant +eval")
	}
	c.before = time.UnixMilli(c.link.Last().Now()).Add(-c.OlderThan).UTC()
	return nil
}

func (c *cutter) cut(ctx context.Context, t *journal.Target) (PlannedCut, error) {
	cut := PlannedCut{Key: keyspace.Spell([]byte(t.Name)), Type: t.Type.String()}
	switch {
	case t.Type == keyspace.TypeStream:
		return cut, c.cutStream(ctx, t.Name, &cut)
	case c.Keep == nil:
		return cut, c.cutScoresByAge(ctx, t.Name, &cut)
	case c.End == "" && t.Type == keyspace.TypeList:
		return cut, errors.New("it is not known which end of a list is the old one: give --end left or --end right for the end to remove")
	case c.End == "":
		return cut, errors.New("it is not known which end of a sorted set is the old one: " +
			"give --end left to remove the lowest scores, or --end right for the highest")
	case *c.Keep == 0:
		return cut, errors.New("--keep 0 would remove the key: use `redisops delete` for that")
	}
	length := redis.NewCmd(ctx, t.Type.LengthCommand(), t.Name)
	cmds := []redis.Cmder{length}
	// The innermost member that goes is the first beyond those that stay.
	rank := map[End]int64{Left: -*c.Keep - 1, Right: *c.Keep}[c.End]
	innermost := redis.NewCmd(ctx, "EVAL", scoreAtScript, 1, t.Name, rank)
	if t.Type == keyspace.TypeZSet {
		cmds = append(cmds, innermost)
	}
	if err := c.link.RepeatAll(ctx, cmds...); err != nil {
		return cut, err
	}
	cut.Length, cut.End = conn.IntOf(length), c.End
	cut.bound, _ = innermost.Val().(string)
	score, _ := innermost.Float64()
	for _, unit := range timeUnits {
		if areTimes(score, score, unit.perSecond) {
			cut.Unit = unit.name
		}
	}
	if t.Type == keyspace.TypeList || cut.bound != "" {
		cut.Removes = max(0, cut.Length-*c.Keep)
	}
	return cut, nil
}

// scoreAtScript leaves the member, which may be long, on the server.
const scoreAtScript = `return redis.call('ZRANGE', KEYS[1], ARGV[1], ARGV[1], 'WITHSCORES')[2]`

// Numbers are taken for times if they all fall between these, in one unit.
var earliestTime, latestTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

var timeUnits = []struct {
	name      string
	perSecond float64
}{{"seconds", 1}, {"milliseconds", 1e3}, {"microseconds", 1e6}, {"nanoseconds", 1e9}}

func areTimes(lowest, highest, perSecond float64) bool {
	return lowest >= float64(earliestTime.Unix())*perSecond && highest < float64(latestTime.Unix())*perSecond
}

func (c *cutter) cutScoresByAge(ctx context.Context, name string, cut *PlannedCut) error {
	length := redis.NewCmd(ctx, "ZCARD", name)
	lowest, highest := redis.NewCmd(ctx, "EVAL", scoreAtScript, 1, name, 0), redis.NewCmd(ctx, "EVAL", scoreAtScript, 1, name, -1)
	if err := c.link.RepeatAll(ctx, length, lowest, highest); err != nil || lowest.Val() == nil || highest.Val() == nil {
		return err
	}
	low, _ := lowest.Float64()
	high, _ := highest.Float64()
	for _, unit := range timeUnits {
		if !areTimes(low, high, unit.perSecond) {
			continue
		}
		cut.Length, cut.Before, cut.Unit = conn.IntOf(length), &c.before, unit.name
		cut.bound = "(" + strconv.FormatFloat(math.Floor(float64(c.before.UnixMilli())/1000*unit.perSecond), 'f', -1, 64)
		older := redis.NewCmd(ctx, "ZCOUNT", name, "-inf", cut.bound)
		err := c.link.RepeatAll(ctx, older)
		cut.Removes = conn.IntOf(older)
		return err
	}
	return fmt.Errorf("its scores, from %v to %v, are not all Unix times in one unit, so its members have no age: use --keep",
		lowest.Val(), highest.Val())
}
