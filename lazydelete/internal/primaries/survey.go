// Package primaries learns which servers a deletion or a restore is for, and
// knows them again afterwards. Start at [Ask].
package primaries

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// Survey is what a deployment's primaries say about themselves.
type Survey struct {
	// Name is the address as given, less its database.
	Name string
	// RunIDs name their processes, and Lineage their data sets.
	RunIDs, Lineage []string
	// Told says that they answer INFO. Only then are Replicas and the databases known.
	Told     bool
	Replicas int64
	// Expiring counts the keys with a TTL, in all databases. Rooms are by address.
	Expiring int64
	Rooms    map[string]conn.Room
	// TooFullToScan lists those on which the first use of a scan's commands would take memory that they lack.
	TooFullToScan []string
	// ReadsCountAsUse says that reading a key resets its idle time on one of them.
	ReadsCountAsUse bool
	// NoLengths, unless empty, says why keys are not to be asked for their lengths or members.
	NoLengths string

	// databases are those that hold keys.
	databases []int
	cluster   bool
}

// Ask refuses a replica. It passes over a shard that is out of reach, which
// whatever needs that shard then reports.
func Ask(ctx context.Context, deployment *conn.Deployment) (*Survey, error) {
	address := deployment.Address
	address.DB = nil
	s := &Survey{Name: address.String(), Told: true, Rooms: map[string]conn.Room{}}
	var failures []error
	shards := deployment.Shards()
	for _, node := range shards {
		if err := s.ask(ctx, deployment, node); errors.Is(err, conn.ErrReplica) {
			return nil, fmt.Errorf("%s %w", node.Addr, err)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", node.Addr, err))
		}
	}
	if len(failures) == len(shards) {
		return nil, errors.Join(append(failures, errors.New("no primary can be reached"))...)
	}
	slices.Sort(s.databases)
	s.databases = slices.Compact(s.databases)
	return s, ctx.Err()
}

func (s *Survey) ask(ctx context.Context, deployment *conn.Deployment, node *conn.Node) error {
	connection, err := deployment.Dial(ctx, node)
	if err != nil {
		return err
	}
	defer connection.Close()
	if connection.Server.Role == conn.RoleReplica {
		return conn.ErrReplica
	}
	info, err := connection.Info(ctx, "default")
	if err != nil {
		return err
	}
	room := conn.RoomOf(info)
	s.Rooms[node.Addr] = room
	if err := connection.Prepare(ctx); err != nil {
		return err
	}
	// A server that refuses writes already loses no more by a few commands, and a good plan is what ends that.
	spare := room.Evicts() || room.Free() > 0
	if spare && connection.LacksRoomForLengths() {
		s.NoLengths = "the server has too little free memory for more commands"
	} else if !connection.NoTouch && room.EvictsByUse() {
		s.NoLengths = "on this server that counts as using a key, and would change which keys it evicts"
	}
	if spare && connection.LacksRoomFor("scan", "type", "memory|usage", "pexpiretime") {
		s.TooFullToScan = append(s.TooFullToScan, node.Addr)
	}
	s.ReadsCountAsUse = s.ReadsCountAsUse || !connection.NoTouch
	if connection.Server.RunID != "" {
		s.RunIDs = append(s.RunIDs, connection.Server.RunID)
	}
	s.Lineage = append(s.Lineage, lineage(connection.Server, info)...)
	s.Replicas += int64(len(conn.RealReplicas(info.Replicas())))
	s.Told = s.Told && info != nil
	s.cluster = connection.Server.Mode == conn.ModeCluster
	for _, database := range info.Databases() {
		s.databases = append(s.databases, database.Index)
		s.Expiring += database.Expires
	}
	return nil
}

// OnlyDatabase is the one to act on when the user names none.
func (s *Survey) OnlyDatabase() (int, error) {
	switch {
	case len(s.databases) > 1:
		return 0, fmt.Errorf("databases %s all hold keys, but a run changes only one: name it with --db", wording.Numbers(s.databases))
	case len(s.databases) == 1:
		return s.databases[0], nil
	case !s.Told && !s.cluster:
		return 0, errors.New("the server refuses INFO, so it is not known which databases hold keys: name one with --db")
	}
	return 0, nil
}

// lineage lists the IDs by which a primary's data set can be known again: a
// promoted replica keeps the replication ID of the primary it followed.
func lineage(server conn.Identity, replication serverinfo.Info) []string {
	ids := []string{server.RunID, replication["master_replid"], replication["master_replid2"]}
	return slices.DeleteFunc(ids, func(id string) bool { return strings.Trim(id, "0") == "" })
}

// Admit is for [conn.Link.Meet]. It lets work that was planned on the known
// processes go on at another only if that has their data set, as descends tells.
// A cluster and sentinels vouch for their own.
func Admit(ctx context.Context, mode conn.Mode, connection *conn.Conn, known []string, descends func(lineage []string) bool) error {
	id := connection.Server.RunID
	if id == "" || len(known) == 0 || slices.Contains(known, id) || mode != conn.ModeStandalone {
		return nil
	}
	replication, err := connection.Info(ctx, "replication")
	if err == nil && !descends(lineage(connection.Server, replication)) {
		return conn.ErrOtherServer
	}
	return err
}

// DescendsTo reports whether a server with these IDs holds the data set that was surveyed.
func (s *Survey) DescendsTo(lineage []string) bool {
	return slices.ContainsFunc(lineage, func(id string) bool { return slices.Contains(s.Lineage, id) })
}
