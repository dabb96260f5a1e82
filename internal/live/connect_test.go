package live

import (
	"strings"
	"testing"

	"redisops/internal/conn"
)

func tryDiscover(t *testing.T, arg string, options conn.Options) (*conn.Deployment, error) {
	t.Helper()
	address, err := conn.ParseAddress(arg)
	if err != nil {
		t.Fatal(err)
	}
	return conn.Discover(t.Context(), address, options)
}

func discover(t *testing.T, arg string, options conn.Options) *conn.Deployment {
	t.Helper()
	d, err := tryDiscover(t, arg, options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func connect(t *testing.T, arg string) *conn.Conn {
	t.Helper()
	d := discover(t, arg, conn.Options{})
	connection, err := d.Dial(t.Context(), d.Shards()[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(connection.Close)
	return connection
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
