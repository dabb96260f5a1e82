package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A link leaves one of these in a command that has no answer from the server.
var (
	ErrLost   = errors.New("the reply was lost, so the command may or may not have run")
	ErrUnsent = errors.New("the command did not run")
)

var (
	// ErrUnavailable means that a server stayed out of reach, a slot in transit, or a
	// replica behind, for longer than [LinkOptions.RetryFor].
	ErrUnavailable = errors.New("gave up waiting")
	// ErrOtherServer stops work that was confirmed for one server from reaching the
	// keys of the same names on another, as when a tunnel now leads elsewhere.
	ErrOtherServer = errors.New("the server at this address has been restarted or replaced")
	// ErrNoNode means that a cluster leaves a key's slot uncovered.
	ErrNoNode = errors.New("no node serves the slot")
)

// DefaultRetryFor outlasts a cluster's failover under default settings.
const DefaultRetryFor = 30 * time.Second

// LinkOptions say how the servers are treated, whatever is done on them.
type LinkOptions struct {
	// MaxLoad is in percent of each server's main thread.
	MaxLoad int
	// IgnoreLag goes on while replicas are behind.
	IgnoreLag bool
	// RetryFor is how long to wait for a server that is out of reach, or a replica that is behind.
	RetryFor time.Duration
	// Notify, if set, is told why work is held up, and not the same twice running.
	Notify func(message string)
}

// Link is a writer's hold on a deployment. It sends commands to whichever primary
// has their keys, at a pace that it and its replicas can bear, and unlike a
// [Session] it follows a failover. It is for one goroutine.
//
// A command that the server turns away (MOVED, TRYAGAIN, READONLY...) has not
// run, so it is sent again. Whether one is sent again after its reply was lost
// is the caller's choice: [Link.Once] or [Link.Repeat].
type Link struct {
	// Meet, if set, sees every new connection first, and may answer [ErrOtherServer].
	Meet func(ctx context.Context, conn *Conn) error

	deployment *Deployment
	db         int
	clientName string
	options    LinkOptions

	primaries   map[string]*Primary
	nextRefresh time.Time
	// last is the primary that answered last.
	last *Primary
	// took is the longest that the latest call held any server; longest, any call.
	took, longest time.Duration
	repeated      bool
	hurried       bool
	notified      string
}

// NewLink connects to nothing yet. Its connections will be in database db, and
// have clientName, by which other processes can see that this one is alive.
func NewLink(deployment *Deployment, db int, clientName string, options LinkOptions) *Link {
	return &Link{deployment: deployment, db: db, clientName: clientName, options: options, primaries: map[string]*Primary{}}
}

// Close ends all connections.
func (l *Link) Close() {
	for _, p := range l.primaries {
		p.Drop()
	}
}

// Deployment is the topology as last seen.
func (l *Link) Deployment() *Deployment { return l.deployment }

// Last is the primary that answered last, or nil.
func (l *Link) Last() *Primary { return l.last }

// Took is the longest that the latest call held any server.
func (l *Link) Took() time.Duration { return l.took }

// LongestMS is the longest that any call held a server, in milliseconds.
func (l *Link) LongestMS() float64 { return float64(l.longest.Microseconds()) / 1000 }

// Repeated reports whether the latest call sent a command that may have run before.
func (l *Link) Repeated() bool { return l.repeated }

// Hurry is for the moments in which waiting does harm, as while keys are hidden.
// Until it is turned off the link waits for no replica and puts off long rests.
func (l *Link) Hurry(on bool) { l.hurried = on }

// Notifyf tells the user why work is held up.
func (l *Link) Notifyf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); l.options.Notify != nil && message != l.notified {
		l.notified = message
		l.options.Notify(message)
	}
}

// A Sender runs commands in order and leaves each one's outcome in it. If it
// fails, the commands that did not run have [ErrUnsent].
type Sender func(ctx context.Context, cmds ...redis.Cmder) error

