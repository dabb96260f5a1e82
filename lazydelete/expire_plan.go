package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/primaries"
)

// DefaultJitter is the part of a TTL, in percent, over which expiries are spread. MostJitter is its limit.
const DefaultJitter, MostJitter = 10, 1000

// Expiring says which TTL keys are to get.
type Expiring struct {
	TTL time.Duration
	// Jitter lengthens each key's TTL by up to so many percent.
	Jitter int
	// Shorten also lowers the TTLs that are longer than any that a key could be given.
	Shorten bool
	// AllowEvictions goes on where the TTLs do not fit in a server's memory.
	AllowEvictions bool
}

// PlannedExpiry describes the TTLs of a plan, and what they will do to the servers.
type PlannedExpiry struct {
	// The memory comes back from LeastSeconds to MostSeconds after the run.
	LeastSeconds float64 `json:"least_seconds"`
	MostSeconds  float64 `json:"most_seconds"`
	// PeakPerSecond is the rate at which the keys will expire.
	PeakPerSecond float64 `json:"peak_per_second"`
	// Nodes are those on which keys get their first TTL, which takes memory.
	Nodes []NodeRoom `json:"nodes"`
	// EvictingPolicy is set if a TTL lets a server evict the keys from now on.
	EvictingPolicy string `json:"evicting_policy,omitempty"`
	// Blocking names some of the BlockingCount keys that were left out, because they would hold the server when they expire.
	Blocking      []string `json:"blocking,omitempty"`
	BlockingCount int64    `json:"blocking_count"`
}

func (e *Expiring) check(filter *keyspace.Filter) error {
	switch {
	case e.TTL < time.Second:
		return errors.New("--ttl must be at least 1s; to remove keys now, use `redisops delete`")
	case e.Jitter < 0 || e.Jitter > MostJitter:
		return errors.New("--jitter must be from 0 to 1000%")
	case filter.Expires != nil && *filter.Expires && !e.Shorten:
		return errors.New("--with-ttl selects keys that already have a TTL, and those are not changed: leave it out, or add --shorten")
	}
	return nil
}

// record gives a job's header the TTLs, and the condition that a key's own is none, or longer.
func (e *Expiring) record(h *journal.Header) {
	ttl := e.TTL.Milliseconds()
	h.Expire = &journal.TTLs{TTL: ttl, Spread: int64(float64(ttl) * float64(e.Jitter) / 100), AllowEvictions: e.AllowEvictions}
	if e.Shorten {
		h.Conditions.LongerThan = h.Expire.TTL + h.Expire.Spread
	} else {
		h.Conditions.Expires = new(false)
	}
}

// expirySelection takes the keys that are to get a TTL out of those that were selected.
type expirySelection struct {
	*selection
	// eagerFrees says that a server may free an expired key on its main thread.
	eagerFrees bool
	// untimed counts, by node, the keys that get their first TTL.
	untimed         map[*conn.Node]int64
	timed, blocking examples
}

func newExpirySelection(ctx context.Context, s *selection) *expirySelection {
	e := &expirySelection{selection: s, untimed: map[*conn.Node]int64{}}
	d := s.plan.deployment
	eager := make([]bool, len(d.Shards()))
	d.Visit(ctx, d.Shards(), func(i int, connection *conn.Conn) error {
		setting, _ := connection.Do(ctx, "CONFIG", "GET", "lazyfree-lazy-expire").StringSlice()
		eager[i] = !slices.Contains(setting, "yes") // a server that does not tell may have it off
		return nil
	})
	e.eagerFrees = slices.Contains(eager, true)
	return e
}

// actionFor reports false for a key that is left out.
func (e *expirySelection) actionFor(k *keyspace.Key) (journal.Action, bool) {
	longest := e.draft.header.Conditions.LongerThan
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
		e.unmeasured.add(k.Name)
		e.refusal = errors.New("their TTL could not be read (grant +pttl)")
	case k.Expires && (longest == 0 || k.ExpiresAt-time.Now().UnixMilli() <= longest):
		e.timed.add(k.Name)
	case k.Expires:
		return journal.Shorten, true // it blocks the server no more for expiring sooner
	case e.eagerFrees && slowToFree(k, &e.request.Limits):
		e.blocking.add(k.Name)
	default:
		node := e.plan.deployment.Shards()[0]
		if e.plan.deployment.Mode == conn.ModeCluster {
			node = e.plan.deployment.ShardFor(keyspace.Slot(k.Name))
		}
		e.untimed[node]++
		return journal.Expire, true
	}
	return 0, false
}

// slowToFree goes by the limit on size where a key's length is not known.
func slowToFree(k *keyspace.Key, limits *keyspace.Limits) bool {
	if k.Type != keyspace.TypeString && k.Known.Has(keyspace.FieldLength) {
		return k.Length >= keyspace.SlowToFreeElements
	}
	return k.Type != keyspace.TypeString && limits.OverSize(k)
}

