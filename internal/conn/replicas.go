package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"redisops/internal/serverinfo"
)

// ErrReplicasHidden is the error of a primary that refuses to list its replicas.
var ErrReplicasHidden = errors.New("without INFO the primary's replicas cannot be found: name one of them, or grant +info")

// ChooseReplica prefers one that is in touch with its primary. One that has lost
// it still serves when the primary is dead, and the scan will say so.
func (d *Deployment) ChooseReplica(ctx context.Context, primary *Node) (*Node, error) {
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

// ReplicasInTouch returns the replicas that follow primary now, and an error if one
// that its deployment takes to be alive could not be asked. SingleNode gives none.
func (d *Deployment) ReplicasInTouch(ctx context.Context, primary *Node) (following []*Node, err error) {
	if d.Mode == ModeStandalone && d.options.SingleNode {
		return nil, nil
	}
	replicas, err := d.replicasOf(ctx, primary)
	for _, replica := range replicas {
		if replica.Down {
			continue
		}
		if inTouch, failure := d.inTouch(ctx, replica); failure != nil {
			err = fmt.Errorf("its replica %s cannot be read (%w)", replica.Addr, failure)
		} else if inTouch {
			following = append(following, replica)
		}
	}
	return following, err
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
		return nil, errors.New("this is a primary, and with --single-node its replicas cannot be read: name a replica, or leave out one of the flags")
	}
	info, err := d.replicationOf(ctx, primary)
	if err != nil {
		return nil, err
	}
	if info == nil {
		return nil, ErrReplicasHidden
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
	return conn.Info(ctx, "replication")
}
