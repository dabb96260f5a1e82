package audit

import (
	"maps"
	"slices"
	"time"

	"redisops/internal/keyspace"
)

// A calendar counts expiries in slots of 10 s, an hour's slots to a page. Pages
// are made as needed, so a year of scattered TTLs takes 13 MiB at most.
const (
	slotLength     = 10 * time.Second
	slotsPerMinute = int64(time.Minute / slotLength)
	slotsPerPage   = int64(time.Hour / slotLength)
	calendarReach  = 366 * 24 * time.Hour
)

type calendar struct{ pages map[int64]*calendarPage }

type calendarPage struct {
	counts [slotsPerPage]uint32
	// samples are some names from the page's busiest slot.
	samples []string
	busiest int64
}

// add counts a key that expires in left milliseconds.
func (c *calendar) add(k *keyspace.Key, left int64) {
	if left >= calendarReach.Milliseconds() {
		return
	}
	slot := left / slotLength.Milliseconds()
	page := c.pages[slot/slotsPerPage]
	if page == nil {
		if c.pages == nil {
			c.pages = map[int64]*calendarPage{}
		}
		page = &calendarPage{busiest: slot}
		c.pages[slot/slotsPerPage] = page
	}
	count := &page.counts[slot%slotsPerPage]
	*count++
	// Looking only now and then keeps slots of like size from trading places at every key.
	if *count%32 != 0 {
		return
	}
	if *count > page.counts[page.busiest%slotsPerPage] {
		page.busiest, page.samples = slot, page.samples[:0]
	}
	if slot == page.busiest && len(page.samples) < mostExamples {
		page.samples = append(page.samples, string(k.Name))
	}
}

func (c *calendar) at(slot int64) int64 {
	if page := c.pages[slot/slotsPerPage]; page != nil {
		return int64(page.counts[slot%slotsPerPage])
	}
	return 0
}

// peak is the minute in which most keys expire.
type peak struct {
	// first is its first slot, which is not empty.
	first int64
	keys  tally
}

func (c *calendar) peak() (p peak) {
	for _, number := range slices.Sorted(maps.Keys(c.pages)) {
		for i, count := range &c.pages[number].counts {
			if count == 0 {
				continue
			}
			first, sum := number*slotsPerPage+int64(i), int64(0)
			for slot := first; slot < first+slotsPerMinute; slot++ {
				sum += c.at(slot)
			}
			if sum > p.keys.count {
				p = peak{first: first, keys: tally{count: sum}}
			}
		}
	}
	for _, slot := range []int64{p.first, p.first + slotsPerMinute - 1} {
		if page := c.pages[slot/slotsPerPage]; page != nil && page.busiest >= p.first && page.busiest < p.first+slotsPerMinute {
			for i, name := range page.samples {
				p.keys.list().Add(example{name: name, number: int64(i)})
			}
			break
		}
	}
	return p
}

// steady reports whether keys expire at about the peak's rate from now until
// then. That is what steady writes with one short TTL look like, and the
// database behind the cache bears that rate already.
func (c *calendar) steady(p peak) bool {
	var highest, last int64
	for slot := p.first; slot < p.first+slotsPerMinute; slot++ {
		if count := c.at(slot); count > 0 {
			highest, last = max(highest, count), slot
		}
	}
	var busy int64
	for slot := range last {
		if 3*c.at(slot) >= highest {
			busy++
		}
	}
	// Not all slots need be busy: a live scan misses keys that expire while it runs.
	return 3*busy >= 2*last
}
