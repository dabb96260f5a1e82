package live

import (
	"context"
	"fmt"
	"slices"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// Uncovered returns a source that stands for the slots which no node of a cluster serves, if there are any.
func Uncovered(d *conn.Deployment) []keyspace.Source {
	uncovered := d.UncoveredSlots()
	if uncovered == 0 {
		return nil
	}
	return []keyspace.Source{unreadable{"uncovered slots", fmt.Errorf(
		"no node serves %d of the cluster's %d slots: see `redis-cli --cluster check`", uncovered, keyspace.SlotCount)}}
}

// ConfirmSlots marks a shard's result as partial if its primary's slots are moving, or are no longer those that it had.
func ConfirmSlots(ctx context.Context, connection *conn.Conn, primary *conn.Node, shard *keyspace.Shard) error {
	nodes, err := connection.ClusterNodes(ctx)
	for _, node := range nodes {
		if node.ID == primary.ID && primary.ID != "" && (node.Migrating || !slices.Equal(node.Slots, primary.Slots)) {
			shard.Gapf("Slots were moving to or from this shard, so keys may be missing or counted twice: " +
				"run again when the resharding has ended.")
		}
	}
	return err
}
