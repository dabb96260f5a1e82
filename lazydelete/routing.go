package lazydelete

import (
	"net"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// route sorts parcels by peer, which is nil for a slot that nobody serves.
func (l *link) route(parcels []parcel) map[*peer][]parcel {
	if l.deployment.Mode != conn.ModeCluster {
		return map[*peer][]parcel{l.peerAt(l.deployment.Shards()[0]): parcels}
	}
	routes := map[*peer][]parcel{}
	to := l.last
	for _, p := range parcels {
		if p.addr != "" {
			to = l.peerAt(l.nodeAt(p.addr))
		} else if key, ok := keyOf(p.cmd); ok || to == nil {
			to = l.peerFor(key)
		}
		routes[to] = append(routes[to], p)
	}
	return routes
}

func (l *link) peerFor(key string) *peer {
	if node := l.deployment.ShardFor(keyspace.Slot([]byte(key))); node != nil {
		return l.peerAt(node)
	}
	return nil
}

// nodeAt finds the node that a redirection names. One without a host means the
// host that sent it.
func (l *link) nodeAt(addr string) *conn.Node {
	colon := strings.LastIndexByte(addr, ':')
	host, port := addr[:max(colon, 0)], addr[colon+1:]
	if host == "" && l.last != nil {
		host, _, _ = net.SplitHostPort(l.last.node.Addr)
	}
	addr = net.JoinHostPort(strings.Trim(host, "[]"), port)
	for _, node := range l.deployment.Nodes {
		if node.Addr == addr {
			return node
		}
	}
	return &conn.Node{Addr: addr}
}

// keyOf knows the commands that this package and [values.Reader] send.
func keyOf(cmd redis.Cmder) (string, bool) {
	args, at := cmd.Args(), 1
	switch args[0] {
	case "INFO", "CONFIG":
		return "", false
	case "XINFO", "XGROUP", "MEMORY", "OBJECT":
		at = 2
	case "EVAL", "EVAL_RO":
		at = 3
	}
	if at >= len(args) {
		return "", false
	}
	key, ok := args[at].(string)
	return key, ok
}
