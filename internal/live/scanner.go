package live

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

const (
	firstPage = 64
	mostPage  = 10_000
	// distantPageTarget is longer than usual because a cursor allows one page
	// for each round trip, which sets the pace on a long link.
	distantPageTarget = 1800 * time.Microsecond
	// mostMatchStars keeps from the server a pattern that older ones take exponential time to match.
	mostMatchStars = 3
	// flushEvery bounds how long a found key waits for the observers.
	flushEvery = 100 * time.Millisecond
)

// scanner lists one node's keys page by page and feeds them through a gauge to
// the sink. Each round trip carries the next SCAN and questions on earlier pages.
type scanner struct {
	*conn.Session
	sink    *keyspace.Sink
	gauge   *gauge
	largest *largest
	page    *conn.BatchSize
	// owned marks the slots of a cluster shard; nil elsewhere.
	owned *[keyspace.SlotCount]bool
	// narrowing holds the options of SCAN that do part of the filter's work, and
	// onlyType the type that they select, if any.
	narrowing []any
	onlyType  keyspace.Type

	// keysPerBatch is how many new keys keep one batch of the gauge full.
	keysPerBatch int
	batches      [][]redis.Cmder
	remembered   map[uint64]struct{}
	name         []byte
	flushed      time.Time
	tally
}

func newScanner(s *conn.Session, sink *keyspace.Sink, pl planner) *scanner {
	c := &scanner{Session: s, sink: sink, largest: new(largest), remembered: map[uint64]struct{}{}}
	if pl.needs.Large&^pl.needs.Every != 0 {
		c.largest = newLargest(pl.needs.Top)
	}
	c.gauge = newGauge(pl, c.finish)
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

// narrow lets the server drop keys. A sample does without, since it must count them.
func (c *scanner) narrow() {
	filter := c.sink.Filter
	if filter.Match != nil && strings.Count(filter.Match.String(), "*") <= mostMatchStars {
		c.narrowing = append(c.narrowing, "MATCH", filter.Match.String())
	}
	if len(filter.Types) == 1 && filter.Types[0] <= keyspace.TypeStream && c.Conn.Server.Product.AtLeast(6, 0) {
		c.onlyType = filter.Types[0]
		c.narrowing = append(c.narrowing, "TYPE", c.onlyType.String())
	}
}

// read scans the given share of each database.
func (c *scanner) read(ctx context.Context, v *inventory, share float64) error {
	// The round under way when ctx ends is finished, so the connection stays usable.
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	grace := windDown + 8*c.Conn.RoundTrip()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	limits := slices.Repeat([]int64{math.MaxInt64}, len(v.databases))
	if share < 1 {
		limits = quotas(v.databases, share)
	} else {
		c.narrow()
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
		if err == nil {
			err = c.releaseLargest(work)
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
	var cursor uint64
	var visited int64
	for listing := limit > 0; listing || len(c.gauge.queue) > 0; {
		if listing && ctx.Err() != nil {
			listing, c.stopped = false, true
			continue
		}
		var page *redis.ScanCmd
		count := int(min(int64(c.pageSize()), limit-visited))
		if listing && count > 0 {
			page = redis.NewScanCmd(work, nil, append([]any{"SCAN", cursor, "COUNT", count}, c.narrowing...)...)
		}
		if err := c.round(work, page, count); err != nil {
			return err
		}
		if page == nil {
			continue
		}

		var names []string
		names, cursor = page.Val()
		names = names[:min(int64(len(names)), limit-visited)]
		passed := int64(len(names))
		if c.narrowing != nil {
			// The server does not say how many keys it dropped, but looks at about count.
			passed = max(min(int64(count), expected-visited), 0)
			if cursor == 0 {
				passed = max(expected-visited, 0)
			}
		}
		visited += passed
		c.visited += passed
		c.sink.Progress.Done.Add(passed)
		listing = cursor != 0 && visited < limit
		c.admit(names)
	}
	return nil
}

// startSmall forgets the previous database, whose keys may have been far lighter.
func (c *scanner) startSmall() {
	target := conn.BatchTarget
	if c.Conn.Distant() {
		target = distantPageTarget
	}
	c.page, c.keysPerBatch = conn.NewBatchSizeFor(firstPage, mostPage, target), firstPage
	c.gauge.size = newGaugeSize()
	clear(c.remembered)
}

// pageSize asks for as many keys as the round after this one can measure.
func (c *scanner) pageSize() int {
	capacity := c.keysPerBatch * c.Pacer.BatchesInFlight(c.Conn)
	if len(c.gauge.queue) <= capacity/4 {
		return c.page.Next() // few listed keys need measuring
	}
	backlog := max(0, len(c.gauge.queue)-capacity)
	return max(0, min(c.page.Next(), capacity*7/8-backlog))
}

// round sends a page's SCAN, unless page is nil, with the gauge's next batches.
func (c *scanner) round(ctx context.Context, page *redis.ScanCmd, count int) error {
	// SCAN goes last: its keys are then still in the server's cache when they are measured.
	c.batches = append(c.batches[:0], c.gauge.prepare(c.Pacer.BatchesInFlight(c.Conn))...)
	if page != nil {
		c.batches = append(c.batches, []redis.Cmder{page})
	}
	took, err := c.Run(ctx, c.batches)
	if err != nil {
		return err
	}
	if page != nil {
		if page.Err() != nil {
			return explainScanError(page.Err())
		}
		c.page.Observe(count, took[len(took)-1])
		took = took[:len(took)-1]
	}

	waiting := len(c.gauge.queue)
	weight := 0
	for _, w := range c.gauge.weights {
		weight += w
	}
	c.gauge.settle(took, c.Conn.Now())
	if finished := waiting - len(c.gauge.queue); finished > 0 {
		c.keysPerBatch = max(1, (c.keysPerBatch+c.gauge.size.Next()*finished/weight)/2)
	}
	if time.Since(c.flushed) > flushEvery {
		c.sink.Flush()
		c.flushed = time.Now()
	}
	return c.checkFilterCanJudge()
}

// checkFilterCanJudge fails when a refusal would make the filter drop every key.
func (c *scanner) checkFilterCanJudge() error {
	tested, refused := c.gauge.filterNeeds.Every, c.gauge.unavailable
	switch {
	case tested.Has(keyspace.FieldBytes) && refused.has(askBytes):
		return errors.New("keys cannot be selected by size without MEMORY USAGE: grant +memory|usage, or read a dump")
	case tested.Has(keyspace.FieldType) && refused.has(askType):
		return errors.New("keys cannot be selected by type without TYPE: grant +type, or read a dump")
	case tested.Has(keyspace.FieldExpiry) && refused.has(askTTL):
		return errors.New("keys cannot be selected by TTL without PTTL: grant +pttl, or read a dump")
	}
	return nil
}
