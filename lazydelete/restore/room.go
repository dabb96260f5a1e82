package restore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete"
)

// longStringBytes bounds the room for one piece of a string; see [value.Reader.SizeStrings].
const longStringBytes = 128 << 10

// roomFor bounds what one command adds to a server's memory while it runs: its
// text in the query buffer and in the value, and each element's bookkeeping.
func roomFor(command value.Command) int64 {
	const argumentBytes = 96
	var room int64
	for _, arg := range command.Args {
		room += 2*int64(len(arg)) + argumentBytes
	}
	if string(command.Args[0]) == "SETRANGE" && len(command.Args[3]) == 1 { // it makes the string, at its full length
		offset, _ := strconv.ParseInt(string(command.Args[2]), 10, 64)
		room += offset
	}
	return room
}

// needs adds up the memory that each node must have free.
type needs struct{ nodes []*nodeNeed }

type nodeNeed struct {
	addr string
	room conn.Room
	// net is the growth so far, and peak the most that it has been.
	net, peak int64
}

// add counts a key that takes the place of one of freed bytes, once it is whole.
func (n *needs) add(p *conn.Primary, k *foreseen, freed int64) {
	if p == nil {
		return
	}
	at := slices.IndexFunc(n.nodes, func(node *nodeNeed) bool { return node.addr == p.Node.Addr })
	if at < 0 {
		at = len(n.nodes)
		n.nodes = append(n.nodes, &nodeNeed{addr: p.Node.Addr})
	}
	node := n.nodes[at]
	node.room = p.Room
	node.net += k.bytes
	incoming := k.commandBytes
	if k.Type == keyspace.TypeString {
		incoming = min(incoming, longStringBytes)
	}
	node.peak = max(node.peak, node.net+incoming+conn.ReserveBytes)
	node.net -= freed
}

func (n *needs) byNode() []lazydelete.NodeRoom {
	rooms := []lazydelete.NodeRoom{}
	for _, node := range n.nodes {
		rooms = append(rooms, lazydelete.NewNodeRoom(node.addr, node.peak, node.room))
	}
	slices.SortFunc(rooms, func(a, b lazydelete.NodeRoom) int { return strings.Compare(a.Node, b.Node) })
	return rooms
}

// Refusal is nil unless a node lacks the room for its keys, and the request does not accept that.
func (p *Plan) Refusal() error {
	var lines []string
	evicts := false
	for _, node := range p.Expected.Nodes {
		if !node.Fits() {
			lines = append(lines, fmt.Sprintf("%s needs about %s, and has %s free under maxmemory, which is %s too little", node.Node,
				keyspace.FormatSize(node.NeededBytes), keyspace.FormatSize(*node.FreeBytes), keyspace.FormatSize(node.NeededBytes-*node.FreeBytes)))
			evicts = evicts || node.Policy != "noeviction"
		}
	}
	if len(lines) == 0 || p.request.AllowEvictions {
		return nil
	}
	return fmt.Errorf("nothing was written, because the keys do not fit: %s. %s", strings.Join(lines, "; "), roomAdvice(evicts))
}

func roomAdvice(evicts bool) string {
	if evicts {
		return "The server would evict other keys to make room. Raise maxmemory, restore to another server, or accept that with --allow-evictions"
	}
	return "The server would refuse writes, also from your application. Free some memory or raise maxmemory, or restore to another server"
}
