package watch

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/topn"
)

const (
	// trackedPerSecond sets the sample ratio. A tracked command costs 0.4 µs more.
	trackedPerSecond = 10_000
	// untrackedCost is in seconds: a session slows every command, so on a busy server it takes only a part of the window.
	// Over the window it may take sessionCost of the main thread.
	untrackedCost, sessionCost, leastPart = 0.2e-6, 0.02, 0.1
	// A session takes this much of the server's memory for each key that it will list,
	// and the names of ten keys for each of its two metrics (Redis 8.6 and 8.8).
	sketchBytesPerKey, namesPerKey = 25_000, 20
	mostTracked, leastTracked      = 64, 2
	// sureTime is more than a pause of the process, which is charged to whichever key is in use.
	sureTime = 50 * time.Millisecond
	// spareSeconds keep a session ours until we stop it.
	spareSeconds = 2
)

// hotkeysSession is known by its start, since a node has one session for all its clients.
type hotkeysSession struct {
	startedAt int64
	length    time.Duration
	// freeAtStart is the server's room before the session took its part, and 0 if the session may evict keys.
	freeAtStart int64
	// until is when to end it, and lasted how long it ran.
	until    time.Time
	lasted   time.Duration
	finished bool
}

func (w *watcher) pass(reason activity.Reason) {
	if keys := &w.node.Keys; !slices.Contains(keys.Passed, reason) {
		keys.Passed = append(keys.Passed, reason)
	}
}

// askHotkeys returns no fields where there is no session.
func (w *watcher) askHotkeys(args ...any) (session conn.Fields, answered bool) {
	cmd := redis.NewCmd(w.ctx, append([]any{"HOTKEYS"}, args...)...)
	if !w.send(cmd) {
		w.pass(refusal(nameOf(cmd), cmd.Err().Error()))
		return nil, false
	}
	return conn.FieldsOf(itemAt(cmd.Val(), 0)), true
}

// startHotkeys returns nil if another route must be taken.
func (w *watcher) startHotkeys() *hotkeysSession {
	if w.Monitor || !w.conn.Server.Product.AtLeast(8, 6) {
		return nil
	}
	if w.conn.LacksRoomFor("hotkeys|get", "hotkeys|start", "hotkeys|stop", "hotkeys|reset") {
		w.pass(noRoom)
		return nil
	}
	free := w.flow.free()
	count := w.flow.trackedKeys(free / 2)
	if count < leastTracked {
		free, count = 0, w.trackedWhenFull()
	}
	if count < leastTracked {
		w.pass(activity.Reason{Text: fmt.Sprintf("HOTKEYS takes %s or more, and the server is nearly full; --allow-evictions accepts that",
			keyspace.FormatSize(leastTracked*sketchBytesPerKey))})
		return nil
	}
	switch other, answered := w.askHotkeys("GET"); {
	case !answered:
		return nil
	case other.Number("tracking-active") == 1:
		w.pass(activity.Reason{Text: "someone else's HOTKEYS session is running"})
		return nil
	case len(other) > 0: // START would discard them
		w.pass(activity.Reason{Text: "HOTKEYS holds the results of an earlier session; HOTKEYS RESET clears them"})
		return nil
	}
	part := min(max(sessionCost/(w.flow.latestCommands*untrackedCost), leastPart), 1)
	length := time.Duration(part * float64(w.Length))
	seconds := int64(length.Seconds()) + spareSeconds
	ratio := max(1, int64(part*w.flow.latestCommands/trackedPerSecond))
	if !w.flow.known {
		ratio = 20
	}
	start := redis.NewCmd(w.ctx, "HOTKEYS", "START", "METRICS", 2, "CPU", "NET", "COUNT", count, "DURATION", seconds, "SAMPLE", ratio)
	get := redis.NewCmd(w.ctx, "HOTKEYS", "GET") // in one write, so that nobody comes between
	if !w.send(start, get) {
		w.pass(refusal(nameOf(start), start.Err().Error()))
		return nil
	}
	session := conn.FieldsOf(itemAt(get.Val(), 0))
	return &hotkeysSession{
		startedAt: session.Number("collection-start-time-unix-ms"), length: time.Duration(seconds) * time.Second, freeAtStart: free,
		until: time.Now().Add(length),
	}
}