// Repeat is the sender for reads, and for writes that can safely run twice.
func (l *Link) Repeat(ctx context.Context, cmds ...redis.Cmder) error {
	return l.deliver(ctx, &delivery{repeatable: true}, cmds)
}

// RepeatAll is Repeat, but takes any refusal for a failure.
func (l *Link) RepeatAll(ctx context.Context, cmds ...redis.Cmder) error {
	if err := l.Repeat(ctx, cmds...); err != nil {
		return err
	}
	return FirstRefusal(cmds...)
}

// Once returns the sender for commands that could hit a key written since. It
// calls before, if that is not nil, when all waiting is over and the first of
// them is about to leave.
func (l *Link) Once(before func() error) Sender {
	return func(ctx context.Context, cmds ...redis.Cmder) error {
		return l.deliver(ctx, &delivery{before: before}, cmds)
	}
}

// Ask repeats one command. Its error is the link's, or else the server's.
func (l *Link) Ask(ctx context.Context, args ...any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, args...)
	if err := l.Repeat(ctx, cmd); err != nil {
		cmd.SetErr(err)
	}
	return cmd
}

// Exist tells which of the named keys there are.
func (l *Link) Exist(ctx context.Context, names ...string) ([]bool, error) {
	cmds := make([]redis.Cmder, len(names))
	for i, name := range names {
		cmds[i] = redis.NewCmd(ctx, "EXISTS", name)
	}
	if err := l.RepeatAll(ctx, cmds...); err != nil {
		return nil, err
	}
	found := make([]bool, len(names))
	for i, cmd := range cmds {
		found[i] = IntOf(cmd) > 0
	}
	return found, nil
}

// delivery is the state of one call of a sender.
type delivery struct {
	repeatable bool
	before     func() error
	// waiting are the commands to send in the next round, and trouble is why.
	waiting []routed
	trouble error
	// staleMap says that the topology has changed.
	staleMap bool
}

// routed is a command, and the node that the cluster has sent it on to, if any.
type routed struct {
	cmd    redis.Cmder
	addr   string
	asking bool
}

func (l *Link) deliver(ctx context.Context, d *delivery, cmds []redis.Cmder) (err error) {
	if len(cmds) == 0 {
		return nil
	}
	d.waiting = make([]routed, len(cmds))
	for i, cmd := range cmds {
		d.waiting[i].cmd = cmd
	}
	l.took, l.repeated = 0, false
	var giveUp time.Time
	for pause := time.Duration(0); ; pause = min(2*pause+5*time.Millisecond, 500*time.Millisecond) {
		if err = l.round(ctx, d); err != nil || len(d.waiting) == 0 {
			break
		}
		if pause == 0 {
			giveUp = time.Now().Add(l.options.RetryFor)
		}
		if pause > 0 && time.Now().After(giveUp) {
			//nolint:errorlint // it must not pass for a reply
			err = fmt.Errorf("%w for the server after %v: %v", ErrUnavailable, l.options.RetryFor, d.trouble)
			break
		}
		if pause > 100*time.Millisecond {
			l.Notifyf("Trying again: %v", d.trouble)
		}
		if err = Sleep(ctx, pause); err != nil {
			break
		}
		if d.staleMap {
			l.refresh(ctx)
			d.staleMap = false
		}
	}
	for _, r := range d.waiting {
		r.cmd.SetErr(ErrUnsent)
	}
	return err
}

