package conn

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
)

// ClusterNodes asks for the topology, and joins two views. CLUSTER NODES lists every node, the failed ones
// too; CLUSTER SLOTS gives the endpoints that clients are meant to use. Either
// is enough.
func (c *Conn) ClusterNodes(ctx context.Context) ([]*Node, error) {
	table := redis.NewStringCmd(ctx, "CLUSTER", "NODES")
	slots := redis.NewClusterSlotsCmd(ctx, "CLUSTER", "SLOTS")
	if err := c.Exec(ctx, table, slots); err != nil {
		return nil, err
	}
	var nodes []*Node
	switch {
	case table.Err() == nil:
		var err error
		if nodes, err = parseClusterNodes(table.Val()); err != nil {
			return nil, err
		}
		preferEndpoints(nodes, nodesOfSlots(slots.Val()))
	case slots.Err() == nil:
		nodes = nodesOfSlots(slots.Val())
	default:
		return nil, fmt.Errorf("this cluster node does not list the other nodes (%w): "+
			"grant +cluster|nodes +cluster|slots, or use --single-node", slots.Err())
	}

	for _, node := range nodes {
		// A node that has met no other does not know its own address.
		if host, port, err := net.SplitHostPort(node.Addr); err == nil && (host == "" || host == "?") && port != "0" {
			node.Addr = net.JoinHostPort(hostOf(c.Node.Addr), port)
			if isSocket(c.Node.Addr) {
				node.Addr = c.Node.Addr
			}
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.firstSlot(), b.firstSlot()), cmp.Compare(a.Addr, b.Addr))
	})
	return nodes, nil
}

func (n *Node) firstSlot() int {
	if n.Primary != nil {
		n = n.Primary
	}
	if len(n.Slots) == 0 {
		return keyspace.SlotCount
	}
	return n.Slots[0].First
}

// parseClusterNodes reads lines of the form
//
//	id ip:port@bus[,hostname[,more]] flags primary-id ping pong epoch link slot...
//
// where a slot is 7, 0-5460, or in brackets if it is moving.
func parseClusterNodes(table string) ([]*Node, error) {
	var nodes []*Node
	byID, follows := map[string]*Node{}, map[*Node]string{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		node, err := parseClusterNode(fields)
		if err != nil {
			return nil, fmt.Errorf("CLUSTER NODES has a line that cannot be read, %q: use --single-node on each primary", line)
		}
		if node.Role != "" { // without one it is still shaking hands
			nodes = append(nodes, node)
			byID[node.ID], follows[node] = node, fields[3]
		}
	}
	for node, id := range follows {
		node.Primary = byID[id]
	}
	return nodes, nil
}

func parseClusterNode(fields []string) (*Node, error) {
	if len(fields) < 8 {
		return nil, strconv.ErrSyntax
	}
	endpoint, extras, _ := strings.Cut(fields[1], ",")
	endpoint, _, _ = strings.Cut(endpoint, "@")
	node := &Node{ID: fields[0], Addr: bracketed(endpoint)}
	node.Hostname, _, _ = strings.Cut(extras, ",")
	for flag := range strings.SplitSeq(fields[2], ",") {
		node.Role = cmp.Or(RoleOf(flag), node.Role)
		node.Down = node.Down || flag == "fail" || flag == "noaddr"
	}
	for _, slots := range fields[8:] {
		if strings.HasPrefix(slots, "[") {
			node.Migrating = true
			continue
		}
		from, to, _ := strings.Cut(slots, "-")
		first, firstErr := strconv.ParseUint(from, 10, 14)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 14)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, strconv.ErrSyntax
		}
		node.Slots = append(node.Slots, SlotRange{int(first), int(last)})
	}
	return node, nil
}

// bracketed makes an endpoint fit for dialling: servers write IPv6 hosts bare.
func bracketed(endpoint string) string {
	colon := strings.LastIndexByte(endpoint, ':')
	if colon < 0 || strings.HasPrefix(endpoint, "[") {
		return endpoint
	}
	return net.JoinHostPort(endpoint[:colon], endpoint[colon+1:])
}

func nodesOfSlots(ranges []redis.ClusterSlot) []*Node {
	var nodes []*Node
	known := map[string]*Node{}
	for _, r := range ranges {
		var primary *Node
		for i, member := range r.Nodes {
			node := known[member.ID+member.Addr]
			if node == nil {
				node = &Node{Addr: bracketed(member.Addr), ID: member.ID, Hostname: member.NetworkingMetadata["hostname"],
					Role: RoleReplica, Primary: primary}
				known[member.ID+member.Addr], nodes = node, append(nodes, node)
			}
			if i == 0 {
				primary, node.Role = node, RolePrimary
				node.Slots = append(node.Slots, SlotRange{r.Start, r.End})
			}
		}
	}
	return nodes
}

func preferEndpoints(nodes, preferred []*Node) {
	endpoints := map[string]string{}
	for _, node := range preferred {
		if host := hostOf(node.Addr); host != "?" { // "?" stands for a missing host name
			endpoints[node.ID] = node.Addr
		}
	}
	for _, node := range nodes {
		node.Addr = cmp.Or(endpoints[node.ID], node.Addr)
	}
}
