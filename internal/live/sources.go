// Package live reads the keys of running Redis and Valkey servers without adding to their trouble.
//
// Start at [Sources], which yields a deployment's keys to keyspace.Walk.
// [LocateKey] and [Measure] look at keys that are known by name.
package live

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// ScanOptions say how a deployment's keys are read.
type ScanOptions struct {
	// MaxLoad is in percent of each server's main thread; 0 means [conn.DefaultMaxLoad].
	MaxLoad int
	// Replica reads each shard from a replica, and never from its primary.
	Replica bool
	// Sample, if set, reads only a share of the keys.
	Sample *KeySample
}

// Sources returns a source for each shard. A shard that cannot be read, and a
// cluster's uncovered slots, have one whose Scan says why, so that the result
// is marked as partial.
//
// The sources read every database, unless the address or the walk's filter names one.
func Sources(ctx context.Context, d *conn.Deployment, options ScanOptions) []keyspace.Source {
	options.MaxLoad = cmp.Or(options.MaxLoad, conn.DefaultMaxLoad)
	shards := d.Shards()
	sources := make([]keyspace.Source, len(shards))
	var choosing sync.WaitGroup
	for i, shard := range shards {
		choosing.Go(func() { sources[i] = sourceFor(ctx, d, shard, options) })
	}
	choosing.Wait()
	return append(sources, Uncovered(d)...)
}

func sourceFor(ctx context.Context, d *conn.Deployment, shard *conn.Node, options ScanOptions) keyspace.Source {
	source := &nodeSource{deployment: d, shard: shard, node: shard, options: options}
	if options.Replica && shard.Role != conn.RoleReplica {
		var err error
		if source.node, err = d.ChooseReplica(ctx, shard); err != nil {
			return unreadable{shard.Addr, err}
		}
	}
	if options.Sample != nil {
		options.Sample.enrol(source)
	}
	return source
}

// Unreadable stands for a part of a deployment that no scan can reach.
func Unreadable(name string, why error) keyspace.Source {
	if failure, ok := errors.AsType[*conn.NodeError](why); ok && failure.Addr == name {
		why = failure.Err // the walk adds the name
	}
	return unreadable{name, why}
}

type unreadable struct {
	name string
	why  error
}

func (u unreadable) Name() string { return u.name }

func (u unreadable) Scan(_ context.Context, sink *keyspace.Sink) error {
	sink.Shard.Kind, sink.Shard.Covered = keyspace.KindServer, new(0.0)
	return u.why
}
