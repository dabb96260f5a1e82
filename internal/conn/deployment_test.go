package conn

import (
	"errors"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

func tryDiscover(t *testing.T, arg string, options Options) (*Deployment, error) {
	t.Helper()
	address, err := ParseAddress(arg)
	if err != nil {
		t.Fatal(err)
	}
	return Discover(t.Context(), address, options)
}

func discover(t *testing.T, arg string, options Options) *Deployment {
	t.Helper()
	d, err := tryDiscover(t, arg, options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func connect(t *testing.T, arg string) *Conn {
	t.Helper()
	d := discover(t, arg, Options{})
	conn, err := d.Dial(t.Context(), d.Shards()[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestIdentityNeedsNoPermission(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("ACL", "SETUSER", "nobody", "on", ">secret", "-@all")
		for _, arg := range []string{server.Addr, "redis://nobody:secret@" + server.Addr} {
			got := connect(t, arg).Server
			if got.Product.Version != build.Version || got.Product.Valkey != build.Valkey || got.Mode != ModeStandalone || got.Role != RolePrimary {
				t.Errorf("%s: identity %+v", arg, got)
			}
		}

		_, err := tryDiscover(t, "redis://nobody:hunter2@"+server.Addr, Options{})
		wantError(t, err, "rejected the user name or password")
		_, err = tryDiscover(t, server.Addr, Options{Credentials: Credentials{User: "nobody"}})
		wantError(t, err, "rejected the user name or password")
		server.Do("CONFIG", "SET", "requirepass", "secret")
		_, err = tryDiscover(t, server.Addr, Options{})
		wantError(t, err, "needs a password: set REDISCLI_AUTH")
		discover(t, "redis://secret@"+server.Addr, Options{})
	})
}

func TestLostReplyIsNotRepeated(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	conn := connect(t, proxy.Addr)
	proxy.On("INCR", 1, func() redistest.Fault { return redistest.DropReply })
	for range 2 {
		if err := conn.Do(t.Context(), "INCR", "n").Err(); !errors.Is(err, ErrBroken) {
			t.Errorf("got %v, want a broken connection", err)
		}
	}
	if n := server.Do("GET", "n").Val(); n != "1" {
		t.Errorf("INCR ran %v times", n)
	}
}

func TestClusterIsFoundFromAnyNode(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, true)
	d := discover(t, cluster.Replicas[1].Addr, Options{})
	if d.Mode != ModeCluster || len(d.Nodes) != 6 || len(d.Shards()) != 3 || d.UncoveredSlots() != 0 {
		t.Fatalf("got %+v", d)
	}
	for i, primary := range cluster.Primaries {
		if replica := d.Nodes[3+i]; d.Nodes[i].Addr != primary.Addr || replica.Addr != cluster.Replicas[i].Addr || replica.Primary != d.Nodes[i] {
			t.Errorf("shard %d: %+v and %+v", i, d.Nodes[i], replica)
		}
	}
	if got := d.ShardFor(16383).Addr; got != cluster.Primaries[2].Addr {
		t.Errorf("the last slot is on %s", got)
	}

	cluster.Replicas[1].Kill()
	if fresh, err := d.Refresh(t.Context()); err != nil || len(fresh.Nodes) != 6 {
		t.Errorf("without the first node: %+v, %v", fresh, err)
	}
	if single := discover(t, cluster.Primaries[0].Addr, Options{SingleNode: true}); len(single.Nodes) != 1 {
		t.Errorf("--single-node found %+v", single.Nodes)
	}
}

func TestSentinelGroup(t *testing.T) {
	t.Parallel()
	group := redistest.Newest(t).StartSentinelGroup(t, 2)
	_, err := tryDiscover(t, group.Sentinels[0].Addr, Options{})
	wantError(t, err, "sentinel://"+group.Sentinels[0].Addr+"/mymaster")
	_, err = tryDiscover(t, group.URL+"2", Options{})
	wantError(t, err, "it monitors: mymaster")

	group.Sentinels[0].Kill()
	d := discover(t, group.URL, Options{})
	if len(d.Nodes) != 4 || d.Shards()[0].Addr != group.Primary.Addr || d.Nodes[1].Addr != group.Replica.Addr || d.Nodes[3].Role != RoleSentinel {
		t.Errorf("got %+v", d.Nodes)
	}
}
