package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
)

// A link leaves one of these in a command that has no answer from the server.
var (
	errLost   = errors.New("the reply was lost, so the command may or may not have run")
	errUnsent = errors.New("the command did not run")
)

var errNoNode = errors.New("no node serves the slot")

// errUnavailable means that a server stayed out of reach, or a slot in transit,
// for longer than Options.RetryFor.
var errUnavailable = errors.New("gave up waiting for the server")

// link sends commands to whichever primary holds their keys, at a pace that it
// and its replicas can bear. It is for one goroutine.
//
// A command that the server turns away (MOVED, TRYAGAIN, READONLY...) has not
// run, so it is sent again. Whether one is sent again after its reply was lost
// is the caller's choice: [link.once] or [link.repeat].
type link struct {
	deployment *conn.Deployment
	db         int
	// clientName lets other processes see that this run is alive.
	clientName string
	options    *Options
	// meet, if set, sees every new connection first, and may answer [errStranger].
	meet func(ctx context.Context, connection *conn.Conn) error

	peers       map[string]*peer
	nextRefresh time.Time
	// last is the peer that answered last.
	last *peer
	// took is the longest that the latest call held any server; longest, any call.
	took, longest time.Duration
}

func newLink(deployment *conn.Deployment, db int, run string, options *Options) *link {
	return &link{deployment: deployment, db: db, clientName: clientNamePrefix + run, options: options, peers: map[string]*peer{}}
}

func (l *link) close() {
	for _, p := range l.peers {
		p.drop()
	}
}

// A sender runs commands in order and leaves each one's outcome in it. If it
// fails, the commands that did not run have [errUnsent].
type sender func(ctx context.Context, cmds ...redis.Cmder) error

// repeat is the sender for reads, and for commands on a tombstone.
func (l *link) repeat(ctx context.Context, cmds ...redis.Cmder) error {
	return l.deliver(ctx, &delivery{repeatable: true}, cmds)
}

// once returns the sender for commands that could hit a key written since. It
// calls before, if that is not nil, when all waiting is over and the first of
// them is about to leave.
func (l *link) once(before func() error) sender {
	return func(ctx context.Context, cmds ...redis.Cmder) error {
		return l.deliver(ctx, &delivery{before: before}, cmds)
	}
}

// ask repeats one command. Its error is the link's, or else the server's.
func (l *link) ask(ctx context.Context, args ...any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, args...)
	if err := l.repeat(ctx, cmd); err != nil {
		cmd.SetErr(err)
	}
	return cmd
}

// delivery is the state of one call of a sender.
type delivery struct {
	repeatable bool
	before     func() error
	// waiting are the commands to send in the next round, and trouble is why.
	waiting []parcel
	trouble error
	// staleMap says that the topology has changed.
	staleMap bool
}

// parcel is a command, and the node that the cluster has sent it on to, if any.
type parcel struct {
	cmd    redis.Cmder
	addr   string
	asking bool
}

func (l *link) deliver(ctx context.Context, d *delivery, cmds []redis.Cmder) (err error) {
	if len(cmds) == 0 {
		return nil
	}
	d.waiting = make([]parcel, len(cmds))
	for i, cmd := range cmds {
		d.waiting[i].cmd = cmd
	}
	l.took = 0
	var giveUp time.Time
	for pause := time.Duration(0); ; pause = min(2*pause+5*time.Millisecond, 500*time.Millisecond) {
		if err = l.round(ctx, d); err != nil || len(d.waiting) == 0 {
			break
		}
		if pause == 0 {
			giveUp = time.Now().Add(l.options.RetryFor)
		}
		if pause > 0 && time.Now().After(giveUp) {
			err = fmt.Errorf("%w after %v: %v", errUnavailable, l.options.RetryFor, d.trouble) //nolint:errorlint // it must not pass for a reply
			break
		}
		if pause > 100*time.Millisecond {
			l.options.notify("Trying again: %v", d.trouble)
		}
		if err = conn.Sleep(ctx, pause); err != nil {
			break
		}
		if d.staleMap {
			l.refresh(ctx)
			d.staleMap = false
		}
	}
	for _, p := range d.waiting {
		p.cmd.SetErr(errUnsent)
	}
	return err
}

