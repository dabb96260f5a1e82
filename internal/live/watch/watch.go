// Package watch takes the readings of what servers do during one window. Start at [Window].
//
// It changes no setting and keeps no value. Whatever it asks for that may be long is
// sized by the server's free memory, since a reply waits in a buffer that counts
// towards maxmemory.
package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/conn"
	"redisops/internal/live/facts"
	"redisops/internal/serverinfo"
)

// Options say how a deployment is watched.
type Options struct {
	Length time.Duration
	// Monitor uses bursts of MONITOR in place of HOTKEYS, and also where one could evict keys.
	Monitor bool
	// AllowEvictions lets a small HOTKEYS session run on a full server.
	AllowEvictions bool
	// MayScan lets LFU counters be read after the window, for as long again, where no other route is open.
	MayScan bool
	// MaxLoad bounds that scan and the sizing of keys, in percent of the main thread.
	MaxLoad int
}

const (
	// ownName tells our connections from all others, those of a scan included.
	ownName = "redisops-top"
	// probeTime is how long the traffic is looked at before a route to hot keys is chosen.
	probeTime = 100 * time.Millisecond
	// logInterval is short enough for the default slow log, whose 128 entries take 1.28 s or more.
	logInterval = time.Second
	// closingTime is how long the last readings may take after an interruption.
	closingTime = 2 * time.Second
)

// Window watches every node that holds data, side by side. If ctx ends, so does the
// window, with readings of the time so far. Each node that fails gives an error, which names it.
func Window(ctx context.Context, d *conn.Deployment, options Options) (nodes []*activity.Node, failures []error) {
	asking, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(closingTime, stop) })()

	targets := slices.DeleteFunc(slices.Clone(d.Nodes), func(node *conn.Node) bool { return node.Role == conn.RoleSentinel })
	nodes = make([]*activity.Node, len(targets))
	failures = d.Visit(asking, targets, func(i int, connection *conn.Conn) error {
		w := newWatcher(asking, d, connection, options)
		w.sample.size = max(leastSample, mostSample/len(targets))
		if w.watch(ctx); w.broken == nil {
			nodes[i] = w.node
		}
		return w.broken
	})
	return slices.DeleteFunc(nodes, func(node *activity.Node) bool { return node == nil }), failures
}

// watcher reads one node.
type watcher struct {
	Options
	// ctx outlasts an interruption by closingTime.
	ctx        context.Context
	deployment *conn.Deployment
	conn       *conn.Conn
	node       *activity.Node
	// broken is the failure of the connection. Nothing is sent after it.
	broken error

	own activity.Own
	// info is the latest INFO, or nil.
	info serverinfo.Info
	// receivedAtFirst is the server's count of connections soon after ours.
	receivedAtFirst int64
	flow            flow
	sample          reservoir
	// lastEntry is the newest ID that was read, for each log that is being read.
	lastEntry map[activity.LogKind]int64
	// ownAddrs are our connections, as the logs name them.
	ownAddrs map[string]bool
}

func newWatcher(ctx context.Context, d *conn.Deployment, connection *conn.Conn, options Options) *watcher {
	return &watcher{
		Options: options, ctx: ctx, deployment: d, conn: connection,
		own: activity.Own{Calls: map[string]int64{}}, lastEntry: map[activity.LogKind]int64{}, ownAddrs: map[string]bool{},
		node: &activity.Node{
			Name: connection.Node.Addr, Product: connection.Server.Product, Shard: len(connection.Node.Slots) > 0,
			Replica: connection.Server.Role == conn.RoleReplica, Follows: connection.Node.Primary != nil,
			Commands: activity.Commands{}, Missing: map[activity.Part]activity.Reason{},
		},
	}
}

// watch keeps the long replies outside the two readings of the counters, so that they are in no rate.
func (w *watcher) watch(ctx context.Context) {
	node := w.node
	w.broken = w.conn.Prepare(w.ctx)
	w.send(w.conn.Naming(w.ctx, ownName))
	if w.readInfo("all"); node.Blocked {
		for _, part := range activity.Parts {
			node.Missing[part] = node.Missing[activity.Counters]
		}
		return
	}
	w.receivedAtFirst, _ = w.info.Int("total_connections_received")
	w.learnUsedCommands()
	w.openLogs()
	clients := w.listClients()
	timed := w.timedCommands()
	node.HistogramsBefore = w.readHistograms(timed)

	w.own = activity.Own{Calls: map[string]int64{}}
	node.Before = w.readInfo("all")
	start := time.Now()
	window, stop := context.WithDeadline(ctx, start.Add(w.Length))
	defer stop()
	finishKeys := w.followKeys(window)
	node.Own = w.own
	w.own = activity.Own{Calls: map[string]int64{}}
	node.After = w.readInfo("all")
	node.Elapsed, node.End = time.Since(start), time.Now()
	w.checkCounters()

	node.HistogramsAfter = w.readHistograms(timed)
	finishKeys()
	if node.After != nil {
		node.Settled, _ = w.conn.Info(w.ctx, "all") // the next command finds a broken connection
		node.SettledAfter = time.Since(start)
	}
	w.learnUsedCommands()
	w.pollLogs()
	w.readEvents()
	w.compareClients(clients)
	w.readFrequencies(ctx)
	w.measureKeys()
}