// round gives every waiting command one chance. All waiting comes first, so that
// Ctrl-C stops between batches and never inside one.
func (l *Link) round(ctx context.Context, d *delivery) error {
	// A primary that the sentinels have replaced goes on taking writes for a while.
	if l.deployment.Mode == ModeSentinel && time.Now().After(l.nextRefresh) && (!l.hurried || d.trouble != nil) {
		l.refresh(ctx)
	}
	ready := map[*Primary][]routed{}
	var held []routed
	for p, commands := range l.route(d.waiting) {
		err := ErrNoNode
		if p != nil {
			err = l.Ready(ctx, p)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrOtherServer), errors.Is(err, ErrUnavailable):
			return err
		case IsReply(err) && !isTransient(err):
			return fmt.Errorf("%v", err) //nolint:errorlint // it must not pass for a command's reply
		case err != nil:
			d.trouble, d.staleMap = err, true
			for _, r := range commands {
				held = append(held, routed{cmd: r.cmd})
			}
		default:
			ready[p] = commands
		}
	}
	if len(ready) > 0 && d.before != nil {
		if err := d.before(); err != nil {
			return err
		}
		d.before = nil
	}
	d.waiting = held
	for p, commands := range ready {
		l.exchange(context.WithoutCancel(ctx), d, p, commands)
	}
	return nil
}

// send runs one batch on a primary that is ready. If the connection breaks, every command has [ErrLost].
func (l *Link) send(ctx context.Context, p *Primary, cmds []redis.Cmder) error {
	if l.hurried {
		defer p.pacer.putOffRest()()
	}
	took, err := p.pacer.Exec(ctx, p.conn, cmds...)
	l.last, l.took, l.longest = p, max(l.took, took), max(l.longest, took)
	if err != nil {
		p.Drop()
		l.nextRefresh = time.Time{}
		for _, cmd := range cmds {
			cmd.SetErr(ErrLost)
		}
	}
	return err
}

func (l *Link) exchange(ctx context.Context, d *delivery, p *Primary, commands []routed) {
	cmds := make([]redis.Cmder, 0, len(commands))
	for _, r := range commands {
		if r.asking {
			cmds = append(cmds, redis.NewStatusCmd(ctx, "ASKING"))
		}
		cmds = append(cmds, r.cmd)
	}
	if err := l.send(ctx, p, cmds); err != nil {
		d.trouble, d.staleMap = fmt.Errorf("%s: %w", p.Node.Addr, err), true
		if d.repeatable {
			l.repeated = true
			for _, lost := range commands {
				d.waiting = append(d.waiting, routed{cmd: lost.cmd})
			}
		}
		return
	}

	var turnedAway map[string]bool
	for _, r := range commands {
		if r.cmd.Err() == nil && turnedAway == nil {
			continue
		}
		key, _ := keyOf(r.cmd)
		if l.resend(d, p, r.cmd) {
			if turnedAway == nil {
				turnedAway = map[string]bool{}
			}
			turnedAway[key] = true
		} else if turnedAway[key] && !d.repeatable {
			r.cmd.SetErr(ErrLost) // it ran before an earlier command on its key, to unknown effect
		}
	}
}

// resend queues a command for the next round if the server turned it away.
func (l *Link) resend(d *delivery, from *Primary, cmd redis.Cmder) bool {
	err := cmd.Err()
	if !IsReply(err) {
		return false
	}
	again := routed{cmd: cmd}
	switch words := strings.Fields(err.Error()); {
	case len(words) == 3 && (words[0] == "MOVED" || words[0] == "ASK") && l.deployment.Mode == ModeCluster:
		again.addr, again.asking = words[2], words[0] == "ASK"
		d.staleMap = d.staleMap || !again.asking
		if again.addr == from.Node.Addr {
			from.Drop() // go-redis has closed it
		}
	case !isTransient(err):
		return false
	case words[0] != "TRYAGAIN":
		from.Drop()
		d.staleMap = true
	}
	d.waiting = append(d.waiting, again)
	d.trouble = fmt.Errorf("%s: %w", from.Node.Addr, err)
	return true
}

// refresh keeps the old topology if no new one can be had: the next round fails
// then, and says why.
func (l *Link) refresh(ctx context.Context) {
	start := time.Now()
	if fresh, err := l.deployment.Refresh(ctx); err == nil && fresh.Mode == l.deployment.Mode {
		l.deployment = fresh
	}
	l.nextRefresh = time.Now().Add(max(time.Second, 20*time.Since(start)))
}
