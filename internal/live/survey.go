package live

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

const (
	// unknownKeys stands for the size of a database that the server does not tell.
	unknownKeys = -1
	// mostProbedDatabases ends the search behind a proxy that accepts any SELECT.
	mostProbedDatabases = 1024
)

// inventory is the databases that a scan will read.
type inventory struct {
	databases []serverinfo.Database
	// othersHidden says that further databases may hold keys.
	othersHidden bool
	// isWhole says that no other database holds keys.
	isWhole bool
}

// keys is the sum over the databases, or unknownKeys.
func (v *inventory) keys() int64 {
	var total int64
	for _, db := range v.databases {
		if db.Keys == unknownKeys {
			return unknownKeys
		}
		total += db.Keys
	}
	return total
}

// takeInventory lists the database only, or all that hold keys if only is nil.
func takeInventory(ctx context.Context, connection *conn.Conn, only *int) (*inventory, error) {
	if only != nil {
		if err := connection.Select(ctx, *only); err != nil {
			return nil, withGrant(err, "+select")
		}
	}
	text, err := connection.Do(ctx, "INFO", "keyspace").Text()
	if err != nil && !conn.IsReply(err) {
		return nil, err
	}
	if redis.HasErrorPrefix(err, "BUSY") {
		return nil, conn.ErrBlocked
	}
	if !strings.Contains(text, "# Keyspace") {
		return probeDatabases(ctx, connection, only)
	}
	v := &inventory{isWhole: true}
	for _, db := range serverinfo.ParseInfo(text).Databases() {
		if only == nil || *only == db.Index {
			v.databases = append(v.databases, db)
		} else {
			v.isWhole = false
		}
	}
	if len(v.databases) == 0 {
		// One SCAN shows that the server is really empty: not loading, and no proxy.
		v.databases = []serverinfo.Database{{Index: connection.DB()}}
	}
	return v, nil
}

// probeDatabases does without INFO, by selecting one database after another.
func probeDatabases(ctx context.Context, connection *conn.Conn, only *int) (*inventory, error) {
	v := new(inventory)
	for {
		keys, err := connection.Do(ctx, "DBSIZE").Int64()
		if conn.IsReply(err) {
			keys = unknownKeys
		} else if err != nil {
			return nil, err
		}
		if keys != 0 || len(v.databases) == 0 {
			v.databases = append(v.databases, serverinfo.Database{Index: connection.DB(), Keys: keys})
		}
		if only != nil || connection.Server.Mode == conn.ModeCluster && !connection.Server.Product.Valkey {
			return v, nil
		}
		err = connection.Select(ctx, connection.DB()+1)
		switch {
		case conn.IsReply(err) || connection.DB() == mostProbedDatabases:
			v.othersHidden = err == nil || strings.Contains(err.Error(), "NOPERM") || redis.HasErrorPrefix(err, "BUSY") ||
				redis.HasErrorPrefix(err, "unknown command")
			return v, nil
		case err != nil:
			return nil, err
		}
	}
}

func withGrant(err error, grant string) error {
	if strings.Contains(err.Error(), "NOPERM") {
		return fmt.Errorf("%w: grant %s", err, grant)
	}
	return err
}

// survey is what a scan learns about its server before the first key.
type survey struct {
	// info holds the sections on memory and replication; it is empty if refused.
	info   serverinfo.Info
	memory *keyspace.MemoryUsage
	// compressesLists says that a list may take less than two bytes an element.
	compressesLists bool
}

func takeSurvey(ctx context.Context, s *conn.Session, needs *keyspace.Needs) (*survey, error) {
	memory, replication := redis.NewStringCmd(ctx, "INFO", "memory"), redis.NewStringCmd(ctx, "INFO", "replication")
	stats, databases := redis.NewCmd(ctx, "MEMORY", "STATS"), redis.NewStringCmd(ctx, "INFO", "keyspace")
	compression := redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "list-compress-depth")
	cmds := []redis.Cmder{memory, replication}
	if needs.Every.Has(keyspace.FieldBytes | keyspace.FieldExpiry) {
		cmds = append(cmds, stats, databases) // only a breakdown of all memory has use for them
	}
	if needs.Large != 0 && !needs.Every.Has(keyspace.FieldLength) {
		cmds = append(cmds, compression)
	}
	if _, err := s.Run(ctx, [][]redis.Cmder{cmds}); err != nil {
		return nil, err
	}
	v := &survey{info: serverinfo.ParseInfo(memory.Val() + "\n" + replication.Val() + "\n" + databases.Val())}
	v.memory = memoryUsageOf(v.info, conn.FieldsOf(stats.Val()), s.Conn.Server.Product)
	depth := compression.Val()["list-compress-depth"]
	v.compressesLists = depth != "" && depth != "0"
	return v, nil
}

// evictsByUse reports whether touching keys would change which ones are evicted.
func (v *survey) evictsByUse() bool {
	limit, _ := v.info.Int("maxmemory")
	policy := v.info["maxmemory_policy"]
	return limit > 0 && v.info["role"] != "slave" && (strings.HasSuffix(policy, "lru") || strings.HasSuffix(policy, "lfu"))
}

// explainScanError words the server's answer to a SCAN. It quotes only the
// code of a refusal, whose text may echo the command.
func explainScanError(err error) error {
	switch code := conn.ErrorCode(err); {
	case code == "NOPERM":
		return errors.New("this user may not run SCAN: grant +scan, or read a dump")
	case conn.Refused(err):
		return errors.New("the server does not offer SCAN, as is usual for a proxy: name the servers behind it, or read a dump")
	case code == "LOADING":
		return errors.New("the server is loading its data: run again when it has finished, or read its dump")
	case code == "MASTERDOWN":
		return errors.New("the replica has lost its primary and serves no stale data: read the primary, or a dump")
	}
	return fmt.Errorf("SCAN failed: %w", err)
}