// guardHotkeys ends the session when its time is over, or early on a server that fills up, and says when to look again.
func (w *watcher) guardHotkeys(ours *hotkeysSession) time.Duration {
	left := time.Until(ours.until)
	if left <= 0 {
		w.finishHotkeys(ours)
	}
	if ours.finished {
		return logInterval
	} else if w.flow.room.Limit == 0 {
		return min(left, logInterval)
	}
	if w.readFlow(); w.flow.known && w.flow.free() < ours.freeAtStart/4 {
		w.pass(activity.Reason{Text: "HOTKEYS was stopped early, since the server was filling up"})
		w.finishHotkeys(ours)
	}
	return min(left, usualPeriod)
}

// stretchHotkeys makes the session's figures stand for the whole window.
func (w *watcher) stretchHotkeys(ours *hotkeysSession) {
	keys := &w.node.Keys
	factor := max(1, w.node.Elapsed.Seconds()/max(ours.lasted, time.Millisecond).Seconds())
	keys.Covered /= factor
	for i := range keys.Hot {
		key := &keys.Hot[i]
		key.Seconds, key.Bytes = key.Seconds*factor, int64(float64(key.Bytes)*factor)
	}
}

// trackedWhenFull is how many keys a session may list at the cost of evictions: in 1% of maxmemory at most.
func (w *watcher) trackedWhenFull() int64 {
	count := w.flow.trackedKeys(min(conn.NegligibleBytes(w.info), w.flow.room.Limit/100))
	if w.AllowEvictions {
		return max(count, 2*leastTracked)
	}
	return count
}

// trackedKeys is how many keys a session may list within so many bytes.
func (f *flow) trackedKeys(bytes int64) int64 {
	if !f.known {
		return 2 * leastTracked
	}
	name := int64(f.bytes / max(1, f.commands)) // no longer than its command
	count := int64(mostTracked)
	for count*(sketchBytesPerKey+namesPerKey*min(name, 4*activity.LongestName)) > bytes {
		count /= 2
	}
	return count
}

// finishHotkeys reads our session and frees its memory. It leaves any other alone.
func (w *watcher) finishHotkeys(ours *hotkeysSession) {
	if ours.finished {
		return
	}
	ours.finished = true
	session, answered := w.askHotkeys("GET")
	if answered && session.Number("collection-start-time-unix-ms") != ours.startedAt {
		answered = false
		w.pass(activity.Reason{Text: "someone else ended our HOTKEYS session: run again", Refused: true})
	}
	if !answered {
		return
	}
	// A session that is about to end could be someone else's by the time that STOP arrives.
	ours.lasted = time.Duration(session.Number("collection-duration-ms")) * time.Millisecond
	if session.Number("tracking-active") == 1 && ours.length-ours.lasted > time.Second/2 {
		w.askHotkeys("STOP")
	}
	w.askHotkeys("RESET")
	keys := &w.node.Keys
	keys.Route, keys.Hot, keys.Covered = activity.ByHotkeys, rankSession(session), 1/float64(max(1, session.Number("sample-ratio")))
}

// rankSession gives each key its share of the bytes, or of the time if that is more.
// The server counts no calls.
func rankSession(session conn.Fields) []activity.HotKey {
	allBytes, allTime := float64(session.Number("net-bytes-all-commands-all-slots")), float64(session.Number("all-commands-all-slots-us"))
	// Some versions multiply a sample's figures by its ratio, and others do not.
	sampledBytes, scale := float64(max(1, session.Number("total-net-bytes"))), float64(max(1, session.Number("sample-ratio")))
	if allBytes < sampledBytes*math.Sqrt(scale) {
		scale = 1
	}
	byName := map[string]*activity.HotKey{}
	for name, bytes := range conn.FieldsOf(session["by-net-bytes"]) {
		bytes, _ := bytes.(int64)
		byName[name] = &activity.HotKey{Bytes: bytes * int64(scale), Share: min(1, float64(bytes)/sampledBytes), Measure: activity.OfBytes}
	}
	for name, microseconds := range conn.FieldsOf(session["by-cpu-time-us"]) {
		microseconds, _ := microseconds.(int64)
		key, sure := byName[name], microseconds >= sureTime.Microseconds()
		if key == nil && !sure {
			continue
		} else if key == nil {
			key = new(activity.HotKey)
			byName[name] = key
		}
		key.Seconds = float64(microseconds) * scale / 1e6
		if share := min(1, key.Seconds*1e6/max(1, allTime)); sure && share > key.Share {
			key.Share, key.Measure = share, activity.OfTime
		}
	}
	hottest := topn.New(mostTracked, activity.CompareHeat)
	for name, key := range byName {
		key.KeyID = activity.NewKeyID(activity.AnyDB, []byte(name))
		hottest.Add(*key)
	}
	return hottest.Sorted()
}
