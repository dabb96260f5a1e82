package live

import (
	"context"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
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
	compression := redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "list-compress-depth")
	cmds := []redis.Cmder{memory, replication}
	if needs.Overhead {
		cmds = append(cmds, stats, databases)
	}
	if needs.Large != 0 {
		cmds = append(cmds, compression)
	}
	if _, err := s.Run(ctx, [][]redis.Cmder{cmds}); err != nil {
		return nil, err
	}
	state := &serverState{info: serverinfo.ParseInfo(memory.Val() + "\n" + replication.Val() + "\n" + databases.Val())}
	state.memory = memoryUsageOf(state.info, conn.FieldsOf(stats.Val()), s.Conn.Server.Product)
	depth := compression.Val()["list-compress-depth"]
	state.compressesLists = depth != "" && depth != "0"
	return state, nil
}

// isReplica says that the server evicts and expires nothing by itself.
func (s *serverState) isReplica() bool { return s.info["role"] == "slave" }
