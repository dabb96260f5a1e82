package traffic

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// node is one server's readings, with what follows from them.
type node struct {
	*activity.Node
	seconds float64
	// work is by command. It leaves out our own, and the writes that a watched primary passed on.
	work map[string]*work
	// ops is a rate a second, and load the busy part of the main thread.
	ops, load float64
	// names has the name of the client at each address.
	names map[string]string
}

func newNode(readings *activity.Node) *node {
	n := &node{Node: readings, seconds: max(readings.Elapsed.Seconds(), 1e-3), names: map[string]string{}}
	for _, entry := range n.Log {
		n.names[entry.Addr] = entry.ClientName
	}
	for _, client := range n.Clients {
		n.names[client.Address] = client.Name
	}
	n.countWork()
	for _, w := range n.work {
		n.ops += float64(w.calls) / n.seconds
		n.load += w.seconds / n.seconds
	}
	// With I/O threads the main thread may spin while idle, and only Valkey says for how long.
	busy := n.rise("used_cpu_sys_main_thread") + n.rise("used_cpu_user_main_thread")
	if n.After["io_threads_active"] == "1" && n.After["used_active_time_main_thread"] != "" {
		busy = n.rise("used_active_time_main_thread")
	}
	n.load = min(1, max(n.load, busy/n.seconds))
	return n
}

func (n *node) has(part activity.Part) bool {
	_, missing := n.Missing[part]
	return !missing
}

// standsBy reports whether the node is a replica that gets next to no reads.
func (n *node) standsBy() bool {
	const leastReads = 100 // a second
	return n.Follows && n.has(activity.Counters) && n.ops < leastReads
}

// rise is the change of a counter in the window; 0 if there is no such counter.
func (n *node) rise(field string) float64 { return rise(n.Before, n.After, field) }

func rise(before, after serverinfo.Info, field string) float64 {
	from, _ := before.Float(field)
	to, _ := after.Float(field)
	return to - from
}

// rate is the rise a second, without our own part of it. It is nil if there is no such counter.
func (n *node) rate(field string, own int64) *float64 {
	if n.After[field] == "" {
		return nil
	}
	return new(max(0, n.rise(field)-float64(own)) / n.seconds)
}

// errors counts the error replies with one code.
func (n *node) errors(code string) int64 {
	return int64(rise(n.Before.Items("errorstat_"+code), n.After.Items("errorstat_"+code), "count"))
}

// age is in whole seconds, as the logs have them.
func (n *node) age(at time.Time) int64 { return max(0, n.End.Unix()-at.Unix()) }

// client words who is at an address.
func (n *node) client(addr string) string { return clientLabel(n.names[addr], hostOf(addr)) }

func clientLabel(name, host string) string {
	if name == "" {
		return keyspace.Spell([]byte(host))
	}
	return keyspace.Spell([]byte(name + " (" + host + ")"))
}

// hostOf drops the port. A Unix socket is its path, which MONITOR and CLIENT LIST write in different ways.
func hostOf(addr string) string {
	if path, isSocket := strings.CutPrefix(addr, "unix:"); isSocket {
		return path
	}
	if colon := strings.LastIndexByte(addr, ':'); colon >= 0 {
		addr = addr[:colon]
	}
	return strings.Trim(addr, "[]")
}

func (a *analysis) nodeRows() []Node {
	rows := make([]Node, len(a.nodes))
	for i, n := range a.nodes {
		rows[i] = Node{
			Name: n.Name, Server: n.Product.String(), Replica: n.Replica, Blocked: n.Blocked, Hot: a.isHotShard(n),
			BytesIn: n.rate("total_net_input_bytes", 0), BytesOut: n.rate("total_net_output_bytes", n.Own.BytesOut),
			Evictions: n.rate("evicted_keys", 0), Expiries: n.rate("expired_keys", 0),
			Connections: n.rate("total_connections_received", n.Own.Connections), Errors: n.rate("total_error_replies", n.Own.Errors),
			Route: n.Keys.Route, RouteCovered: n.Keys.Covered, RouteCalls: len(n.Keys.Sample),
		}
		if n.has(activity.Counters) {
			rows[i].Ops, rows[i].Load = &n.ops, &n.load
		}
		if n.Keys.Route != "" {
			rows[i].RouteNote = activity.Join(n.Keys.Passed).Text
		}
	}
	return rows
}

// Below these, a node or a key is not busy enough to be called hot.
const (
	hotRate = 1000 // operations a second
	hotLoad = 0.3
)

// otherShards gives the means of the other shards whose counters were read.
func (a *analysis) otherShards(n *node) (ops, load float64, count int) {
	others := slices.DeleteFunc(slices.Clone(a.nodes), func(o *node) bool { return o == n || !o.Shard || !o.has(activity.Counters) })
	for _, other := range others {
		ops, load = ops+other.ops/float64(len(others)), load+other.load/float64(len(others))
	}
	return ops, load, len(others)
}

func (a *analysis) isHotShard(n *node) bool {
	const factor = 3
	ops, load, others := a.otherShards(n)
	return n.Shard && others > 0 && (n.ops >= max(hotRate, factor*ops) || n.load >= max(hotLoad, factor*load))
}

const delayedFsync = "aof-write-pending-fsync"

// stalls joins what the counters tell with the latency monitor's events.
func (a *analysis) stalls() []Stall {
	list := listFor[Stall](a, activity.Counters)
	for _, n := range a.nodes {
		list = append(list, n.stalls()...)
	}
	slices.SortStableFunc(list, func(a, b Stall) int { return cmp.Compare(a.Age, b.Age) })
	return list
}

func (n *node) stalls() (list []Stall) {
	if forks := n.rise("total_forks"); forks > 0 {
		microseconds, _ := n.After.Float("latest_fork_usec")
		list = append(list, Stall{Event: "fork", Node: n.Name, Count: int64(forks), LatestSeconds: new(microseconds / 1e6)})
	}
	if delays := n.rise("aof_delayed_fsync"); delays > 0 {
		list = append(list, Stall{Event: delayedFsync, Node: n.Name, Count: int64(delays)})
	}
	const notable = 0.01 // of the window
	for _, cycle := range [][2]string{{"expire-cycle", "expire_cycle_cpu_milliseconds"}, {"eviction-cycle", "total_eviction_exceeded_time"}} {
		// Without evictions, time over the limit is time of refused writes.
		if seconds := n.rise(cycle[1]) / 1000; seconds >= notable*n.seconds && (cycle[0] == "expire-cycle" || n.rise("evicted_keys") > 0) {
			list = append(list, Stall{Event: cycle[0], Node: n.Name, Seconds: &seconds})
		}
	}
	for _, event := range n.Events {
		stall := Stall{Event: event.Name, Node: n.Name, LatestSeconds: new(event.Took.Seconds())}
		if event.At.Unix() < n.End.Add(-n.Elapsed).Unix() {
			stall.Age = n.age(event.At)
		}
		switch i := slices.IndexFunc(list, func(s Stall) bool { return s.Event == event.Name }); {
		case strings.Contains(event.Name, "command"): // the slow log has those
		case i < 0:
			list = append(list, stall)
		case stall.Age == 0:
			list[i].LatestSeconds = stall.LatestSeconds
		}
	}
	return list
}
