package live

import (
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
)

// session is a reader's hold on one server process. Reads are safe to repeat, so
// it replaces a lost connection, but only by one to the same process: a SCAN
// cursor means nothing to any other.
type session struct {
	deployment *Deployment
	conn       *Conn
	pacer      *Pacer
	// sentBefore counts the commands of earlier connections.
	sentBefore int64
}

func openSession(ctx context.Context, d *Deployment, node *Node, maxLoad int) (*session, error) {
	conn, err := d.dialPrepared(ctx, node)
	if err != nil {
		return nil, err
	}
	return &session{deployment: d, conn: conn, pacer: NewPacer(maxLoad)}, nil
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

// close ends the session, and returns what it has cost since start.
func (s *session) close(start time.Time) *keyspace.ScanCost {
	s.conn.Close()
	return &keyspace.ScanCost{
		Commands: s.sentBefore + s.conn.sent, Seconds: time.Since(start).Seconds(),
		ServerSeconds: s.pacer.busy.Seconds(), LongestBatchMS: s.pacer.longest.Seconds() * 1000,
	}
}

// retry runs reads on the session's connection until they get through.
func (s *session) retry(ctx context.Context, reads func(*Conn) error) error {
	err := reads(s.conn)
	for attempt := 1; attempt < mostAttempts && (errors.Is(err, ErrBroken) || errors.Is(err, errBlocked)); attempt++ {
		if err := Sleep(ctx, firstRetry<<(attempt-1)); err != nil {
			return err
		}
		if errors.Is(err, ErrBroken) {
			start := time.Now()
			if err = s.reconnect(ctx, err); err != nil {
				if time.Since(start) > s.conn.timeout/2 {
					break // a silent server would cost a whole timeout each time
				}
				continue
			}
		}
		err = reads(s.conn)
	}
	return err
}

// reconnect returns lost again if the server cannot be reached just now.
func (s *session) reconnect(ctx context.Context, lost error) error {
	old := s.conn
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
	s.conn = conn
	return nil
}

func checkSameProcess(before, after Identity) error {
	switch {
	case before.RunID == "":
		return errors.New("the connection was lost, and without INFO a new one cannot be shown to reach the same process: grant +info, and run again")
	case before.RunID != after.RunID:
		return errors.New("the server restarted, or another took its place, during the scan: run again")
	}
	return checkSameRole(before.Role, after.Role)
}

func checkSameRole(before, after Role) error {
	if before != after && before != "" && after != "" {
		return fmt.Errorf("a failover turned this %s into a %s during the scan: run again", before, after)
	}
	return nil
}

var errBlocked = errors.New("a script or module blocks the server: run again when it has ended")

// run sends one round through the pacer.
func (s *session) run(ctx context.Context, batches [][]redis.Cmder) (took []time.Duration, err error) {
	err = s.retry(ctx, func(conn *Conn) error {
		if took, err = s.pacer.execBatches(ctx, conn, batches); err != nil {
			return err
		}
		for _, batch := range batches {
			if slices.ContainsFunc(batch, func(cmd redis.Cmder) bool { return cmd.Err() != nil && errorCode(cmd.Err()) == "BUSY" }) {
				return errBlocked
			}
		}
		return nil
	})
	return took, err
}
