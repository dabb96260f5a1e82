package watch

import (
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/serverinfo"
)

// pagingTime bounds the search for clients by their IDs.
const pagingTime = 500 * time.Millisecond

// clientList is one reading of the clients. Their Commands and BytesOut count from when they connected.
type clientList struct {
	at       time.Time
	clients  []listedClient
	unlisted int64
}

type listedClient struct {
	activity.Client
	// age and idle are in seconds.
	age, idle int64
}

// listClients asks for all clients at once if the server has room for that reply.
func (w *watcher) listClients() clientList {
	list := clientList{at: time.Now()}
	connected, _ := w.info.Int("connected_clients")
	if perReply := w.budget() / serverinfo.ClientLineBytes; connected > perReply {
		w.pageClients(&list, connected, perReply)
	} else if cmd := redis.NewStringCmd(w.ctx, "CLIENT", "LIST"); w.ask(activity.ClientList, cmd) {
		list.add(cmd.Val())
	}
	return list
}

// pageClients asks for ranges of IDs, which count up as clients connect. It works inwards from both
// ends, since pools connect when the server starts, and a storm's connections are new.
func (w *watcher) pageClients(list *clientList, connected, perReply int64) {
	own := redis.NewIntCmd(w.ctx, "CLIENT", "ID")
	if !w.ask(activity.ClientList, own) {
		return
	}
	received, _ := w.info.Int("total_connections_received")
	low, high := int64(1), own.Val()+max(0, received-w.receivedAtFirst)+perReply/2
	for page := 0; low <= high && int64(len(list.clients)) < connected && time.Since(list.at) < pagingTime; page++ {
		args := []any{"CLIENT", "LIST", "ID"}
		for low <= high && int64(len(args)) < perReply {
			if page%2 == 0 {
				args, high = append(args, high), high-1
			} else {
				args, low = append(args, low), low+1
			}
		}
		cmd := redis.NewStringCmd(w.ctx, args...)
		if !w.ask(activity.ClientList, cmd) {
			return
		}
		list.add(cmd.Val())
	}
	if low <= high {
		list.unlisted = max(0, connected-int64(len(list.clients)))
	}
}

func (l *clientList) add(reply string) {
	for line := range strings.Lines(reply) {
		if client := parseClient(line); client.Addr != "" {
			l.clients = append(l.clients, client)
		}
	}
}

// parseClient reads a line of CLIENT LIST. It copies what it keeps, so that the reply can be freed.
func parseClient(line string) (c listedClient) {
	for field := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(field, "=")
		number := func() int64 {
			n, _ := strconv.ParseInt(value, 10, 64) // a proxy may leave a field empty
			return n
		}
		switch name {
		case "id":
			c.ID = number()
		case "addr":
			c.Addr = strings.Clone(value)
		case "name":
			c.Name = strings.Clone(value[:min(len(value), activity.LongestName)])
		case "cmd":
			c.Command = strings.Clone(value)
		case "flags":
			c.Monitor, c.Replica, c.Primary = strings.Contains(value, "O"), strings.Contains(value, "S"), strings.Contains(value, "M")
		case "age":
			c.age = number()
		case "idle":
			c.idle = number()
		case "tot-mem":
			c.Memory = number()
		case "omem", "qbuf", "argv-mem", "multi-mem":
			c.Queued += number()
		case "tot-cmds":
			c.Commands, c.Counted = number(), true
		case "tot-net-out":
			c.BytesOut = number()
		}
	}
	return c
}

// compareClients lists the clients again, and keeps what they did since before.
func (w *watcher) compareClients(before clientList) {
	after, node := w.listClients(), w.node
	node.ClientSpan, node.UnlistedClients = after.at.Sub(before.at), after.unlisted
	earlier := make(map[int64]*listedClient, len(before.clients))
	for i, c := range before.clients {
		earlier[c.ID] = &before.clients[i]
	}
	span := int64(node.ClientSpan.Seconds()) + 1
	for _, c := range after.clients {
		if old := earlier[c.ID]; old != nil {
			c.Commands, c.BytesOut = c.Commands-old.Commands, c.BytesOut-old.BytesOut
		} else {
			c.New = c.age <= span
			c.Counted = c.Counted && c.New
		}
		if c.Active = c.idle < span; c.Name != ownName {
			node.Clients = append(node.Clients, c.Client)
		}
	}
}