// round gives every waiting command one chance. All waiting comes first, so that
// Ctrl-C stops between batches and never inside one.
func (l *link) round(ctx context.Context, d *delivery) error {
	// A primary that the sentinels have replaced goes on taking writes for a while.
	if l.deployment.Mode == conn.ModeSentinel && time.Now().After(l.nextRefresh) {
		l.refresh(ctx)
	}
	ready := map[*peer][]parcel{}
	all := d.waiting
	var held []parcel
	for p, parcels := range l.route(all) {
		err := errNoNode
		if p != nil {
			err = l.ready(ctx, p)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errStranger):
			return err
		case conn.IsReply(err) && !isTransient(err):
			return fmt.Errorf("%v", err) //nolint:errorlint // it must not pass for a command's reply
		case err != nil:
			d.trouble, d.staleMap = err, true
			for _, parcel := range parcels {
				parcel.addr, parcel.asking = "", false
				held = append(held, parcel)
			}
		default:
			ready[p] = parcels
		}
	}
	if len(ready) > 0 && d.before != nil {
		if err := d.before(); err != nil {
			return err
		}
		d.before = nil
	}
	d.waiting = held
	for p, parcels := range ready {
		l.exchange(context.WithoutCancel(ctx), d, p, parcels)
	}
	return nil
}

func (l *link) exchange(ctx context.Context, d *delivery, p *peer, parcels []parcel) {
	cmds := make([]redis.Cmder, 0, len(parcels))
	for _, parcel := range parcels {
		if parcel.asking {
			cmds = append(cmds, redis.NewStatusCmd(ctx, "ASKING"))
		}
		cmds = append(cmds, parcel.cmd)
	}
	took, err := p.pacer.Exec(ctx, p.conn, cmds...)
	l.last, l.took, l.longest = p, max(l.took, took), max(l.longest, took)
	if err != nil {
		p.drop()
		d.trouble, d.staleMap = fmt.Errorf("%s: %w", p.node.Addr, err), true
		for _, lost := range parcels {
			if lost.cmd.SetErr(errLost); d.repeatable {
				d.waiting = append(d.waiting, parcel{cmd: lost.cmd})
			}
		}
		l.nextRefresh = time.Time{}
		return
	}

	var turnedAway map[string]bool
	for _, parcel := range parcels {
		if parcel.cmd.Err() == nil && turnedAway == nil {
			continue
		}
		key, _ := keyOf(parcel.cmd)
		if l.resend(d, p, parcel.cmd) {
			if turnedAway == nil {
				turnedAway = map[string]bool{}
			}
			turnedAway[key] = true
		} else if turnedAway[key] && !d.repeatable {
			parcel.cmd.SetErr(errLost) // it overtook an earlier command on its key, to unknown effect
		}
	}
}

// resend queues a command for the next round if the server turned it away.
func (l *link) resend(d *delivery, from *peer, cmd redis.Cmder) bool {
	err := cmd.Err()
	if !conn.IsReply(err) {
		return false
	}
	again := parcel{cmd: cmd}
	switch words := strings.Fields(err.Error()); {
	case len(words) == 3 && (words[0] == "MOVED" || words[0] == "ASK") && l.deployment.Mode == conn.ModeCluster:
		again.addr, again.asking = words[2], words[0] == "ASK"
		d.staleMap = d.staleMap || !again.asking
		if again.addr == from.node.Addr {
			from.drop() // go-redis has closed it
		}
	case !isTransient(err):
		return false
	case words[0] != "TRYAGAIN":
		from.drop()
		d.staleMap = true
	}
	d.waiting, d.trouble = append(d.waiting, again), fmt.Errorf("%s: %w", from.node.Addr, err)
	return true
}

// refresh keeps the old topology if no new one can be had: the next round fails
// then, and says why.
func (l *link) refresh(ctx context.Context) {
	start := time.Now()
	if fresh, err := l.deployment.Refresh(ctx); err == nil && fresh.Mode == l.deployment.Mode {
		l.deployment = fresh
	}
	l.nextRefresh = time.Now().Add(max(time.Second, 20*time.Since(start)))
}
