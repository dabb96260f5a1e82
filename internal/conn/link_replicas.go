package conn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/serverinfo"
)

const (
	// replicaWait is how long one WAIT lasts.
	replicaWait = 200 * time.Millisecond
	// leastReplicaPatience keeps a very short RetryFor from taking a busy moment for a stuck replica.
	leastReplicaPatience = 2 * time.Second
)

// ErrUnconfirmed means that changes were made on a primary whose successor may not have them.
var ErrUnconfirmed = errors.New("a failover may undo the last changes")

// RealReplicas leaves out the clients that only copy a server, such as
// redis-cli --replica. They listen on no port, and never confirm a write.
func RealReplicas(listed []serverinfo.Replica) []serverinfo.Replica {
	return slices.DeleteFunc(listed, func(r serverinfo.Replica) bool { return r.Port == "0" })
}

// replicaSet is a primary's replicas now, and the addresses of all that it was seen with.
type replicaSet struct {
	now  []serverinfo.Replica
	seen []string
}

func addressOf(r serverinfo.Replica) string { return net.JoinHostPort(r.Host, r.Port) }

func (s *replicaSet) update(listed []serverinfo.Replica) {
	s.now = RealReplicas(listed)
	for _, r := range s.now {
		if !slices.Contains(s.seen, addressOf(r)) {
			s.seen = append(s.seen, addressOf(r))
		}
	}
}

// departed returns the address of a replica that has left, if any has.
func (s *replicaSet) departed() string {
	for _, address := range s.seen {
		if !slices.ContainsFunc(s.now, func(r serverinfo.Replica) bool { return addressOf(r) == address }) {
			return address
		}
	}
	return ""
}

// awaitReplicas reads p's state until its replicas have confirmed what was written.
func (l *Link) awaitReplicas(ctx context.Context, p *Primary) error {
	patience := max(l.options.RetryFor, leastReplicaPatience)
	for start := time.Now(); ; {
		if err := p.readState(ctx); err != nil || l.options.IgnoreLag {
			return err
		}
		if lagging, err := p.lagging(ctx); err != nil || !lagging {
			return err
		}
		switch waited := time.Since(start); {
		case waited > patience:
			return fmt.Errorf("%w after %v for a replica that is behind: fix the replica, or add --ignore-lag", ErrUnavailable, patience)
		case waited > 3*replicaWait:
			l.Notifyf("Waiting for the replicas of %s to catch up; --ignore-lag would go on without them.", p.Node.Addr)
		}
		if err := Sleep(ctx, replicaWait/4); err != nil {
			return err
		}
	}
}

// lagging counts a replica that is still synchronising too, because all that is
// written meanwhile piles up in the primary's memory.
func (p *Primary) lagging(ctx context.Context) (bool, error) {
	replicas := p.replicas.now
	if len(replicas) == 0 {
		return false, nil
	}
	confirmed, err := p.conn.Do(ctx, "WAIT", len(replicas), replicaWait.Milliseconds()).Int()
	if IsReply(err) && !isTransient(err) {
		// Replicas report once a second, so a lag of one is none.
		return slices.ContainsFunc(replicas, func(r serverinfo.Replica) bool { return r.State != "online" || r.Lag > 1 }), nil
	}
	return confirmed < len(replicas), err
}

// ConfirmFirst makes the next command to each primary wait until its replicas
// have all that went before. That narrows the window in which a failover undoes
// a rename; it cannot close it.
func (l *Link) ConfirmFirst() {
	for _, p := range l.primaries {
		if len(p.replicas.now) > 0 {
			p.checked = time.Time{}
		}
	}
}

// Confirm ends a piece of work. It meets every primary once more, so that a
// failover which broke no connection is noticed too, and returns nil only if any
// replica that could take over has all that was written.
func (l *Link) Confirm(ctx context.Context) error {
	if l.deployment.Mode != ModeStandalone {
		l.refresh(ctx)
	}
	for _, node := range l.deployment.Shards() {
		used := l.primaries[node.Addr] != nil && l.primaries[node.Addr].Process != ""
		if node.Down && !used {
			continue
		}
		p := l.primaryAt(node)
		err := l.Recheck(ctx, p)
		if errors.Is(err, ErrBroken) {
			err = l.Recheck(ctx, p)
		}
		switch replica := p.replicas.departed(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && used:
			return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
		case replica != "" && !l.options.IgnoreLag:
			return fmt.Errorf("%w: the replica %s has left %s, and may be the primary now", ErrUnconfirmed, replica, node.Addr)
		}
	}
	if l.deployment.Mode == ModeSentinel && l.deployment.failingOver(ctx) {
		return fmt.Errorf("%w: the sentinels are replacing %s", ErrUnconfirmed, l.deployment.Shards()[0].Addr)
	}
	return ctx.Err()
}

// failingOver reports whether a sentinel is replacing the group's primary, or has.
// It asks them all, since only one knows of a failover that was forced on it.
func (d *Deployment) failingOver(ctx context.Context) bool {
	sentinels := slices.DeleteFunc(slices.Clone(d.Nodes), func(node *Node) bool { return node.Role != RoleSentinel || node.Down })
	states, named := make([]serverinfo.Info, len(sentinels)), make([][]string, len(sentinels))
	d.Visit(ctx, sentinels, func(i int, conn *Conn) error {
		state := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", d.Address.MasterName)
		address := redis.NewStringSliceCmd(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", d.Address.MasterName)
		err := conn.Exec(ctx, state, address)
		states[i], named[i] = state.Val(), address.Val()
		return err
	})
	ours := d.Shards()[0].Addr
	newest, newestEpoch := ours, int64(-1)
	for i, state := range states {
		if len(named[i]) != 2 {
			continue
		}
		if Monitored(state, RolePrimary).Addr == ours && containsFlag(state["flags"], "failover_in_progress", "o_down") {
			return true
		}
		if epoch, _ := state.Int("config-epoch"); epoch > newestEpoch {
			newest, newestEpoch = net.JoinHostPort(named[i][0], named[i][1]), epoch
		}
	}
	return newest != ours
}

func containsFlag(flags string, wanted ...string) bool {
	return slices.ContainsFunc(strings.Split(flags, ","), func(flag string) bool { return slices.Contains(wanted, flag) })
}
