package snapshot

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

const (
	// helloChannel is where every Sentinel listens on each node that it watches.
	helloChannel = "__sentinel__:hello"
	// connectionBytes covers what two connections, their replies and the first use of their commands take of maxmemory.
	connectionBytes = 512 << 10
)

// Refusal says why a node is not asked for a snapshot.
type Refusal struct {
	Reason string
	// Remedy would make a snapshot possible. It may be empty.
	Remedy string
}

func (r *Refusal) Error() string {
	const scan = "leave out --snapshot to scan the keys instead"
	if r.Remedy == "" {
		return "no snapshot was taken, because " + r.Reason + ": " + scan
	}
	return "no snapshot was taken, because " + r.Reason + ": " + r.Remedy + ", or " + scan
}

var errNoInfo = &Refusal{"the server refuses INFO, so it is not known whether a fork is safe", "grant +info"}

// state is what a node says of itself just before it is asked.
type state struct {
	info     serverinfo.Info
	settings serverinfo.Settings
	// sentinels counts those that watch the node; it is negative if the node does not tell.
	sentinels int64
	// spareRAM is what the host has left for the pages that are copied.
	spareRAM int64
}

func (s *state) number(field string) int64 {
	n, _ := s.info.Int(field) // requiredFields are there
	return n
}

func (s *state) isReplica() bool { return s.info["role"] == "slave" }

// delay is how long the server waits for more replicas before it forks.
func (s *state) delay() time.Duration {
	seconds, _ := s.settings.Int("repl-diskless-sync-delay")
	return time.Duration(seconds) * time.Second
}

// requiredFields are those of INFO without which a hazard would go unseen.
var requiredFields = []string{
	"role", "connected_slaves", "repl_backlog_active", "repl_backlog_size", "loading", "rdb_bgsave_in_progress",
	"aof_rewrite_in_progress", "current_cow_size", "used_memory", "used_memory_rss", "maxmemory",
}

// look returns a connection on which SYNC is safe to send at this moment, or else a [Refusal] or the connection's failure.
func (s *Source) look(ctx context.Context) (*conn.Conn, *state, error) {
	connection, err := s.deployment.Dial(ctx, s.node)
	if err != nil {
		return nil, nil, err
	}
	now, err := readState(ctx, connection)
	if err == nil {
		if refusal := s.firstHazard(now); refusal != nil {
			err = refusal
		}
	}
	if err == nil {
		err = introduce(ctx, connection)
	}
	if err != nil {
		connection.Close()
		return nil, nil, err
	}
	return connection, now, nil
}

func readState(ctx context.Context, connection *conn.Conn) (*state, error) {
	info, config := redis.NewStringCmd(ctx, "INFO"), redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "*")
	listeners := redis.NewMapStringIntCmd(ctx, "PUBSUB", "NUMSUB", helloChannel)
	if err := connection.Exec(ctx, info, config, listeners); err != nil {
		return nil, err
	}
	now := &state{info: serverinfo.ParseInfo(info.Val()), settings: serverinfo.Settings{}, sentinels: -1}
	if count, told := listeners.Val()[helloChannel]; told {
		now.sentinels = count
	}
	for name, value := range config.Val() {
		now.settings.Set(name, serverinfo.Setting{Value: value})
	}
	if info.Err() != nil {
		return nil, errNoInfo
	}
	return now, nil
}

// firstHazard puts what waiting will not cure before what it may.
func (s *Source) firstHazard(now *state) *Refusal {
	for _, field := range requiredFields {
		if now.info[field] == "" {
			return &Refusal{Reason: "INFO does not show " + field + ", so it is not known whether a fork is safe (Redis 6.2 and later show it)"}
		}
	}
	for _, hazard := range []func(*state) *Refusal{writesToDisk, s.leavesGhost, s.lacksIdleTimes, isBusy, lacksRoom, s.lacksRAM} {
		if refusal := hazard(now); refusal != nil {
			return refusal
		}
	}
	return nil
}

// writesToDisk guards the last good dump. If that save failed, the server would also refuse all writes.
func writesToDisk(now *state) *Refusal {
	switch now.settings["repl-diskless-sync"].Value {
	case "yes":
		return nil
	case "":
		return &Refusal{
			"the server does not show repl-diskless-sync, so it might write the snapshot over its own dump file", "grant +config|get",
		}
	}
	return &Refusal{
		"repl-diskless-sync is no, so the server would write the snapshot over its own dump file",
		"run `CONFIG SET repl-diskless-sync yes` on this node",
	}
}

// leavesGhost lets a replica pass, since Sentinel takes new replicas only from a primary's list.
func (s *Source) leavesGhost(now *state) *Refusal {
	switch {
	case now.isReplica() || now.info.Mode() == string(conn.ModeCluster):
		return nil
	case now.sentinels > 0 || s.deployment.Mode == conn.ModeSentinel:
		return &Refusal{"Sentinel watches this primary, and would list redisops as a failed replica from then on", "name a working replica"}
	case now.sentinels < 0:
		return &Refusal{"the server refuses PUBSUB NUMSUB, so it is not known whether Sentinel watches it", "grant +pubsub|numsub"}
	}
	return nil
}

func (s *Source) lacksIdleTimes(now *state) *Refusal {
	switch policy := now.info["maxmemory_policy"]; {
	case !s.taker.options.ByIdleTime:
		return nil
	case !strings.HasSuffix(policy, "lru"):
		return &Refusal{Reason: "--idle needs idle times, which a snapshot does not have under maxmemory-policy " + policy}
	case s.node != s.shard && !s.taker.options.OnlyReplicas:
		return &Refusal{Reason: "--idle needs the primary's idle times, and this replica does not see the primary's reads"}
	}
	return nil
}

