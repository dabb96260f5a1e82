package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

const (
	// watchEvery is well below the second at which a child reports what was copied.
	watchEvery = 250 * time.Millisecond
	// childPoll is well below the tenth of a second at which a server collects its child.
	childPoll = 10 * time.Millisecond
)

// watch follows a server over a second connection, while the first carries the dump.
type watch struct {
	connection *conn.Conn
	before     *state
	// latest is nil until the server has answered once.
	latest serverinfo.Info
	// mostCopied is the most memory that the child was seen to hold alone.
	mostCopied int64
}

// until returns nil when done is closed, or sooner the reason why the transfer must end.
func (w *watch) until(ctx context.Context, done <-chan struct{}) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-ticker.C:
		}
		if err := w.read(ctx); err != nil {
			return fmt.Errorf("the server could no longer be watched (%w)", err)
		}
		if err := w.danger(); err != nil {
			return err
		}
	}
}

func (w *watch) read(ctx context.Context) error {
	text, err := w.connection.Do(ctx, "INFO").Text()
	if err != nil {
		return err
	}
	w.latest = serverinfo.ParseInfo(text)
	copied, _ := w.latest.Int("current_cow_size")
	w.mostCopied = max(w.mostCopied, copied)
	return nil
}

func (w *watch) danger() error {
	if w.latest["role"] != w.before.info["role"] {
		return errors.New("a failover changed the node's role")
	}
	// It would have to wait for our child, or share it and go at our pace.
	if replica := syncingReplica(w.latest, false); replica != "" {
		return errors.New(replica + " asked for a full copy, which is more urgent")
	}
	resident, _ := w.latest.Int("used_memory_rss")
	grown := w.mostCopied + max(resident-w.before.number("used_memory_rss"), 0)
	if limit := w.before.spareRAM / 4 * 3; grown > limit { // the figure is up to a second old
		return fmt.Errorf("writes during the snapshot took %s of RAM, over the limit of %s", keyspace.FormatSize(grown), keyspace.FormatSize(limit))
	}
	return nil
}

// awaitChild reports whether the child was seen to have gone, and so to have given back its memory.
func (w *watch) awaitChild(ctx context.Context) bool {
	for deadline := time.Now().Add(w.connection.Timeout()); w.read(ctx) == nil; time.Sleep(childPoll) {
		if w.latest["rdb_bgsave_in_progress"] == "0" {
			return true
		}
		if time.Now().After(deadline) || syncingReplica(w.latest, false) != "" {
			break
		}
	}
	return false
}

// account fills in what the server's own counters tell. A child that was ended early leaves no last figure.
func (w *watch) account(cost *keyspace.SnapshotCost, childFinished bool) {
	if pause, told := w.latest.Float("latest_fork_usec"); told && w.latest["total_forks"] != w.before.info["total_forks"] {
		cost.ForkMS = new(pause / 1000)
	}
	if last, told := w.latest.Int("rdb_last_cow_size"); told && childFinished {
		w.mostCopied = max(w.mostCopied, last)
	}
	if w.mostCopied > 0 { // only Linux and macOS count it
		cost.CopiedBytes = &w.mostCopied
	}
	var seconds float64
	for _, field := range []string{"used_cpu_sys_main_thread", "used_cpu_user_main_thread"} {
		before, _ := w.before.info.Float(field)
		after, told := w.latest.Float(field)
		if !told {
			return
		}
		seconds += after - before
	}
	cost.MainThreadSeconds = &seconds
}
