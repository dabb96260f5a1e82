package conn

import (
	"context"
	"errors"
	"testing"

	"redisops/internal/redistest"
)

// Clearing up after Ctrl-C uses the link again, under a new context.
func TestInterruptedConnectionIsNotUsedOnTheWrongDatabase(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "in database 0", 1)
	l := NewLink(discover(t, server.Addr, Options{}), 3, "test", LinkOptions{MaxLoad: 100})
	defer l.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	l.Meet = func(context.Context, *Conn) error {
		interrupt()
		return nil
	}
	if err := l.Ask(ctx, "DBSIZE").Err(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if keys, err := l.Ask(t.Context(), "DBSIZE").Int(); keys != 0 || err != nil {
		t.Errorf("database 3 has %d keys (%v)", keys, err)
	}
}
