package conn

import (
	"net"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
)

// route sorts commands by primary, which is nil for a slot that nobody serves. A
// command without a key goes where the one before it went.
func (l *Link) route(commands []routed) map[*Primary][]routed {
	if l.deployment.Mode != ModeCluster {
		return map[*Primary][]routed{l.primaryAt(l.deployment.Shards()[0]): commands}
	}
	routes := map[*Primary][]routed{}
	to := l.last
	for _, r := range commands {
		if r.addr != "" {
			to = l.primaryAt(l.nodeAt(r.addr))
		} else if key, ok := keyOf(r.cmd); ok || to == nil {
			to = l.PrimaryFor(key)
		}
		routes[to] = append(routes[to], r)
	}
	return routes
}

// PrimaryFor returns the primary that has a key's slot, or nil if none has.
func (l *Link) PrimaryFor(key string) *Primary {
	slot := 0
	if l.deployment.Mode == ModeCluster {
		slot = keyspace.Slot([]byte(key))
	}
	if node := l.deployment.ShardFor(slot); node != nil {
		return l.primaryAt(node)
	}
	return nil
}

// nodeAt finds the node that a redirection names. One without a host means the
// host that sent it.
func (l *Link) nodeAt(addr string) *Node {
	colon := strings.LastIndexByte(addr, ':')
	host, port := addr[:max(colon, 0)], addr[colon+1:]
	if host == "" && l.last != nil {
		host = hostOf(l.last.Node.Addr)
	}
	addr = net.JoinHostPort(strings.Trim(host, "[]"), port)
	if node := l.deployment.NodeAt(addr); node != nil {
		return node
	}
	return &Node{Addr: addr}
}

// keyOf knows the commands that deletion, restoring and the reader of values send.
func keyOf(cmd redis.Cmder) (string, bool) {
	args, at := cmd.Args(), 1
	switch args[0] {
	case "XINFO", "XGROUP", "MEMORY", "OBJECT":
		at = 2
	case "EVAL", "EVAL_RO", "EVALSHA", "EVALSHA_RO":
		at = 3
	case "INFO", "CONFIG", "HELLO", "COMMAND":
		return "", false
	}
	if at >= len(args) {
		return "", false
	}
	if key, ok := args[at].(*string); ok {
		return *key, true
	}
	key, ok := args[at].(string)
	return key, ok
}