func isBusy(now *state) *Refusal {
	const wait = "run again when that has ended"
	if replica := syncingReplica(now.info, true); replica != "" {
		return &Refusal{"the server is sending a full copy to " + replica, wait}
	}
	for _, work := range []struct{ field, doing string }{
		{"loading", "loading its data"},
		{"master_sync_in_progress", "copying its primary"},
		{"rdb_bgsave_in_progress", "saving a dump"},
		{"aof_rewrite_in_progress", "rewriting its append-only file"},
		{"aof_rewrite_scheduled", "about to rewrite its append-only file"},
		{"module_fork_in_progress", "running a module's child process"},
	} {
		if now.info[work.field] == "1" {
			return &Refusal{"the server is " + work.doing, wait}
		}
	}
	if now.info["master_link_status"] == "down" {
		return &Refusal{"this replica has lost its primary, and cannot send a snapshot without it", "name the primary"}
	}
	return nil
}

// syncingReplica names one that waits for a full copy or is being sent one. Clients that
// only want the dump, as we do, announce no port.
func syncingReplica(info serverinfo.Info, orClient bool) string {
	for _, replica := range info.Replicas() {
		switch {
		case replica.State == "online":
		case replica.Port != "0":
			return "the replica " + replica.Host + ":" + replica.Port
		case orClient:
			return "a client at " + replica.Host
		}
	}
	return ""
}

// lacksRoom guards against evictions and refused writes. A server's first replica makes it keep
// a backlog, which counts towards maxmemory and stays for repl-backlog-ttl.
func lacksRoom(now *state) *Refusal {
	if now.isReplica() && now.settings[serverinfo.Canonical("replica-ignore-maxmemory")].Value == "yes" {
		return nil
	}
	needed, purpose := int64(connectionBytes), "its connections"
	if now.info["repl_backlog_active"] != "1" {
		needed += now.number("repl_backlog_size") / 4 * 5 // the allocator rounds up
		purpose = "a replication backlog and its connections"
	}
	room := conn.RoomOf(now.info)
	if room.Free() >= needed {
		return nil
	}
	harm := "refuse writes"
	if room.Evicts() {
		harm = "evict keys"
	}
	return &Refusal{Reason: fmt.Sprintf("the server has %s free below maxmemory, and a snapshot needs %s for %s, so it would %s",
		keyspace.FormatSize(max(room.Free(), 0)), keyspace.FormatSize(needed), purpose, harm)}
}

// lacksRAM also sets spareRAM. Every page that is written while the child lives is copied. That is
// taken to be half of them, or twice as many as during the last save; the watch ends a transfer that copies more.
func (s *Source) lacksRAM(now *state) *Refusal {
	resident := max(now.number("used_memory_rss"), now.number("used_memory"))
	ram, taken := s.taker.options.RAM, resident
	if ram == 0 {
		const give = "give the memory that it may use with --ram"
		if now.number("process_id") == 1 {
			return &Refusal{"the server runs in a container and does not know its memory limit, so a fork may not fit", give}
		}
		if ram = now.number("total_system_memory"); ram == 0 {
			return &Refusal{"the server does not show how much RAM its host has, so a fork may not fit", give}
		}
		for addr, bytes := range s.host.resident {
			if addr != s.node.Addr {
				taken += bytes
			}
		}
	}
	now.spareRAM = ram - ram/10 - taken // a tenth is left to the system
	needed := min(resident, max(resident/2, 2*now.number("rdb_last_cow_size"), 2*now.number("aof_last_cow_size")))
	if now.spareRAM >= needed {
		return nil
	}
	return &Refusal{Reason: fmt.Sprintf("memory is short: a fork may copy %s, and only %s of the %s of RAM can be spared",
		keyspace.FormatSize(needed), keyspace.FormatSize(max(now.spareRAM, 0)), keyspace.FormatSize(ram))}
}

// introduce tells the server what kind of replica this is. Without "capa eof" it would save to its disk,
// without "rdb-only" it would keep every write for us, and without a version Valkey fails on field TTLs.
func introduce(ctx context.Context, connection *conn.Conn) error {
	cmds := []redis.Cmder{redis.NewCmd(ctx, "REPLCONF", "capa", "eof"), redis.NewCmd(ctx, "REPLCONF", "rdb-only", 1)}
	if product := connection.Server.Product; product.Valkey {
		version := fmt.Sprintf("%d.%d.%d", product.Version[0], product.Version[1], product.Version[2])
		cmds = append(cmds, redis.NewCmd(ctx, "REPLCONF", "version", version))
	}
	if err := connection.Exec(ctx, append(cmds, redis.NewCmd(ctx, "HELLO", 2, "SETNAME", "redisops"))...); err != nil {
		return err
	}
	for _, cmd := range cmds[:2] {
		if cmd.Err() != nil {
			return refusedCommand("REPLCONF", cmd.Err().Error())
		}
	}
	return nil
}

func refusedCommand(name, reply string) *Refusal {
	switch {
	case serverinfo.IsDenial(reply):
		return &Refusal{"this user may not run " + name, "grant +sync +replconf"}
	case serverinfo.IsUnknownCommand(reply):
		return &Refusal{"the server does not offer " + name + ", like most managed services", "read one of its backups"}
	}
	return &Refusal{Reason: "the server answered " + name + " with " + strconv.Quote(reply)}
}
