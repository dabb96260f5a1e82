package live

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

const (
	// unknownKeys stands for the size of a database that the server does not tell.
	unknownKeys = -1
	// mostSelectedDatabases ends the search behind a proxy that accepts any SELECT.
	mostSelectedDatabases = 1024
)

// databaseList is the databases that a scan will read.
type databaseList struct {
	databases []serverinfo.Database
	// othersHidden says that further databases may hold keys.
	othersHidden bool
	// isWhole says that no other database holds keys.
	isWhole bool
}

// keys is the sum over the databases, or unknownKeys.
func (v *databaseList) keys() int64 {
	var total int64
	for _, db := range v.databases {
		if db.Keys == unknownKeys {
			return unknownKeys
		}
		total += db.Keys
	}
	return total
}

// listDatabases lists the database only, or all that hold keys if only is nil.
func listDatabases(ctx context.Context, connection *conn.Conn, only *int) (*databaseList, error) {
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
		return selectEachDatabase(ctx, connection, only)
	}
	v := &databaseList{isWhole: true}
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

// selectEachDatabase does without INFO, by selecting one database after another.
func selectEachDatabase(ctx context.Context, connection *conn.Conn, only *int) (*databaseList, error) {
	v := new(databaseList)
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
		case conn.IsReply(err) || connection.DB() == mostSelectedDatabases:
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
