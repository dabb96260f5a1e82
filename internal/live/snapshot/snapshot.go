// Package snapshot reads servers as dumps, which they send as they would to a new replica.
//
// Start at [Taker.Plan], which chooses a node for each shard and refuses where asking
// could do harm (hazards.go). A [Source] then looks once more, asks (framing.go), reads
// ahead of its consumer (readahead.go), and watches the server until the child has gone
// (watch.go). Nothing is written to a disk at either end.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/rdbparse"
)

// mostAtOnce keeps memory flat. The transfers also share the observers, so more would make each other wait.
const mostAtOnce = 4

// Options say how snapshots are taken and read.
type Options struct {
	// OnlyReplicas never asks a primary.
	OnlyReplicas bool
	// RAM is the memory that each node may use, in bytes; 0 goes by what its host has.
	RAM int64
	// ByIdleTime says that keys are selected by their idle time, which few snapshots have.
	ByIdleTime bool
	// Dumps win over what a server tells of its version and settings.
	Dumps rdbparse.Options
	// Extraction, if set, is given the keys' contents.
	Extraction *rdbparse.Extraction
	// Notify passes on a remark that should not wait for the report.
	Notify func(remark string)
}

// A Taker makes the sources of one pass. They take turns, so that no host has two children at once.
type Taker struct {
	options Options
	// places holds a token for each transfer under way.
	places chan struct{}
	// hosts is complete before the first scan.
	hosts map[string]*host
	// announceDelay tells the user once why nothing happens yet.
	announceDelay sync.Once
}

// host is a machine, as far as addresses tell.
type host struct {
	// turn holds a token while one of the nodes has a child of ours.
	turn chan struct{}
	// resident is the RAM that each known node takes, by address.
	resident map[string]int64
}

// NewTaker returns a Taker that has asked no server anything.
func NewTaker(options Options) *Taker {
	places := min(max(runtime.GOMAXPROCS(0)/2, 1), mostAtOnce)
	return &Taker{options: options, places: make(chan struct{}, places), hosts: map[string]*host{}}
}

// Plan returns a source for each shard, and forks no server. It fails if any shard that
// answers has no node that is safe to ask. One that does not answer has a source whose
// Scan says so, which makes the result partial.
func (t *Taker) Plan(ctx context.Context, d *conn.Deployment) ([]keyspace.Source, error) {
	shards := d.Shards()
	candidates, failures := make([][]*conn.Node, len(shards)), make([]error, len(shards))
	var asking sync.WaitGroup
	for i, shard := range shards {
		asking.Go(func() { candidates[i], failures[i] = t.candidates(ctx, d, shard) })
	}
	asking.Wait()
	t.weighHosts(ctx, d, candidates)

	sources, refusals := make([]keyspace.Source, len(shards)), make([]error, len(shards))
	for i, shard := range shards {
		asking.Go(func() {
			err := failures[i]
			if err == nil {
				sources[i], err = t.firstSafe(ctx, d, shard, candidates[i])
			}
			if errors.As(err, new(*Refusal)) {
				refusals[i] = err
			} else if err != nil {
				sources[i] = live.Unreadable(shard.Addr, err)
			}
		})
	}
	asking.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return append(sources, live.Uncovered(d)...), joinRefusals(refusals)
}

// candidates are the replicas that are in touch with a shard, or else the shard itself. A replica
// that is out of reach is a refusal, since whoever has one does not expect the primary to fork.
func (t *Taker) candidates(ctx context.Context, d *conn.Deployment, shard *conn.Node) ([]*conn.Node, error) {
	if shard.Role == conn.RoleReplica {
		return []*conn.Node{shard}, nil
	}
	replicas, err := d.ReplicasInTouch(ctx, shard)
	switch {
	case len(replicas) > 0:
		return replicas, nil
	case errors.Is(err, conn.ErrReplicasHidden):
		return nil, &conn.NodeError{Addr: shard.Addr, Err: errNoInfo}
	case err == nil && !t.options.OnlyReplicas:
		return []*conn.Node{shard}, nil
	}
	connection, dead := d.Dial(ctx, shard)
	if dead != nil {
		return nil, dead
	}
	connection.Close()
	refusal := &Refusal{Reason: "this primary has no connected replica", Remedy: "leave out --replica"}
	if err != nil {
		refusal = &Refusal{Reason: err.Error(), Remedy: "name a replica, or add --single-node to ask this primary itself"}
	}
	return nil, &conn.NodeError{Addr: shard.Addr, Err: refusal}
}

// weighHosts learns what the data nodes take of their hosts' RAM.
func (t *Taker) weighHosts(ctx context.Context, d *conn.Deployment, candidates [][]*conn.Node) {
	var nodes []*conn.Node
	for _, group := range append(candidates, d.Nodes) {
		for _, node := range group {
			name := conn.MachineOf(node.Addr)
			if t.hosts[name] == nil {
				t.hosts[name] = &host{turn: make(chan struct{}, 1), resident: map[string]int64{}}
			}
			if _, listed := t.hosts[name].resident[node.Addr]; !listed && !node.Down && node.Role != conn.RoleSentinel {
				t.hosts[name].resident[node.Addr], nodes = 0, append(nodes, node)
			}
		}
	}
	resident := make([]int64, len(nodes))
	// A dead node takes no memory, and one that is to be asked must answer again.
	_ = d.Visit(ctx, nodes, func(i int, connection *conn.Conn) error {
		info, err := connection.Info(ctx, "memory")
		resident[i], _ = info.Int("used_memory_rss")
		return err
	})
	for i, node := range nodes {
		t.hosts[conn.MachineOf(node.Addr)].resident[node.Addr] = resident[i]
	}
}

func (t *Taker) firstSafe(ctx context.Context, d *conn.Deployment, shard *conn.Node, nodes []*conn.Node) (keyspace.Source, error) {
	var failure error
	for _, node := range nodes {
		source := &Source{taker: t, deployment: d, shard: shard, node: node, host: t.hosts[conn.MachineOf(node.Addr)]}
		connection, _, err := source.look(ctx)
		if err == nil {
			source.quantum = readQuantum(ctx, connection)
			connection.Close()
			return source, nil
		}
		failure = cmp.Or(failure, error(&conn.NodeError{Addr: node.Addr, Err: err}))
	}
	return nil, failure
}

// joinRefusals names a few, since the shards of a cluster are mostly set up alike.
func joinRefusals(refusals []error) error {
	const named = 3
	var found []error
	for _, refusal := range refusals {
		if refusal != nil {
			found = append(found, refusal)
		}
	}
	if len(found) > named+1 {
		found = append(found[:named], fmt.Errorf("%d more shards cannot give a snapshot either", len(found)-named))
	}
	return errors.Join(found...)
}
