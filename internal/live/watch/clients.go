package watch

import (
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

// clientList is one reading of the clients.
type clientList struct {
	at       time.Time
	clients  serverinfo.Clients
	unlisted int64
}

func (w *watcher) listClients() clientList {
	list := clientList{at: time.Now()}
	connected, _ := w.info.Int("connected_clients")
	received, _ := w.info.Int("total_connections_received")
	listing := conn.ClientListing{
		Connected: connected, Newer: max(0, received-w.receivedAtFirst), Budget: w.budget(),
		Ask: func(cmd redis.Cmder) bool { return w.ask(activity.ClientList, cmd) },
	}
	if !listing.Read(w.ctx, list.add) {
		list.unlisted = max(0, connected-int64(len(list.clients)))
	}
	return list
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