// describe completes the plan's description. It fails if the TTLs would do harm.
func (e *expirySelection) describe() error {
	p, d := e.plan, e.plan.Description
	if e.timed.count > 0 {
		which := "a TTL already (--shorten lowers longer ones)"
		if e.request.Expire.Shorten {
			which = "a TTL that is short enough"
		}
		p.Notes = append(p.Notes, fmt.Sprintf("Left out %s with %s.", wording.Plural(e.timed.count, "key"), which))
	}
	e.blocking.remark(&p.Gaps, "left out", "so large that expiry would block the server "+
		"(set lazyfree-lazy-expire to yes, or delete them)")
	d.Expire.Blocking, d.Expire.BlockingCount = e.blocking.names, e.blocking.count

	var untimed int64
	for _, node := range slices.SortedFunc(maps.Keys(e.untimed), func(a, b *conn.Node) int { return strings.Compare(a.Addr, b.Addr) }) {
		keys, room := e.untimed[node], p.servers.Rooms[node.Addr]
		untimed += keys
		d.Expire.Nodes = append(d.Expire.Nodes, NewNodeRoom(node.Addr, RoomForTTLs(keys), room))
		if strings.HasPrefix(room.Policy, "volatile-") {
			d.Expire.EvictingPolicy = room.Policy
		}
	}
	return cmp.Or(e.refuseSpike(d.Keys, p.servers.Expiring+untimed), e.refuseWithoutRoom())
}

func describeExpiry(expire *journal.TTLs, keys int64) *PlannedExpiry {
	least, spread := float64(expire.TTL)/1000, float64(expire.Spread)/1000
	return &PlannedExpiry{LeastSeconds: least, MostSeconds: least + spread, PeakPerSecond: float64(keys) / max(spread, 1), Nodes: []NodeRoom{}}
}

// spikes reports whether so many keys, spread over so many minutes, would be the audit's expiry-spike.
func spikes(keys, withTTL int64, minutes float64) bool {
	busiest := float64(keys) / max(minutes, 1)
	busiest = min(busiest+3*math.Sqrt(busiest), float64(keys)) // chance makes one minute busier than the others
	return busiest >= keyspace.SpikeKeys && busiest >= keyspace.SpikeShare*float64(withTTL)
}

func (e *expirySelection) refuseSpike(keys, withTTL int64) error {
	ttl := e.request.Expire.TTL
	spread := time.Duration(float64(ttl) * float64(e.request.Expire.Jitter) / 100)
	minutes := spread.Minutes()
	if !spikes(keys, withTTL, minutes) {
		return nil
	}
	enough := math.Ceil(minutes)
	for spikes(keys, withTTL, enough) {
		enough++
	}
	advice := fmt.Sprintf("give --jitter %.0f%%, or a longer --ttl", math.Ceil(100*enough/ttl.Minutes()))
	if enough > 10*ttl.Minutes() {
		advice = "give a longer --ttl, or use `redisops delete`"
	}
	return fmt.Errorf("nothing was changed: %s would expire within %s, and all their cache misses would hit your database at once. "+
		"Spread them over %.0f minutes: %s", wording.Plural(keys, "key"), wording.Duration(max(spread, time.Minute)), enough, advice)
}

const leastRoomForTTLs = 2 * conn.ReserveBytes

func noRoomForTTLs(node string, free int64, advice string) error {
	return fmt.Errorf("nothing was changed: a TTL takes memory, and %s has %s free under maxmemory. %s",
		node, keyspace.FormatSize(max(0, free)), advice)
}

func withoutRoomAdvice(policy string) string {
	if policy == "noeviction" {
		return ""
	}
	return ". To go on and let the server evict keys, add --allow-evictions"
}

// refuseBeforeScan spares full servers a scan that would evict keys, only to end in a refusal.
func (e *Expiring) refuseBeforeScan(servers *primaries.Survey) error {
	if e.AllowEvictions || e.Shorten || len(servers.TooFullToScan) == 0 {
		return nil
	}
	for _, room := range servers.Rooms {
		if room.Free() >= leastRoomForTTLs {
			return nil
		}
	}
	node := servers.TooFullToScan[0]
	room := servers.Rooms[node]
	return noRoomForTTLs(node, room.Free(), "First delete or trim some keys, or raise maxmemory"+withoutRoomAdvice(room.Policy))
}

// refuseWithoutRoom lets a plan start that fits in part. It stops when the room is used up.
func (e *expirySelection) refuseWithoutRoom() error {
	for _, node := range e.plan.Description.Expire.Nodes {
		if node.Fits() || e.request.Expire.AllowEvictions {
			continue
		}
		advice := freeFirst(node.NeededBytes-*node.FreeBytes, e.plan.Description) + withoutRoomAdvice(node.Policy)
		if *node.FreeBytes < leastRoomForTTLs {
			return noRoomForTTLs(node.Node, *node.FreeBytes, advice)
		}
		e.plan.Notes = append(e.plan.Notes, fmt.Sprintf("%s has room for only about %s of the TTLs, so the run will stop there. %s.",
			node.Node, wording.Percent(float64(*node.FreeBytes-conn.ReserveBytes)/float64(node.NeededBytes)), advice))
	}
	return nil
}

// freeFirst says what to do about so many missing bytes.
func freeFirst(bytes int64, d *Description) string {
	advice := "Free " + keyspace.FormatSize(bytes) + " first: "
	if d.Bytes != nil && *d.Bytes > bytes {
		keys := bytes*d.Keys / *d.Bytes + 1
		advice += "delete about " + wording.Plural(keys, "key") + " of these (`redisops delete` with --idle takes the unused ones), or "
	}
	return advice + "trim or delete a bigkey (see `redisops bigkeys`), or raise maxmemory"
}
