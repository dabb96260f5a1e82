package live

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
)

// mostRemembered bounds the set that keeps large keys from being reported twice.
const mostRemembered = 1 << 17

// admit starts on the keys of a page.
func (c *scanner) admit(names []string) {
	for _, name := range names {
		c.name = append(c.name[:0], name...)
		if c.owned != nil && !c.owned[keyspace.Slot(c.name)] {
			c.sink.Shard.Stray++
			continue
		}
		p := c.gauge.newProbe(c.Conn.DB(), name)
		if c.onlyType != keyspace.TypeUnknown {
			p.key.Type, p.key.Known = c.onlyType, keyspace.FieldType
		}
		if c.sink.Filter.KeepsName(c.Conn.DB(), c.name) {
			c.gauge.add(p)
		} else {
			c.emit(p) // the sink counts it and drops it
		}
	}
}

// finish decides what becomes of a key that the gauge is through with.
func (c *scanner) finish(p *probe) {
	switch {
	case p.err != nil && !c.countFailure(p, c.sink.Shard, c.owned != nil):
		c.gauge.release(p)
	case !p.passed && c.checkFilterCanJudge() != nil:
		c.gauge.release(p) // the scan is about to fail, and has read nothing
	case p.ranked:
		c.described++
		c.emit(p)
	case p.err != nil || !p.passed:
		c.emit(p)
	case c.largest.admits(p):
		if c.repeats(p) {
			c.gauge.release(p)
		} else if out := c.largest.hold(p); out != nil {
			c.emit(out)
		}
	case c.gauge.needs.Large != 0 && c.gauge.needs.Limits.Over(&p.key) && c.repeats(p):
		c.gauge.release(p)
	default:
		c.emit(p)
	}
}

// repeats reports whether it was asked about this name before. SCAN lists a few
// keys twice while a table shrinks; that matters only for large ones.
func (c *scanner) repeats(p *probe) bool {
	if len(c.remembered) == mostRemembered {
		clear(c.remembered) // repeats come close together
	}
	hash := xxhash.Sum64String(p.name)
	_, seen := c.remembered[hash]
	c.remembered[hash] = struct{}{}
	return seen
}

func (c *scanner) emit(p *probe) {
	c.name = append(c.name[:0], p.name...)
	p.key.Name = c.name
	if p.key.Estimated {
		c.estimated++
	}
	c.sink.Emit(&p.key)
	c.gauge.release(p)
}

// releaseLargest describes the database's largest keys and emits all that were held.
func (c *scanner) releaseLargest(ctx context.Context) error {
	held := c.largest.takeAll()
	defer func() { c.largest.probes = held }()
	for c.described = 0; c.described < c.gauge.needs.Top && len(held) > 0; {
		next := min(c.gauge.needs.Top-c.described, len(held))
		for _, p := range held[:next] {
			p.ranked = true
			c.gauge.add(p)
		}
		held = held[next:]
		for len(c.gauge.queue) > 0 {
			if err := c.round(ctx, nil, 0); err != nil {
				return fmt.Errorf("while describing the largest keys: %w", err)
			}
		}
	}
	for _, p := range held {
		c.emit(p)
	}
	held = nil
	return nil
}

// releaseUndescribed emits what a failed scan has learned of its last keys.
func (c *scanner) releaseUndescribed() {
	for _, p := range append(c.largest.takeAll(), c.gauge.queue...) {
		if p.key.Known&^keyspace.FieldType == 0 {
			c.visited--
			continue
		}
		p.key.Estimated = c.gauge.estimated(p)
		c.emit(p)
	}
	c.gauge.queue = nil
}