// followKeys returns when the window ends. Its result completes the node's Keys.
func (w *watcher) followKeys(window context.Context) (finish func()) {
	w.flow.observe(w.info, time.Now())
	_ = conn.Sleep(window, probeTime) // an early end shows below
	w.readFlow()
	if session := w.startHotkeys(); session != nil {
		w.repeat(window, func() time.Duration { return w.guardHotkeys(session) })
		return func() {
			w.finishHotkeys(session)
			w.stretchHotkeys(session)
		}
	}
	b := w.newBursts()
	w.repeat(window, func() time.Duration { return b.next(window) })
	return b.finish
}

// repeat runs a step, which says how long to pause, until the window ends. It reads the logs meanwhile.
func (w *watcher) repeat(window context.Context, step func() time.Duration) {
	for polled := time.Now(); window.Err() == nil && w.broken == nil; {
		if conn.Sleep(window, step()) == nil && time.Since(polled) >= logInterval*3/4 {
			polled = time.Now()
			w.pollLogs()
		}
	}
}

// send counts the commands as our own. It reports whether the first has a reply other than an error.
func (w *watcher) send(cmds ...redis.Cmder) bool {
	if w.broken == nil {
		w.broken = w.conn.Exec(w.ctx, cmds...)
	}
	if w.broken != nil {
		cmds[0].SetErr(w.broken)
		return false
	}
	for _, cmd := range cmds {
		if w.node.Blocked = failed(cmd) && conn.ErrorCode(cmd.Err()) == "BUSY"; failed(cmd) {
			w.own.Errors++
		} else {
			w.own.Calls[nameOf(cmd)]++
		}
	}
	return !failed(cmds[0])
}

func failed(cmd redis.Cmder) bool { return cmd.Err() != nil && !errors.Is(cmd.Err(), redis.Nil) }

// blocked is the one reason that may pass.
var blocked = activity.Reason{Text: "a script blocks the server", Refused: true}

// noRoom stands for commands that the server has never run, where it has no memory for their latency histograms.
var noRoom = activity.Reason{Text: "the server is nearly full, and the first use of each command takes 24 KiB of its memory; " +
	"--allow-evictions accepts that"}

// nameOf gives the name of one of our commands as INFO and ACL rules have it.
func nameOf(cmd redis.Cmder) string {
	if cmd.Name() == "info" || cmd.Name() == "hello" {
		return cmd.Name()
	}
	subcommand, _ := cmd.Args()[1].(string)
	return cmd.Name() + "|" + strings.ToLower(subcommand)
}

// ask is send for a command without which a part is missing. After one refusal it
// asks no more, since each lands in the server's ACL log.
func (w *watcher) ask(part activity.Part, cmd redis.Cmder) bool {
	if reason, missing := w.node.Missing[part]; missing && reason != blocked {
		return false
	}
	if w.conn.LacksRoomFor(nameOf(cmd)) {
		w.node.Missing[part] = noRoom
		return false
	}
	delete(w.node.Missing, part)
	if !w.send(cmd) {
		w.node.Missing[part] = refusal(nameOf(cmd), cmd.Err().Error())
		return false
	}
	return true
}

// refusal words an error reply without quoting it, since it may repeat the arguments.
func refusal(command, reply string) activity.Reason {
	typed := strings.ToUpper(strings.ReplaceAll(command, "|", " "))
	text := typed + " is not available on this server"
	switch {
	case serverinfo.IsDenial(reply):
		text = typed + " is denied: grant +" + command
	case strings.HasPrefix(reply, "BUSY"):
		return blocked
	case strings.HasPrefix(reply, "LOADING"):
		text = "the server is loading its data"
	}
	return activity.Reason{Text: text, Refused: true}
}

// readInfo returns nil if the server refuses.
func (w *watcher) readInfo(section string) serverinfo.Info {
	cmd := redis.NewStringCmd(w.ctx, "INFO", section)
	if w.info = nil; w.ask(activity.Counters, cmd) {
		w.info = serverinfo.ParseInfo(cmd.Val())
		w.own.BytesOut += int64(len(cmd.Val()))
	}
	return w.info
}

// checkCounters drops the two readings unless they can be subtracted.
func (w *watcher) checkCounters() {
	node := w.node
	if microseconds, known := node.After.Int("server_time_usec"); known {
		node.End = time.UnixMicro(microseconds)
	}
	after := activity.UsageOf(node.After)
	for name, before := range activity.UsageOf(node.Before) {
		if node.After != nil && after[name].Calls < before.Calls {
			node.Missing[activity.Counters] = activity.Reason{Text: "someone reset the counters during the window: run again", Refused: true}
		}
	}
	if _, missing := node.Missing[activity.Counters]; missing || node.Before == nil {
		node.Missing[activity.Counters] = cmp.Or(node.Missing[activity.Counters], blocked)
		node.Before, node.After = nil, nil
	}
}

// budget is how many bytes one reply may take.
func (w *watcher) budget() int64 { return facts.ReplyBudget(conn.RoomOf(w.info)) }

// setting is empty if the server does not tell.
func (w *watcher) setting(name string) string {
	cmd := redis.NewMapStringStringCmd(w.ctx, "CONFIG", "GET", name)
	if !w.conn.LacksRoomFor(nameOf(cmd)) {
		w.send(cmd)
	}
	return cmd.Val()[name]
}
