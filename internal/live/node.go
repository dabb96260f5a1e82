package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// windDown is how long a stopped scan may go on, to describe the largest keys it found.
const windDown = time.Second

// nodeSource reads one shard from node, which is the shard itself or its replica.
type nodeSource struct {
	deployment  *conn.Deployment
	shard, node *conn.Node
	options     ScanOptions
}

func (n *nodeSource) Name() string { return n.node.Addr }

func (n *nodeSource) onlyDB(filterDB *int) *int { return cmp.Or(n.deployment.Address.DB, filterDB) }

// Scan implements [keyspace.Source].
func (n *nodeSource) Scan(ctx context.Context, sink *keyspace.Sink) error {
	shard, start := sink.Shard, time.Now()
	shard.Kind, shard.Covered = keyspace.KindServer, new(0.0)
	share := 1.0
	if n.options.Sample != nil {
		share = n.options.Sample.shareOf(ctx, sink.Filter.DB)
	}
	s, err := conn.OpenSession(ctx, n.deployment, n.node, n.options.MaxLoad)
	if err != nil {
		return n.explainUnreachable(ctx, err)
	}
	defer func() { shard.Cost = s.Close(start) }()
	if n.deployment.Mode != conn.ModeStandalone && conn.CheckSameRole(n.node.Role, s.Conn.Server.Role) != nil {
		shard.Gapf("This node says that it is a %s, but the other nodes list it as a %s: run again after the failover.", s.Conn.Server.Role, n.node.Role)
	}

	state, err := readServerState(ctx, s, &sink.Needs)
	if err != nil {
		return err
	}
	n.describe(shard, s.Conn, state)
	if err := state.readClients(ctx, s, shard, false); err != nil {
		return err
	}
	if sink.Filter.Idle > 0 && state.isReplica() {
		shard.Notef("A replica does not see the reads of its primary, so keys that are idle here may be in use there.")
	}
	var v *databaseList
	if err := s.Retry(ctx, func(connection *conn.Conn) (err error) {
		v, err = listDatabases(ctx, connection, n.onlyDB(sink.Filter.DB))
		return err
	}); err != nil {
		return err
	}
	if !v.isWhole {
		shard.OnlyDB = n.onlyDB(sink.Filter.DB)
	}
	if v.othersHidden {
		shard.Gapf("Other databases may hold keys, but cannot be listed: grant +info +select, or name one with --db.")
	}
	if n.options.Sample != nil && v.keys() == unknownKeys {
		return errors.New("--sample needs the number of keys: grant +info or +dbsize")
	}

	scan := newScanner(s, sink, state)
	if n.deployment.Mode == conn.ModeCluster {
		scan.ownSlots(n.shard)
	}
	err = scan.read(ctx, v, share)
	scan.account(v, share, err == nil)
	if err == nil && v.isWhole {
		err = scan.compareWithMemory(ctx)
	}
	if err == nil {
		err = state.readClients(ctx, s, shard, share >= 1 && shard.Keys == shard.Scanned)
	}
	if err != nil {
		return err
	}
	if err := n.confirmUnchanged(ctx, s, shard); err != nil || n.deployment.Mode != conn.ModeSentinel {
		return err
	}
	return n.confirmWithSentinels(ctx, shard)
}

func (n *nodeSource) explainUnreachable(ctx context.Context, err error) error {
	if slots := n.shard.SlotCount(); slots > 0 {
		err = fmt.Errorf("%d of the cluster's %d slots were not read: %w", slots, keyspace.SlotCount, err)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case n.node.Down:
		return fmt.Errorf("%w (the node is marked as failed; --replica reads its replica, if it has one)", err)
	case n.deployment.Mode == conn.ModeCluster && errors.Is(err, conn.ErrUnreachable):
		return fmt.Errorf("%w (through a tunnel or port-forward, use --single-node)", err)
	}
	return err
}

func (n *nodeSource) describe(shard *keyspace.Shard, connection *conn.Conn, state *serverState) {
	shard.Now = connection.Now().UTC().Truncate(time.Millisecond)
	shard.Server, shard.Cluster = connection.Server.Product, connection.Server.Mode == conn.ModeCluster
	shard.Memory, shard.ReplicationID = state.memory, state.info["master_replid"]
	if db := n.deployment.Address.DB; db != nil && shard.ReplicationID != "" {
		shard.ReplicationID += "/" + strconv.Itoa(*db) // two databases of one server are no copies
	}
	switch {
	case state.info["master_link_status"] != "down":
	case state.info["master_link_down_since_seconds"] == "-1" || state.info["master_sync_in_progress"] == "1":
		shard.Gapf("This replica has not finished copying its primary: read the primary, or run again later.")
	default:
		shard.Notef("This replica lost its primary %s seconds ago: later changes are missing.", state.info["master_link_down_since_seconds"])
	}
	if shard.Cluster && n.deployment.Mode != conn.ModeCluster {
		shard.Notef("Only this node of its cluster was read.")
	}
}

// confirmUnchanged marks a result that a failover or a resharding may have spoilt.
func (n *nodeSource) confirmUnchanged(ctx context.Context, s *conn.Session, shard *keyspace.Shard) error {
	return s.Retry(ctx, func(connection *conn.Conn) error {
		hello := redis.NewMapStringInterfaceCmd(ctx, "HELLO", 2)
		if err := connection.Exec(ctx, hello); err != nil {
			return err
		}
		role, _ := hello.Val()["role"].(string)
		if err := conn.CheckSameRole(connection.Server.Role, conn.RoleOf(role)); err != nil || n.deployment.Mode != conn.ModeCluster {
			return err
		}
		return ConfirmSlots(ctx, connection, n.shard, shard)
	})
}

// confirmWithSentinels catches a failover that the old primary has not heard of:
// it keeps its role for some seconds, or for as long as it is cut off from them.
func (n *nodeSource) confirmWithSentinels(ctx context.Context, shard *keyspace.Shard) error {
	now, err := n.deployment.Refresh(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		shard.Notef("No sentinel answered after the scan, so it was not checked that the primary is still the same.")
	case now.Shards()[0].Addr != n.shard.Addr:
		shard.Gapf("A failover made %s the primary during the scan: run again.", now.Shards()[0].Addr)
	}
	return nil
}
