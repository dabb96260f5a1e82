package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// NoDatabaseError is a cluster node's reply to SELECT, put in plain words.
type NoDatabaseError struct {
	db    int
	reply error
}

func (e *NoDatabaseError) Error() string {
	return fmt.Sprintf("this cluster has no database %d: name database 0, or none", e.db)
}

func (e *NoDatabaseError) Unwrap() error { return e.reply }

// lacksDatabase tells the replies of Redis and Valkey from a user's lack of permission.
func lacksDatabase(reply error) bool {
	return strings.Contains(reply.Error(), "not allowed in cluster mode") || strings.Contains(reply.Error(), "out of range")
}

// CheckDatabase fails if the deployment is a cluster that lacks database db, which
// every shard would otherwise report for itself. It asks a node, since a Valkey
// cluster may have several. Other failures are left for the scan to report.
func (d *Deployment) CheckDatabase(ctx context.Context, db *int) error {
	if d.Mode != ModeCluster || db == nil || *db == 0 {
		return nil
	}
	for _, node := range d.Shards() {
		conn, err := d.Dial(ctx, node)
		if err != nil {
			continue
		}
		err = conn.Select(ctx, *db)
		conn.Close()
		if missing, ok := errors.AsType[*NoDatabaseError](err); ok {
			return missing
		}
		break
	}
	return nil
}
