package primaries

import (
	"context"
	"errors"
	"fmt"

	"redisops/internal/conn"
	"redisops/internal/wording"
)

// RuleOutReplicaReads returns nil if no replica has served a read since it started, and otherwise says which may have.
func (s *Survey) RuleOutReplicaReads(ctx context.Context, d *conn.Deployment) error {
	if s.Replicas == 0 {
		return nil
	}
	for _, primary := range d.Shards() {
		replicas, err := d.ReplicasInTouch(ctx, primary)
		if err != nil {
			return fmt.Errorf("%s: %w", primary.Addr, err)
		}
		if len(replicas) == 0 {
			return fmt.Errorf("the replicas of %s cannot be asked", primary.Addr)
		}
		failures := d.Visit(ctx, replicas, func(_ int, replica *conn.Conn) error {
			info, err := replica.Info(ctx, "stats")
			switch reads, known := info.Int("keyspace_hits"); {
			case err != nil:
				return err
			case !known:
				return errors.New("this replica does not count its reads")
			case reads > 0:
				return errors.New("this replica has served " + wording.Plural(reads, "read"))
			}
			return nil
		})
		if len(failures) > 0 {
			return failures[0]
		}
	}
	return nil
}
