package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

const (
	clientNamePrefix = "redisops-"
	// checkEvery bounds how far replicas fall behind: some 5 MB of a drain at full speed.
	checkEvery = 200 * time.Millisecond
	// replicaWait is how long one WAIT lasts.
	replicaWait = 200 * time.Millisecond
)

var errReplica = errors.New("is a replica: name its primary")

// peer is one primary. Its pacer outlives its connections.
type peer struct {
	node  *conn.Node
	conn  *conn.Conn
	pacer *conn.Pacer
	// process is the run ID of the server last connected to, or else its address.
	process string
	// standsAlone says that it is known to be no cluster node, and so takes keys of any slots in one command.
	standsAlone bool
	// checked is when it was last seen to be a primary whose replicas keep up.
	checked time.Time
	// replicas is how many it had then, or unknown.
	replicas int
}

func (p *peer) drop() {
	if p.conn != nil {
		p.conn.Close()
		p.conn, p.checked = nil, time.Time{}
	}
}

func (l *link) peerAt(node *conn.Node) *peer {
	p := l.peers[node.Addr]
	if p == nil {
		p = &peer{pacer: conn.NewPacer(l.options.MaxLoad)}
		l.peers[node.Addr] = p
	}
	p.node = node
	return p
}

// ready returns when p is connected, rested and not ahead of its replicas. As
// it speaks to a server that has been left alone for long, a connection that
// was closed meanwhile is found out before a write could be lost on it.
func (l *link) ready(ctx context.Context, p *peer) error {
	err := p.pacer.Wait(ctx)
	if err == nil {
		if err = l.connect(ctx, p); err != nil {
			p.drop() // after Ctrl-C too: it may not have selected its database yet
		}
	}
	for waits := 0; err == nil && time.Since(p.checked) > checkEvery; waits++ {
		var lagging bool
		if lagging, err = l.check(ctx, p); err == nil && !lagging {
			p.checked = time.Now()
		} else if err == nil {
			if waits > 2 {
				l.options.notify("Waiting for the replicas of %s to catch up; --ignore-lag would go on without them.", p.node.Addr)
			}
			err = conn.Sleep(ctx, replicaWait/4)
		}
	}
	if err != nil && !errors.Is(err, ctx.Err()) {
		p.drop()
		return fmt.Errorf("%s: %w", p.node.Addr, err)
	}
	return err
}

func (l *link) connect(ctx context.Context, p *peer) error {
	if p.conn != nil {
		return nil
	}
	connection, err := l.deployment.Dial(ctx, p.node)
	if err != nil {
		return err
	}
	p.conn, p.process = connection, cmp.Or(connection.Server.RunID, p.node.Addr)
	p.standsAlone = connection.Server.Mode == conn.ModeStandalone && connection.Server.RunID != ""
	if connection.Server.Role == conn.RoleReplica {
		return errReplica
	}
	if l.meet != nil {
		if err := l.meet(ctx, connection); err != nil {
			return err
		}
	}
	if err := connection.Prepare(ctx); err != nil {
		return err
	}
	if err := connection.Do(ctx, "CLIENT", "SETNAME", l.clientName).Err(); err != nil && !conn.IsReply(err) {
		return err
	}
	return connection.Select(ctx, l.db)
}

// check makes sure that p is still a primary, and asks its replicas to confirm
// what was written. One that is still synchronising counts as lagging, because
// all that is written meanwhile piles up in the primary's memory.
func (l *link) check(ctx context.Context, p *peer) (lagging bool, err error) {
	info, err := readInfo(ctx, p.conn, "replication")
	replicas := info.Replicas()
	switch p.replicas = len(replicas); {
	case err != nil:
		return false, err
	case info["role"] == "":
		p.replicas = unknown
		return false, nil
	case info["role"] != "master":
		return false, errReplica
	case len(replicas) == 0 || l.options.IgnoreLag:
		return false, nil
	}
	confirmed, err := p.conn.Do(ctx, "WAIT", len(replicas), replicaWait.Milliseconds()).Int()
	if conn.IsReply(err) && !isTransient(err) {
		// Replicas report once a second, so a lag of one is none.
		return slices.ContainsFunc(replicas, func(r serverinfo.Replica) bool { return r.State != "online" || r.Lag > 1 }), nil
	}
	return confirmed < len(replicas), err
}

// readInfo is empty if the server refuses to tell.
func readInfo(ctx context.Context, connection *conn.Conn, section string) (serverinfo.Info, error) {
	text, err := connection.Do(ctx, "INFO", section).Text()
	if conn.IsReply(err) {
		return nil, nil
	}
	return serverinfo.ParseInfo(text), err
}

// confirmFirst makes the next command to each primary wait until its replicas
// have all that went before. That narrows the window in which a failover undoes
// a rename; it cannot close it.
func (l *link) confirmFirst() {
	for _, p := range l.peers {
		if p.replicas > 0 {
			p.checked = time.Time{}
		}
	}
}

// survey looks once more at the primaries, so that a failover which broke no
// connection is met too. It reports whether all their replicas are up to date.
func (l *link) survey(ctx context.Context) (confirmed bool) {
	confirmed = true
	if l.deployment.Mode != conn.ModeStandalone {
		l.refresh(ctx)
	}
	for _, node := range l.deployment.Shards() {
		if node.Down {
			continue
		}
		p := l.peerAt(node)
		lagging, err := false, l.connect(ctx, p)
		if err == nil {
			lagging, err = l.check(ctx, p)
		}
		if err != nil {
			p.drop()
		}
		confirmed = confirmed && err == nil && !lagging
	}
	return confirmed
}
