package conn

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"redisops/internal/serverinfo"
)

// usualCommands are those that a check or a top may send, as INFO names them. All of them take under 1 MiB.
var usualCommands = []string{
	"info", "time", "scan", "type", "pexpiretime", "strlen", "llen", "scard", "zcard", "hlen", "xlen", "memory|usage", "memory|stats",
	"object|encoding", "object|idletime", "client|setname", "client|no-touch", "client|list", "config|get", "acl|list",
	"slowlog|get", "command|info", "latency|histogram", "latency|latest", "monitor", "wait", "quit", "auth",
}

// Footprint follows what one run does to the memory of servers that have a
// maxmemory, from its first connection to each. Goroutines may share it.
type Footprint struct {
	mutex  sync.Mutex
	byAddr map[string]*arrival
}

// arrival is a node as the run found it.
type arrival struct {
	deployment *Deployment
	node       *Node
	// info is INFO all.
	info        serverinfo.Info
	clockOffset time.Duration
	// tight says that the histograms of the usual commands do not fit under maxmemory, and that evictions are not allowed.
	tight bool
	// spared holds what the run did without, by the name of the command.
	spared sync.Map
}

// Impact is what happened to one node's memory during a run.
type Impact struct {
	Addr string
	// Room is as the run found it.
	Room Room
	// Evicted is the rise of evicted_keys, for whatever reason.
	Evicted int64
	// Added is the bytes of the histograms of commands that ran for the first time.
	Added int64
	// KeyBytes is the mean size of a key, or 0, and Negligible is [NegligibleBytes], both as the run found them.
	KeyBytes, Negligible int64
	// Unknown says that the node did not answer at the end, so that Evicted and Added mean nothing.
	Unknown bool
	// Spared names the commands that were not sent for lack of room.
	Spared []string
}

// arrive tells a new connection how the run found its node. It asks only once for each node.
func (f *Footprint) arrive(ctx context.Context, d *Deployment, c *Conn) (err error) {
	if f == nil || c.Server.RunID == "" || c.Server.Role == RoleSentinel { // without a run ID, INFO is refused
		return nil
	}
	f.mutex.Lock()
	found, seen := f.byAddr[c.Node.Addr]
	f.mutex.Unlock()
	if !seen {
		if found, err = readArrival(ctx, d, c); err != nil {
			return err
		}
		f.mutex.Lock()
		if f.byAddr == nil {
			f.byAddr = map[string]*arrival{}
		}
		found = cmp.Or(f.byAddr[c.Node.Addr], found)
		f.byAddr[c.Node.Addr] = found
		f.mutex.Unlock()
	}
	if c.arrival = found; c.LacksRoomFor("time") {
		c.noClock, c.clockOffset = true, found.clockOffset
	}
	return nil
}

// readArrival returns nil for a node without maxmemory.
func readArrival(ctx context.Context, d *Deployment, c *Conn) (*arrival, error) {
	if room, err := c.Room(ctx); err != nil || room.Limit == 0 {
		return nil, err
	}
	info, err := c.Info(ctx, "all")
	if err != nil || info == nil {
		return nil, err
	}
	found := &arrival{deployment: d, node: c.Node, info: info}
	if microseconds, known := info.Int("server_time_usec"); known {
		found.clockOffset = time.Until(time.UnixMicro(microseconds)) + c.roundTrip/2
	}
	needed := int64(ReserveBytes)
	for _, command := range usualCommands {
		if !info.HasHistogram(command) {
			needed += serverinfo.HistogramBytes
		}
	}
	// INFO has just run, so it has a histogram unless latency-tracking is off. A replica ignores its limit.
	found.tight = info.HasHistogram("info") && c.Server.Role != RoleReplica && RoomOf(info).Free() < needed &&
		!d.options.AllowEvictions && needed > NegligibleBytes(info)
	return found, nil
}

// NegligibleBytes is how much memory may be taken from a cache that is always full: a hundredth of
// what it has already evicted. To spare it that would save nothing that lasts, and make every result partial.
func NegligibleBytes(info serverinfo.Info) int64 {
	if !strings.HasPrefix(RoomOf(info).Policy, "allkeys-") {
		return 0
	}
	evicted, _ := info.Int("evicted_keys")
	return evicted * meanKeyBytes(info) / 100
}

// meanKeyBytes is 0 if it is not known.
func meanKeyBytes(info serverinfo.Info) int64 {
	keys := info.Keys()
	if keys == 0 {
		return 0
	}
	data, _ := info.Int("used_memory_dataset")
	return max(0, data/keys)
}

// LacksRoomFor reports whether one of some optional commands, named as INFO does, must not be sent:
// the server has never run it, and has no room for its histogram.
func (c *Conn) LacksRoomFor(commands ...string) bool {
	isNew := func(command string) bool { return !c.arrival.info.HasHistogram(command) }
	return c.arrival != nil && c.arrival.tight && slices.ContainsFunc(commands, isNew)
}

// LacksRoomForLengths is [Conn.LacksRoomFor] for the commands that give the length of a key.
func (c *Conn) LacksRoomForLengths() bool {
	return c.LacksRoomFor("strlen", "llen", "scard", "zcard", "hlen", "xlen")
}

// Spares is [Conn.LacksRoomFor] for a command that users would miss. The run's [Impact] then lists it.
func (c *Conn) Spares(command string) bool {
	if !c.LacksRoomFor(command) {
		return false
	}
	c.arrival.spared.Store(command, true)
	return true
}

// Impacts reads each node that has a maxmemory once more, side by side.
func (f *Footprint) Impacts(ctx context.Context) []Impact {
	f.mutex.Lock()
	arrivals := maps.Clone(f.byAddr)
	f.mutex.Unlock()
	maps.DeleteFunc(arrivals, func(_ string, found *arrival) bool { return found == nil })
	impacts := make([]Impact, len(arrivals))
	var reading sync.WaitGroup
	for i, addr := range slices.Sorted(maps.Keys(arrivals)) {
		reading.Go(func() { impacts[i] = arrivals[addr].impact(ctx) })
	}
	reading.Wait()
	return impacts
}

func (a *arrival) impact(ctx context.Context) Impact {
	impact := Impact{Addr: a.node.Addr, Room: RoomOf(a.info), KeyBytes: meanKeyBytes(a.info), Negligible: NegligibleBytes(a.info)}
	for command := range a.spared.Range {
		impact.Spared = append(impact.Spared, strings.ToUpper(strings.ReplaceAll(command.(string), "|", " ")))
	}
	slices.Sort(impact.Spared)
	var now serverinfo.Info
	a.deployment.Visit(ctx, []*Node{a.node}, func(_ int, c *Conn) (err error) {
		now, err = c.Info(ctx, "all")
		return err
	})
	before, _ := a.info.Int("evicted_keys")
	after, told := now.Int("evicted_keys")
	impact.Unknown = !told && a.tight
	impact.Evicted, impact.Added = max(0, after-before), now.HistogramBytesSince(a.info)
	return impact
}
