package lazydelete

import (
	"context"
	"errors"
	"testing"

	"redisops/internal/conn"
	"redisops/internal/redistest"
)

// Clearing up after Ctrl-C uses the link again, under a new context.
func TestInterruptedConnectionIsNotUsedOnTheWrongDatabase(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "in database 0", 1)
	address, err := conn.ParseAddress(server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	deployment, err := conn.Discover(t.Context(), address, conn.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := newLink(deployment, 3, "test", &Options{MaxLoad: 100})
	defer l.close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	l.meet = func(context.Context, *conn.Conn) error {
		interrupt()
		return nil
	}
	if err := l.ask(ctx, "DBSIZE").Err(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if keys, err := l.ask(t.Context(), "DBSIZE").Int(); keys != 0 || err != nil {
		t.Errorf("database 3 has %d keys (%v)", keys, err)
	}
}
