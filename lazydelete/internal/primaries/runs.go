package primaries

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

const clientNamePrefix = "redisops-"

// ClientName is the name of a run's connections, by which [LiveRuns] finds it.
func ClientName(run string) string { return clientNamePrefix + run }

// LiveRuns lists the runs that have a connection to any primary, from whichever
// machine. It reports false if a primary does not list all its clients.
func LiveRuns(ctx context.Context, deployment *conn.Deployment) (runs map[string]bool, told bool) {
	runs, told = map[string]bool{}, true
	for _, node := range deployment.Shards() {
		connection, err := deployment.Dial(ctx, node)
		if err != nil {
			continue
		}
		clients, whole := listClients(ctx, connection)
		connection.Close()
		told = told && whole
		for _, client := range clients {
			if run, ok := strings.CutPrefix(client.Name, clientNamePrefix); ok {
				runs[run] = true
			}
		}
	}
	return runs, told
}

// listClients asks in replies that fit the server's free memory.
func listClients(ctx context.Context, connection *conn.Conn) (clients serverinfo.Clients, whole bool) {
	const leastBytes, mostBytes = 1 << 20, 8 << 20 // the least holds 2,000 clients, since a search by ID may not find them all
	info, _ := connection.Info(ctx, "default")     // the next command finds a broken connection
	connected, _ := info.Int("connected_clients")
	ask := func(cmd redis.Cmder) bool { return connection.Exec(ctx, cmd) == nil && cmd.Err() == nil }
	return conn.ClientListing{Connected: connected, Budget: conn.RoomOf(info).Budget(leastBytes, mostBytes), Ask: ask}.Clients(ctx)
}
