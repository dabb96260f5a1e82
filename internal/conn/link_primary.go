package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/serverinfo"
)

const (
	// checkEvery bounds how far replicas fall behind, some 5 MB of a drain at full
	// speed, and how old the reading of a server's room is.
	checkEvery = 200 * time.Millisecond
	// longestHurriedRest is the most that a link in a hurry rests before a batch.
	longestHurriedRest = 10 * time.Millisecond
)

// ErrReplica is the end of a sentence that begins with a server's address.
var ErrReplica = errors.New("is a replica: name its primary")

// Primary is one server of a [Link]. Its pacer outlives its connections.
type Primary struct {
	Node *Node
	// Process is the run ID of the server last connected to, or else its address.
	Process string
	// Server is what that server said about itself.
	Server Identity
	// Room is as of the last check.
	Room Room

	conn  *Conn
	pacer *Pacer
	// checked is when it was last seen to be a primary whose replicas keep up.
	checked  time.Time
	replicas replicaSet
	// taken bounds what has been added to its memory since [Link.TakeRoom] last read the room.
	taken int64
	// evictedKeys is the counter's last reading, or -1, and evicted its rise since the first.
	evictedKeys, evicted int64
}

// Connection is for reads that need no routing, after [Link.Ready]. If one fails, call [Primary.Drop].
func (p *Primary) Connection() (*Conn, *Pacer) { return p.conn, p.pacer }

// Connected reports false after a connection has broken, until the next use.
func (p *Primary) Connected() bool { return p.conn != nil }

// Drop closes the connection. The next use makes a new one.
func (p *Primary) Drop() {
	if p.conn != nil {
		p.conn.Close()
		p.conn, p.checked = nil, time.Time{}
	}
}

// Now is the server's time in Unix milliseconds, as far as it is known, and otherwise ours.
func (p *Primary) Now() int64 {
	if p == nil || p.conn == nil {
		return time.Now().UnixMilli()
	}
	return p.conn.Now().UnixMilli()
}

// StandsAlone reports whether it is known to be no cluster node, and so takes keys of any slots in one command.
func (p *Primary) StandsAlone() bool {
	return p != nil && p.Server.Mode == ModeStandalone && p.Server.RunID != ""
}

func (l *Link) primaryAt(node *Node) *Primary {
	p := l.primaries[node.Addr]
	if p == nil {
		p = &Primary{pacer: NewPacer(l.options.MaxLoad), evictedKeys: -1}
		l.primaries[node.Addr] = p
	}
	p.Node = node
	return p
}

// Evicted is how many keys the primaries evicted between the link's first and
// last look at each. It is nil if one of them does not tell.
func (l *Link) Evicted() *int64 {
	var evicted int64
	for _, p := range l.primaries {
		if p.evictedKeys < 0 && p.Process != "" {
			return nil
		}
		evicted += p.evicted
	}
	return &evicted
}

// Ready returns when p is connected, rested and not ahead of its replicas. As
// it speaks to a server that has been left alone for long, a connection that
// was closed meanwhile is found out before a write could be lost on it.
func (l *Link) Ready(ctx context.Context, p *Primary) error {
	rest := time.Until(p.pacer.due)
	if l.hurried {
		rest = min(rest, longestHurriedRest)
	}
	if err := Sleep(ctx, rest); err != nil {
		return err
	}
	if err := l.connect(ctx, p); err != nil {
		p.Drop() // after Ctrl-C too: it may not have selected its database yet
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", p.Node.Addr, err))
	}
	if l.hurried || time.Since(p.checked) <= checkEvery {
		return nil
	}
	if err := l.awaitReplicas(ctx, p); err != nil {
		p.Drop()
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", p.Node.Addr, err))
	}
	p.checked = time.Now()
	return nil
}

// Recheck is Ready with a new reading of the room.
func (l *Link) Recheck(ctx context.Context, p *Primary) error {
	p.checked = time.Time{}
	return l.Ready(ctx, p)
}

func (l *Link) connect(ctx context.Context, p *Primary) error {
	if p.conn != nil {
		return nil
	}
	conn, err := l.deployment.Dial(ctx, p.Node)
	if err != nil {
		return err
	}
	p.conn = conn
	if conn.Server.Role == RoleReplica {
		return ErrReplica
	}
	if l.Meet != nil {
		if err := l.Meet(ctx, conn); err != nil {
			return err
		}
	}
	if process := cmp.Or(conn.Server.RunID, p.Node.Addr); process != p.Process {
		p.Process, p.Server, p.replicas, p.evictedKeys = process, conn.Server, replicaSet{}, -1
	}
	if err := conn.Prepare(ctx); err != nil {
		return err
	}
	if err := conn.Exec(ctx, conn.Naming(ctx, l.clientName)); err != nil {
		return err
	}
	return conn.Select(ctx, l.db)
}

// readState makes sure that p is still a primary, and notes its room, evictions
// and replicas. Of a server that refuses INFO nothing is learned.
func (p *Primary) readState(ctx context.Context) error {
	// Before Redis 7.0 INFO takes one section.
	var cmds []redis.Cmder
	for _, section := range []string{"memory", "stats", "replication"} {
		cmds = append(cmds, redis.NewStringCmd(ctx, "INFO", section))
	}
	if err := p.conn.Exec(ctx, cmds...); err != nil {
		return err
	}
	var text strings.Builder
	for _, cmd := range cmds {
		text.WriteString(cmd.(*redis.StringCmd).Val())
	}
	info := serverinfo.ParseInfo(text.String())
	if role := info["role"]; role == "" {
		return nil
	} else if RoleOf(role) != RolePrimary {
		return ErrReplica
	}
	p.Room = RoomOf(info)
	p.replicas.update(info.Replicas())
	if count, told := info.Int("evicted_keys"); told {
		if p.evictedKeys >= 0 {
			p.evicted += max(0, count-p.evictedKeys) // CONFIG RESETSTAT lowers it
		}
		p.evictedKeys = count
	}
	return nil
}

// putOffRest lets the next batch leave at once. The function that it returns adds
// what was left of the rest to the one after that batch.
func (p *Pacer) putOffRest() (makeUp func()) {
	owed := max(time.Until(p.due), 0)
	p.due = p.due.Add(-owed)
	return func() { p.due = p.due.Add(owed) }
}
