package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/keyspace"
)

const (
	// mostAttempts bounds the tries of one round. With the pauses between them it
	// outlasts a restart of a proxy, or a script that blocks for a few seconds more.
	mostAttempts = 6
	firstRetry   = 50 * time.Millisecond
	// roomLifetime is how long a reading of the server's room is used, unless the
	// link is so long that reading it would take over a twentieth of the time.
	roomLifetime = 250 * time.Millisecond
)

// Session is a reader's hold on one server process. Reads are safe to repeat, so
// it replaces a lost connection, but only by one to the same process: a SCAN
// cursor means nothing to any other.
type Session struct {
	deployment *Deployment
	Conn       *Conn
	Pacer      *Pacer
	// sentBefore counts the commands of earlier connections.
	sentBefore int64
	room       Room
	roomRead   time.Time
}

// OpenSession connects to a node, for work within maxLoad percent of its time.
func OpenSession(ctx context.Context, d *Deployment, node *Node, maxLoad int) (*Session, error) {
	conn, err := d.dialPrepared(ctx, node)
	if err != nil {
		return nil, err
	}
	return &Session{deployment: d, Conn: conn, Pacer: NewPacer(maxLoad)}, nil
}

func (d *Deployment) dialPrepared(ctx context.Context, node *Node) (*Conn, error) {
	conn, err := d.Dial(ctx, node)
	if err != nil {
		return nil, err
	}
	if err = conn.Prepare(ctx); err == nil && conn.readOnlyErr != nil {
		err = fmt.Errorf("the replica refuses READONLY (%w): grant +readonly, or read the primary", conn.readOnlyErr)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Close ends the session, and returns what it has cost since start.
func (s *Session) Close(start time.Time) *keyspace.ScanCost {
	s.Conn.Close()
	return &keyspace.ScanCost{
		Commands: s.sentBefore + s.Conn.sent, Seconds: time.Since(start).Seconds(),
		ServerSeconds: s.Pacer.busy.Seconds(), LongestBatchMS: s.Pacer.longest.Seconds() * 1000,
	}
}

// Retry runs reads on the session's connection until they get through.
func (s *Session) Retry(ctx context.Context, reads func(*Conn) error) error {
	err := reads(s.Conn)
	for attempt := 1; attempt < mostAttempts && (errors.Is(err, ErrBroken) || errors.Is(err, ErrBlocked)); attempt++ {
		if err := Sleep(ctx, firstRetry<<(attempt-1)); err != nil {
			return err
		}
		if errors.Is(err, ErrBroken) {
			start := time.Now()
			if err = s.reconnect(ctx, err); err != nil {
				if time.Since(start) > s.Conn.timeout/2 {
					break // a silent server would cost a whole timeout each time
				}
				continue
			}
		}
		err = reads(s.Conn)
	}
	return err
}

// reconnect returns lost again if the server cannot be reached just now.
func (s *Session) reconnect(ctx context.Context, lost error) error {
	old := s.Conn
	conn, err := s.deployment.dialPrepared(ctx, old.Node)
	if err != nil {
		return lost
	}
	if err = checkSameProcess(old.Server, conn.Server); err == nil {
		err = conn.Select(ctx, old.db)
	}
	if err != nil {
		conn.Close()
		return err
	}
	old.Close()
	s.sentBefore += old.sent
	s.Conn = conn
	return nil
}

func checkSameProcess(before, after Identity) error {
	switch {
	case before.RunID == "":
		return errors.New("the connection was lost, and without INFO it is not known whether the server restarted: grant +info, and run again")
	case before.RunID != after.RunID:
		return errors.New("the server restarted, or another took its place, during the scan: run again")
	}
	return CheckSameRole(before.Role, after.Role)
}

func CheckSameRole(before, after Role) error {
	if before != after && before != "" && after != "" {
		return fmt.Errorf("a failover turned this %s into a %s during the scan: run again", before, after)
	}
	return nil
}

// ErrBlocked stands for the server's BUSY.
var ErrBlocked = errors.New("a script or module blocks the server: run again when it has ended")

// Room is the server's room as of a recent round. Before the first it is not known.
func (s *Session) Room() Room { return s.room }

// Run sends one round through the pacer.
func (s *Session) Run(ctx context.Context, batches [][]redis.Cmder) (took []time.Duration, err error) {
	err = s.Retry(ctx, func(*Conn) error {
		took, err = s.exchange(ctx, batches)
		return err
	})
	return took, err
}

// RunOnce is Run for commands whose replies may be why a connection breaks. It
// does not send them again then, but returns [ErrBroken] once it has a new
// connection. No other error of its is ErrBroken.
func (s *Session) RunOnce(ctx context.Context, cmds []redis.Cmder) error {
	var lost error
	err := s.Retry(ctx, func(*Conn) error {
		if lost != nil {
			return nil
		}
		_, err := s.exchange(ctx, [][]redis.Cmder{cmds})
		if errors.Is(err, ErrBroken) {
			lost = err
		}
		return err
	})
	if errors.Is(err, ErrBroken) {
		return errors.New(err.Error())
	}
	return cmp.Or(err, lost)
}

func (s *Session) exchange(ctx context.Context, batches [][]redis.Cmder) ([]time.Duration, error) {
	took, err := s.Pacer.ExecBatches(ctx, s.Conn, batches)
	if err != nil {
		return nil, err
	}
	for _, batch := range batches {
		if slices.ContainsFunc(batch, func(cmd redis.Cmder) bool { return cmd.Err() != nil && ErrorCode(cmd.Err()) == "BUSY" }) {
			return nil, ErrBlocked
		}
	}
	// A server that has refused INFO is not asked again.
	if s.roomRead.IsZero() || s.room.Known && time.Since(s.roomRead) > max(roomLifetime, 20*s.Conn.roundTrip) {
		room, err := s.Conn.Room(ctx)
		if err != nil {
			return nil, err
		}
		if room.Known || !s.room.Known {
			s.room = room
		}
		s.roomRead = time.Now()
	}
	return took, nil
}
