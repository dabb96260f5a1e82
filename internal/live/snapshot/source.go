package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/rdbparse"
)

// Source reads one shard from node, which is the shard itself or its replica.
type Source struct {
	taker       *Taker
	deployment  *conn.Deployment
	shard, node *conn.Node
	host        *host
	// quantum is that of the node's allocator; 0 if unknown.
	quantum int64
}

// Name is the address of the node that is asked.
func (s *Source) Name() string { return s.node.Addr }

// Scan implements [keyspace.Source]. It returns only when the server's child has gone, or ctx has ended.
func (s *Source) Scan(ctx context.Context, sink *keyspace.Sink) error {
	shard := sink.Shard
	shard.Kind, shard.Covered = keyspace.KindDump, new(0.0)
	if extraction := s.taker.options.Extraction; extraction != nil && extraction.Err != nil {
		return extraction.Err
	}
	for _, turn := range []chan struct{}{s.host.turn, s.taker.places} {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	// This comes first, so that no login lies between the last look and SYNC.
	control, err := s.deployment.Dial(ctx, s.node)
	if err != nil {
		return err
	}
	defer control.Close()
	carrier, before, err := s.look(ctx)
	if err != nil {
		return err
	}
	defer carrier.Close()
	if delay := before.delay(); delay > 0 {
		s.taker.announceDelay.Do(func() {
			s.taker.options.Notify(fmt.Sprintf("The server waits %v before it sends a snapshot (repl-diskless-sync-delay).", delay))
		})
	}

	t := startTransfer(ctx, carrier, &watch{connection: control, before: before})
	err = s.dump(t.pipe, before).Scan(ctx, sink)
	cut := t.finish()
	s.describe(sink, before, t)
	if err == nil {
		shard.Covered = nil
		return s.confirmSlots(ctx, control, shard)
	}
	shard.Covered = coveredOf(shard, before)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(cut, new(*Refusal)):
		return cut
	case cut != nil:
		return fmt.Errorf("the snapshot stopped after %s, because %w: run again, or leave out --snapshot to scan the keys instead",
			keyspace.FormatSize(t.cost.Bytes), cut)
	}
	return err
}

// dump sizes keys as this server holds them, and not as one that loads the dump would.
func (s *Source) dump(stream io.Reader, before *state) keyspace.Source {
	options := s.taker.options.Dumps
	options.Settings.Adopt(before.settings)
	options.Settings.KeepTables, options.Settings.Quantum = true, cmp.Or(options.Settings.Quantum, s.quantum)
	dump := rdbparse.FromReader(s.Name(), stream, options)
	if extraction := s.taker.options.Extraction; extraction != nil {
		return extraction.Source(dump)
	}
	return dump
}

var quantumLine = regexp.MustCompile(`Quantum size: (8|16)\n`)

// readQuantum returns jemalloc's smallest step between sizes, or 0 if the server does not tell.
func readQuantum(ctx context.Context, connection *conn.Conn) int64 {
	stats, _ := connection.Do(ctx, "MEMORY", "MALLOC-STATS").Text()
	found := quantumLine.FindStringSubmatch(stats)
	if found == nil {
		return 0
	}
	quantum, _ := strconv.ParseInt(found[1], 10, 64)
	return quantum
}

func (s *Source) describe(sink *keyspace.Sink, before *state, t *transfer) {
	shard := sink.Shard
	if t.began {
		shard.Snapshot = &t.cost
	}
	if t.fromDisk {
		shard.Notef("The server wrote this snapshot over its own dump file: a setting changed, or another client asked at the same time.")
	}
	if shard.Memory != nil {
		shard.Memory.Limit = new(before.number("maxmemory"))
	}
	for _, db := range before.info.Databases() {
		if only := sink.Filter.DB; only != nil && db.Index != *only {
			shard.OnlyDB = only
		}
	}
	if allocator := before.info["mem_allocator"]; !strings.HasPrefix(allocator, "jemalloc") {
		shard.Notef("The server's allocator is %s, and sizes are those under jemalloc.", allocator)
	}
	if before.isReplica() && conn.RoomOf(before.info).EvictsByUse() {
		shard.Notef("Idle times and access counts are those of a replica, which does not see the reads of its primary.")
	}
	if before.info.Mode() == string(conn.ModeCluster) && s.deployment.Mode != conn.ModeCluster {
		shard.Notef("Only this node of its cluster was read.")
	}
}

func coveredOf(shard *keyspace.Shard, before *state) *float64 {
	return new(min(float64(shard.Scanned)/float64(max(before.info.Keys(), 1)), 1))
}

// confirmSlots marks a result that a resharding may have spoilt, since each shard has a moment of its own.
func (s *Source) confirmSlots(ctx context.Context, control *conn.Conn, shard *keyspace.Shard) error {
	if s.deployment.Mode != conn.ModeCluster {
		return nil
	}
	if s.node != s.shard { // only the primary knows of a move under way
		primary, err := s.deployment.Dial(ctx, s.shard)
		if err == nil {
			defer primary.Close()
			control = primary
		}
	}
	return live.ConfirmSlots(ctx, control, s.shard, shard)
}
