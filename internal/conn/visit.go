package conn

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// mostNodesAtOnce stays well within a process's usual limit of open files.
const mostNodesAtOnce = 128

// NodeAt returns the node with this address, or nil.
func (d *Deployment) NodeAt(addr string) *Node {
	if i := slices.IndexFunc(d.Nodes, func(node *Node) bool { return node.Addr == addr }); i >= 0 {
		return d.Nodes[i]
	}
	return nil
}

// Visit runs work on a connection to each of nodes, side by side.
func (d *Deployment) Visit(ctx context.Context, nodes []*Node, work func(i int, conn *Conn) error) []error {
	failures := make([]error, len(nodes))
	var visits errgroup.Group
	visits.SetLimit(mostNodesAtOnce)
	for i, node := range nodes {
		visits.Go(func() error {
			conn, err := d.Dial(ctx, node)
			if err == nil {
				err = work(i, conn)
				conn.Close()
			}
			if err != nil {
				failures[i] = &NodeError{node.Addr, err}
			}
			return nil
		})
	}
	_ = visits.Wait() // one node's failure must not stop the others
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}
