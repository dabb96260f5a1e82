package live

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/facts"
	"redisops/internal/serverinfo"
)

// serverState is what a scan learns about its server before the first key.
type serverState struct {
	// info holds the sections on memory and replication; it is empty if refused.
	info   serverinfo.Info
	memory *keyspace.MemoryUsage
	// compressesLists says that a list may take less than two bytes an element.
	compressesLists bool
}

func readServerState(ctx context.Context, s *conn.Session, needs *keyspace.Needs) (*serverState, error) {
	memory, replication := redis.NewStringCmd(ctx, "INFO", "memory"), redis.NewStringCmd(ctx, "INFO", "replication")
	stats, databases := redis.NewCmd(ctx, "MEMORY", "STATS"), redis.NewStringCmd(ctx, "INFO", "keyspace")
	clients := redis.NewStringCmd(ctx, "INFO", "clients")
	compression := redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "list-compress-depth")
	cmds := []redis.Cmder{memory, replication}
	if needs.Overhead {
		cmds = append(cmds, databases, clients)
	}
	if needs.Overhead && !s.Conn.Spares("memory|stats") {
		cmds = append(cmds, stats)
	}
	if needs.Large != 0 && !s.Conn.Spares("config|get") {
		cmds = append(cmds, compression)
	}
	if _, err := s.Run(ctx, [][]redis.Cmder{cmds}); err != nil {
		return nil, err
	}
	state := &serverState{info: serverinfo.ParseInfo(strings.Join([]string{memory.Val(), replication.Val(), databases.Val(), clients.Val()}, "\n"))}
	state.memory = memoryUsageOf(state.info, conn.FieldsOf(stats.Val()), s.Conn.Server.Product)
	depth := compression.Val()["list-compress-depth"]
	state.compressesLists = depth != "" && depth != "0"
	return state, nil
}

// readClients corrects INFO's figure for clients by their list, and names the largest. It asks
// only if INFO shows large buffers, or if the keys that were read leave half the memory unexplained.
func (s *serverState) readClients(ctx context.Context, session *conn.Session, shard *keyspace.Shard, keysAreRead bool) (err error) {
	connected, counted := s.info.Int("connected_clients")
	if !counted || s.memory == nil || shard.Clients != nil {
		return nil
	}
	rest := s.memory.Used - shard.Bytes
	if !s.info.ClientsHoldMuch() && (!keysAreRead || rest < max(serverinfo.NotableBuffers, s.memory.Used/2)) {
		return nil
	}
	all, whole := conn.ClientListing{Connected: connected, Budget: facts.ReplyBudget(conn.RoomOf(s.info)), Ask: func(cmd redis.Cmder) bool {
		_, err = session.Run(ctx, [][]redis.Cmder{{cmd}})
		return err == nil && cmd.Err() == nil
	}}.Clients(ctx)
	if held := all.WithoutReplicas().Bytes(); held >= serverinfo.NotableBuffers && (whole || held > s.info.ClientBytes()) {
		s.memory.Clients = &held
	}
	shard.Clients = append(serverinfo.Clients{}, all.Outstanding()...) // not nil, so that they are not asked for again
	return err
}

// isReplica says that the server evicts and expires nothing by itself.
func (s *serverState) isReplica() bool { return s.info["role"] == "slave" }
