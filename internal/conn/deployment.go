// Package conn connects to Redis and Valkey servers without adding to their trouble.
//
// Start at [ParseAddress] and [Discover], which give a [Deployment]: the nodes
// of one server, cluster or Sentinel group. [Deployment.Dial] gives a [Conn]
// pinned to one node. A [Pacer] keeps what is sent within a share of the server's
// time, and a [Room] says how much memory it may take. Readers reconnect through
// a [Session].
package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"

	"redisops/internal/keyspace"
)

// Mode is the shape of a deployment, or what a server says it is part of.
type Mode string

// The modes, as servers name them.
const (
	ModeStandalone Mode = "standalone"
	ModeCluster    Mode = "cluster"
	ModeSentinel   Mode = "sentinel"
)

// Role is a node's part in its deployment. Empty is unknown.
type Role string

// The roles.
const (
	RolePrimary  Role = "primary"
	RoleReplica  Role = "replica"
	RoleSentinel Role = "sentinel"
)

// Node is one server process as its deployment describes it. It may be dead.
type Node struct {
	// Addr is host:port, or a socket's path.
	Addr string
	// ID is the cluster's name for the node; empty elsewhere.
	ID string
	// Hostname is the name that a cluster node announces, if any.
	Hostname string
	Role     Role
	// Primary is the node that a replica follows, if the deployment includes it.
	Primary *Node
	// Slots are those that a cluster primary owns.
	Slots []SlotRange
	// Migrating says that slots are moving to or from the node. Only a node that
	// was itself asked for the topology tells.
	Migrating bool
	// Down says that the cluster or the sentinels believe the node has failed.
	Down bool

	// replicationID is set where replicas must prove whose they are.
	replicationID string
}

// SlotRange includes both ends.
type SlotRange struct{ First, Last int }

// Owns reports whether slot is one of the node's.
func (n *Node) Owns(slot int) bool {
	for _, r := range n.Slots {
		if r.First <= slot && slot <= r.Last {
			return true
		}
	}
	return false
}

func (n *Node) SlotCount() (count int) {
	for _, r := range n.Slots {
		count += r.Last - r.First + 1
	}
	return count
}

// Deployment is the topology behind an address at one moment. It never changes,
// so goroutines may share it.
type Deployment struct {
	Address Address
	// Mode is standalone also for a cluster node reached with Options.SingleNode.
	Mode Mode
	// Nodes lists every known node, dead or alive: primaries in slot order, then
	// replicas, then sentinels. A standalone deployment has one, of either role.
	Nodes []*Node

	options Options
}

// Discover asks the address what it is part of. It keeps no connection open.
func Discover(ctx context.Context, address Address, options Options) (*Deployment, error) {
	options.Credentials.User = cmp.Or(address.credentials.User, options.Credentials.User)
	options.Credentials.Password = cmp.Or(address.credentials.Password, options.Credentials.Password)
	if address.TLS && options.TLS == nil {
		options.TLS = new(tls.Config)
	}
	return (&Deployment{Address: address, options: options}).Refresh(ctx)
}

// Refresh returns the topology as it is now. If the node first named is gone,
// it asks the others.
func (d *Deployment) Refresh(ctx context.Context) (*Deployment, error) {
	fresh := &Deployment{Address: d.Address, options: d.options}
	ask, role := fresh.askServer, Role("")
	if d.Address.MasterName != "" {
		ask, role = fresh.askSentinel, RoleSentinel
	}
	var informants []*Node
	for _, endpoint := range d.Address.Endpoints {
		informants = append(informants, &Node{Addr: endpoint, Role: role})
	}
	for _, node := range d.Nodes {
		if !node.Down && (d.Mode == ModeCluster || node.Role == RoleSentinel) {
			informants = append(informants, node)
		}
	}

	var failure error
	for i, node := range informants {
		conn, err := fresh.Dial(ctx, node)
		if err == nil {
			err = ask(ctx, conn)
			conn.Close()
		}
		switch {
		case err == nil:
			return fresh, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case i == 0:
			failure = &NodeError{node.Addr, err}
		case i < len(d.Address.Endpoints):
			failure = errors.Join(failure, &NodeError{node.Addr, err})
		}
	}
	return nil, failure
}

// NodeError says which node failed.
type NodeError struct {
	Addr string
	Err  error
}

func (e *NodeError) Error() string { return e.Addr + ": " + e.Err.Error() }
func (e *NodeError) Unwrap() error { return e.Err }

func (d *Deployment) askServer(ctx context.Context, conn *Conn) error {
	switch {
	case conn.Server.Mode == ModeSentinel:
		return redirectToMasters(ctx, conn)
	case conn.Server.Mode == ModeCluster && !d.options.SingleNode:
		nodes, err := conn.ClusterNodes(ctx)
		d.Mode, d.Nodes = ModeCluster, nodes
		return err
	}
	d.Mode, d.Nodes = ModeStandalone, []*Node{{Addr: conn.Node.Addr, Role: conn.Server.Role}}
	return nil
}

// Shards returns the nodes that between them hold every key once: a cluster's
// primaries that own slots, a Sentinel group's primary, or the one server
// named, even if that is a replica.
func (d *Deployment) Shards() []*Node {
	if d.Mode != ModeCluster {
		return d.Nodes[:1]
	}
	var shards []*Node
	for _, node := range d.Nodes {
		if len(node.Slots) > 0 || node.Migrating {
			shards = append(shards, node)
		}
	}
	return shards
}

// ShardFor returns the one of [Deployment.Shards] that serves a slot, or nil if
// the cluster leaves the slot uncovered.
func (d *Deployment) ShardFor(slot int) *Node {
	for _, node := range d.Nodes {
		if d.Mode != ModeCluster || node.Owns(slot) {
			return node
		}
	}
	return nil
}

// UncoveredSlots counts the slots of a cluster that no node owns.
func (d *Deployment) UncoveredSlots() int {
	if d.Mode != ModeCluster {
		return 0
	}
	uncovered := keyspace.SlotCount
	for _, node := range d.Nodes {
		uncovered -= node.SlotCount()
	}
	return uncovered
}
