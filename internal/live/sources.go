package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// ScanOptions say how a deployment's keys are read.
type ScanOptions struct {
	// MaxLoad is in percent of each server's main thread; 0 means [DefaultMaxLoad].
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
func (d *Deployment) Sources(ctx context.Context, options ScanOptions) []keyspace.Source {
	options.MaxLoad = cmp.Or(options.MaxLoad, DefaultMaxLoad)
	shards := d.Shards()
	sources := make([]keyspace.Source, len(shards))
	var choosing sync.WaitGroup
	for i, shard := range shards {
		choosing.Go(func() { sources[i] = d.sourceFor(ctx, shard, options) })
	}
	choosing.Wait()
	if uncovered := d.UncoveredSlots(); uncovered > 0 {
		sources = append(sources, unreadable{"uncovered slots", fmt.Errorf(
			"no node serves %d of the cluster's %d slots: see `redis-cli --cluster check`", uncovered, keyspace.SlotCount)})
	}
	return sources
}

func (d *Deployment) sourceFor(ctx context.Context, shard *Node, options ScanOptions) keyspace.Source {
	source := &nodeSource{deployment: d, shard: shard, node: shard, options: options}
	if options.Replica && shard.Role != RoleReplica {
		var err error
		if source.node, err = d.chooseReplica(ctx, shard); err != nil {
			return unreadable{shard.Addr, err}
		}
	}
	if options.Sample != nil {
		options.Sample.enrol(source)
	}
	return source
}

// chooseReplica prefers one that is in touch with its primary. One that has lost
// it still serves when the primary is dead, and the scan will say so.
func (d *Deployment) chooseReplica(ctx context.Context, primary *Node) (*Node, error) {
	replicas, err := d.replicasOf(ctx, primary)
	if err != nil {
		return nil, err
	}
	var stale *Node
	failure := errors.New("this primary has no replica: run without --replica, perhaps with a lower --max-load")
	for _, replica := range replicas {
		inTouch, err := d.inTouch(ctx, replica)
		switch {
		case err != nil:
			failure = fmt.Errorf("no replica of this primary can be read (%s: %w)", replica.Addr, err)
		case inTouch:
			return replica, nil
		case stale == nil:
			stale = replica
		}
	}
	if stale == nil {
		return nil, cmp.Or(ctx.Err(), failure)
	}
	return stale, nil
}

func (d *Deployment) replicasOf(ctx context.Context, primary *Node) ([]*Node, error) {
	var replicas []*Node
	if d.Mode != ModeStandalone {
		for _, node := range d.Nodes {
			if node.Primary == primary {
				replicas = append(replicas, node)
			}
		}
		return replicas, nil
	}
	if d.options.SingleNode {
		return nil, errors.New("this is a primary, and --single-node forbids going to its replicas: name a replica, or drop one of the flags")
	}
	info, err := d.replicationOf(ctx, primary)
	if err != nil {
		return nil, err
	}
	if info == nil {
		return nil, errors.New("without INFO the primary's replicas cannot be found: name one of them, or grant +info")
	}
	primary = &Node{Addr: primary.Addr, Role: RolePrimary, replicationID: info["master_replid"]}
	for _, replica := range info.Replicas() {
		// Other states belong to a first synchronisation, or to a backup in progress.
		if replica.State == "online" && replica.Port != "0" {
			replicas = append(replicas, &Node{Addr: net.JoinHostPort(replica.Host, replica.Port), Role: RoleReplica, Primary: primary})
		}
	}
	return replicas, nil
}

// inTouch checks that a replica is one, and reports whether its link is up.
func (d *Deployment) inTouch(ctx context.Context, replica *Node) (bool, error) {
	info, err := d.replicationOf(ctx, replica)
	if err != nil {
		return false, err
	}
	// A primary lists its replicas by the addresses that it sees, which may
	// belong to other servers from here.
	if id := replica.Primary.replicationID; info["role"] == "master" || id != "" && id != info["master_replid"] {
		return false, errors.New("the server at this address does not follow the primary")
	}
	return info["master_link_status"] != "down", nil
}

func (d *Deployment) replicationOf(ctx context.Context, node *Node) (serverinfo.Info, error) {
	conn, err := d.Dial(ctx, node)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.info(ctx, "replication")
}

// Unreadable stands for a part of a deployment that no scan can reach.
func Unreadable(name string, why error) keyspace.Source {
	if failure, ok := errors.AsType[*nodeError](why); ok && failure.addr == name {
		why = failure.err // the walk adds the name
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
