package live

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
	"redisops/internal/topn"
)

// mostRemembered bounds the set that keeps large keys from being reported twice.
const mostRemembered = 1 << 17

// admit starts on the keys of a page.
func (c *scanner) admit(names []any) {
	for _, listed := range names {
		name, _ := listed.(string)
		p := c.measurer.newKey(c.Conn.DB(), name)
		if c.owned != nil && !c.owned[keyspace.Slot(p.key.Name)] {
			c.sink.Shard.Stray++
			c.measurer.release(p)
			continue
		}
		if only := c.serverFilter.onlyType; only != keyspace.TypeUnknown {
			p.key.Type, p.key.Known = only, keyspace.FieldType
		}
		if c.sink.Filter.KeepsName(p.key.DB, p.key.Name) {
			c.measurer.add(p)
		} else {
			c.emit(p) // the sink counts it and drops it
		}
	}
}

// finish decides what becomes of a key that the measurer is through with.
func (c *scanner) finish(p *pendingKey) {
	switch {
	case p.err != nil && !c.countFailure(p, c.sink.Shard, c.owned != nil):
		c.measurer.release(p)
	case !p.passed && c.checkFilterWorks() != nil:
		c.measurer.release(p) // the scan is about to fail, and has read nothing
	case p.ranked:
		c.described++
		c.emit(p)
	case p.err != nil || !p.passed:
		c.emit(p)
	case c.isAmongLargest(p):
		c.holdBack(p)
	case c.measurer.needs.Large != 0 && c.measurer.needs.Limits.Over(&p.key) && c.repeats(p):
		c.measurer.release(p)
	default:
		c.emit(p)
	}
}

// newLargest has room for a reserve, for keys that are gone by the end.
func newLargest(needs *keyspace.Needs) *topn.List[*pendingKey] {
	var size int
	if needs.Top > 0 && needs.Large&^needs.Every != 0 {
		size = max(needs.Top, needs.Top+min(needs.Top, 1000)+64)
	}
	return topn.New(size, func(a, b **pendingKey) int { return keyspace.CompareSizes(&(*a).key, &(*b).key) })
}

func (c *scanner) isAmongLargest(p *pendingKey) bool {
	c.candidate = p // the address of p itself would cost an allocation for each key
	return c.largest.Admits(&c.candidate)
}

// holdBack keeps a key among the largest, and emits the one that it pushes out.
func (c *scanner) holdBack(p *pendingKey) {
	if c.repeats(p) {
		c.measurer.release(p)
		return
	}
	var out *pendingKey
	if last := c.largest.Last(); last != nil {
		out = *last
	}
	c.largest.Add(p)
	if out != nil {
		c.emit(out)
	}
}

// takeLargest returns the keys that were held back, biggest first.
func (c *scanner) takeLargest() []*pendingKey {
	held := c.largest.Sorted()
	c.largest = newLargest(&c.measurer.needs)
	return held
}

// repeats reports whether it was asked about this name before. SCAN lists a few
// keys twice while a table shrinks; that matters only for large ones.
func (c *scanner) repeats(p *pendingKey) bool {
	if len(c.remembered) == mostRemembered {
		clear(c.remembered) // repeats come close together
	}
	hash := xxhash.Sum64String(p.name)
	_, seen := c.remembered[hash]
	c.remembered[hash] = struct{}{}
	return seen
}

func (c *scanner) emit(p *pendingKey) {
	c.count(p)
	c.sink.Emit(&p.key)
	c.measurer.release(p)
}

// releaseLargest describes the database's largest keys and emits all that were held.
func (c *scanner) releaseLargest(ctx context.Context) error {
	held := c.takeLargest()
	defer func() {
		for _, p := range held {
			c.emit(p)
		}
	}()
	for c.described = 0; c.described < c.measurer.needs.Top && len(held) > 0; {
		next := min(c.measurer.needs.Top-c.described, len(held))
		for _, p := range held[:next] {
			p.ranked = true
			c.measurer.add(p)
		}
		held = held[next:]
		for len(c.measurer.queue) > 0 {
			if _, err := c.round(ctx, nil); err != nil {
				return fmt.Errorf("while describing the largest keys: %w", err)
			}
		}
	}
	return nil
}

// releaseUndescribed emits what a failed scan has learned of its last keys.
func (c *scanner) releaseUndescribed() {
	for _, p := range append(c.takeLargest(), c.measurer.queue...) {
		if p.key.Known&^keyspace.FieldType == 0 {
			c.visited--
			continue
		}
		p.key.Estimated = c.measurer.estimated(p)
		c.emit(p)
	}
	c.measurer.queue = nil
}
