package watch

import (
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/conn"
)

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

func (w *watcher) listClients() clientList {
	list := clientList{at: time.Now()}
	connected, _ := w.info.Int("connected_clients")
	received, _ := w.info.Int("total_connections_received")
	listing := conn.ClientListing{
		Connected: connected, Newer: max(0, received-w.receivedAtFirst), Budget: w.budget(),
		Ask: func(cmd redis.Cmder) bool { return w.ask(activity.ClientList, cmd) },
	}
	if !listing.Read(w.ctx, list.add) && len(list.clients) > 0 {
		list.unlisted = max(0, connected-int64(len(list.clients)))
	}
	return list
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
