package watch

import (
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/serverinfo"
)

// pagingTime bounds the search for clients by their IDs.
const pagingTime = 500 * time.Millisecond

// clientList is one reading of the clients.
type clientList struct {
	at       time.Time
	clients  serverinfo.Clients
	unlisted int64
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
	l.clients = append(l.clients, serverinfo.ParseClients(reply)...)
}

// compareClients lists the clients again, and keeps what they did since before.
func (w *watcher) compareClients(before clientList) {
	after, node := w.listClients(), w.node
	node.ClientSpan, node.UnlistedClients = after.at.Sub(before.at), after.unlisted
	earlier := make(map[int64]*serverinfo.ClientUse, len(before.clients))
	for i, c := range before.clients {
		earlier[c.ID] = &before.clients[i].Use
	}
	span := int64(node.ClientSpan.Seconds()) + 1
	for _, listed := range after.clients {
		c := activity.Client{Client: listed}
		if old := earlier[c.ID]; old != nil {
			c.Use.Commands, c.Use.BytesOut = c.Use.Commands-old.Commands, c.Use.BytesOut-old.BytesOut
		} else {
			c.New = c.Use.Age <= span
			c.Use.Counted = c.Use.Counted && c.New
		}
		c.Active = c.Use.Idle < span && c.Use.Command != "NULL" && (c.Use.Commands > 0 || !c.Use.Counted)
		if c.Name != ownName {
			node.Clients = append(node.Clients, c)
		}
	}
}
