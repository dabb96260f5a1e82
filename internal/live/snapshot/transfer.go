package snapshot

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// transfer is one dump on its way. Its fields other than pipe may be read after finish.
type transfer struct {
	pipe    *readAhead
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	began, fromDisk bool
	cost            keyspace.SnapshotCost
	// cut is why the dump did not arrive whole.
	cut error
}

// errUnwanted ends a transfer whose consumer has stopped by itself.
var errUnwanted = errors.New("the rest is not wanted")

// startTransfer asks for the dump. The socket is closed as soon as the dump has ended or must
// end, whatever the consumer is doing, and that makes the server end its child.
func startTransfer(ctx context.Context, carrier *conn.Conn, w *watch) *transfer {
	receiving, stop := context.WithCancelCause(ctx)
	t := &transfer{pipe: newReadAhead(), stop: stop}
	socket, received := carrier.Socket(), make(chan struct{})
	context.AfterFunc(receiving, func() { _ = socket.Close() })
	t.running.Go(func() {
		defer close(received)
		dump, err := ask(socket, w.before.delay(), carrier.Timeout())
		if err == nil {
			start := time.Now()
			t.began, t.fromDisk = true, dump.mark == nil
			err = t.pipe.fill(receiving, dump)
			t.cost.Bytes, t.cost.Seconds = t.pipe.bytes, time.Since(start).Seconds()
		}
		if err != nil {
			t.cut = cmp.Or(context.Cause(receiving), err)
		}
		stop(nil)
		t.pipe.close(err == nil)
	})
	t.running.Go(func() {
		if danger := w.until(ctx, received); danger != nil {
			stop(danger)
		}
		if <-received; t.began {
			gone := w.awaitChild(ctx)
			w.account(&t.cost, gone && t.cut == nil)
		}
	})
	return t
}

// finish ends the transfer if it still runs. It returns why the dump was cut, unless the consumer was the first to stop.
func (t *transfer) finish() error {
	t.stop(errUnwanted)
	t.running.Wait()
	if errors.Is(t.cut, errUnwanted) {
		return nil
	}
	return t.cut
}
