package live

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/topn"
)

// flushEvery bounds how long a found key waits for the observers.
const flushEvery = 100 * time.Millisecond

// scanner lists one node's keys page by page and feeds them through a measurer to
// the sink. Each round trip carries the next SCAN and questions on earlier pages.
type scanner struct {
	*conn.Session
	sink     *keyspace.Sink
	measurer *measurer
	// largest holds back the biggest keys seen so far. Only those still in it at the
	// end need details, which spares the many that were biggest for a while from
	// being asked about.
	largest   *topn.List[*pendingKey]
	candidate *pendingKey
	state     *serverState
	// owned marks the slots of a cluster shard; nil elsewhere.
	owned        *[keyspace.SlotCount]bool
	serverFilter serverFilter

	// keysPerBatch is how many new keys keep one batch of the measurer full.
	keysPerBatch int
	batches      [][]redis.Cmder
	remembered   map[uint64]struct{}
	flushed      time.Time
	scanCounts
}

func newScanner(s *conn.Session, sink *keyspace.Sink, state *serverState) *scanner {
	c := &scanner{Session: s, sink: sink, state: state, remembered: map[uint64]struct{}{}}
	c.measurer = newMeasurer(chooserFor(s.Conn, sink, state), c.finish)
	c.largest = newLargest(&c.measurer.needs)
	return c
}

func (c *scanner) ownSlots(shard *conn.Node) {
	c.owned = new([keyspace.SlotCount]bool)
	for _, r := range shard.Slots {
		for slot := r.First; slot <= r.Last; slot++ {
			c.owned[slot] = true
		}
	}
}

// read scans the given share of each database.
func (c *scanner) read(ctx context.Context, v *databaseList, share float64) error {
	// The round under way when ctx ends is finished, so the connection stays usable.
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	grace := windDown + 8*c.Conn.RoundTrip()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	limits := slices.Repeat([]int64{math.MaxInt64}, len(v.databases))
	if share < 1 {
		limits = quotas(v.databases, share)
	} else {
		c.serverFilter = serverFilterOf(c.sink.Filter, c.Conn.Server) // a sample does without, since it must count the keys
	}
	for i, db := range v.databases {
		c.sink.Progress.Total.Add(max(0, min(db.Keys, limits[i])))
	}
	for i, db := range v.databases {
		err := c.Retry(work, func(connection *conn.Conn) error { return connection.Select(work, db.Index) })
		if conn.Refused(err) {
			c.skipped = true
			c.sink.Shard.Gapf("Database %d was not read: grant +select, or name another with --db.", db.Index)
			continue
		}
		if err == nil {
			err = c.readDatabase(ctx, work, db.Keys, limits[i])
		}
		if err != nil {
			c.releaseUndescribed()
			return cmp.Or(ctx.Err(), err)
		}
		if c.stopped {
			return ctx.Err()
		}
	}
	return nil
}

// readDatabase lists up to limit of the expected keys, or until ctx ends, and
// measures them under work.
func (c *scanner) readDatabase(ctx, work context.Context, expected, limit int64) error {
	c.startSmall()
	list := newListing(c.Conn, c.serverFilter.options, expected)
	var visited int64
	for listing := limit > 0; listing || len(c.measurer.queue) > 0; {
		if listing && ctx.Err() != nil {
			listing, c.stopped = false, true
			continue
		}
		var page *redis.SliceCmd
		count := int(min(int64(c.pageSize(list)), limit-visited))
		if listing && count > 0 {
			page = list.command(work, count)
		}
		took, err := c.round(work, page)
		if err != nil {
			return err
		}
		if page == nil {
			continue
		}
		names, err := list.advance(page, count, took)
		if err != nil {
			return err
		}

		names = names[:min(int64(len(names)), limit-visited)]
		passed := int64(len(names))
		if list.options != nil {
			// The server does not say how many keys it dropped, but looks at about count.
			passed = max(min(int64(count), expected-visited), 0)
			if list.ended {
				passed = max(expected-visited, 0)
			}
		}
		visited += passed
		c.visited += passed
		c.sink.Progress.Done.Add(passed)
		listing = !list.ended && visited < limit
		c.admit(names)
	}
	if err := c.releaseLargest(work); err != nil || !list.ended || visited >= limit {
		return err
	}
	return c.compareWithKeyCount(ctx, list, visited, expected)
}

// startSmall forgets the previous database, whose keys may have been far lighter.
func (c *scanner) startSmall() {
	c.keysPerBatch = firstPage
	c.measurer.size = newMeasureSize()
	clear(c.remembered)
}

// pageSize asks for as many keys as the round after this one can measure.
func (c *scanner) pageSize(list *listing) int {
	most := list.count(replyBudget(c.Room()))
	capacity := c.keysPerBatch * c.Pacer.BatchesInFlight(c.Conn)
	if len(c.measurer.queue) <= capacity/4 {
		return most // few listed keys need measuring
	}
	backlog := max(0, len(c.measurer.queue)-capacity)
	return max(0, min(most, capacity*7/8-backlog))
}

// round sends a page's SCAN, unless page is nil, with the measurer's next
// batches. It returns how long the SCAN took.
func (c *scanner) round(ctx context.Context, page *redis.SliceCmd) (pageTook time.Duration, err error) {
	// SCAN goes last: its keys are then still in the server's cache when they are measured.
	c.batches = append(c.batches[:0], c.measurer.prepare(c.Pacer.BatchesInFlight(c.Conn), replyBudget(c.Room()))...)
	if page != nil {
		c.batches = append(c.batches, []redis.Cmder{page})
	}
	took, err := c.Run(ctx, c.batches)
	if err != nil {
		return 0, err
	}
	if page != nil {
		took, pageTook = took[:len(took)-1], took[len(took)-1]
	}

	waiting := len(c.measurer.queue)
	weight := 0
	for _, w := range c.measurer.weights {
		weight += w
	}
	c.measurer.settle(took, c.Conn.Now())
	if finished := waiting - len(c.measurer.queue); finished > 0 {
		c.keysPerBatch = max(1, (c.keysPerBatch+c.measurer.size.Next()*finished/weight)/2)
	}
	if time.Since(c.flushed) > flushEvery {
		c.sink.Flush()
		c.flushed = time.Now()
	}
	return pageTook, c.checkFilterWorks()
}

// checkFilterWorks fails when a refusal would make the filter drop every key.
func (c *scanner) checkFilterWorks() error {
	tested, refused := c.measurer.filterNeeds.Every, c.measurer.unavailable
	switch {
	case tested.Has(keyspace.FieldBytes) && refused.has(askBytes):
		return errors.New("keys cannot be selected by size without MEMORY USAGE: grant +memory|usage, or read a dump")
	case tested.Has(keyspace.FieldType) && refused.has(askType):
		return errors.New("keys cannot be selected by type without TYPE: grant +type, or read a dump")
	case tested.Has(keyspace.FieldExpiry) && refused.has(askTTL):
		return errors.New("keys cannot be selected by TTL without PTTL: grant +pttl, or read a dump")
	case tested.Has(keyspace.FieldIdle) && refused.has(askIdle):
		if slices.Contains(c.measurer.refusals, "object|idletime") {
			return errors.New("keys cannot be selected by --idle without OBJECT IDLETIME: grant +object|idletime")
		}
		return errors.New("--idle needs idle times, and under an LFU maxmemory-policy a server keeps none: " +
			"`redisops keys` shows each key's access frequency instead")
	}
	return nil
}
