package values_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/redistest"
	"redisops/internal/value"
)

// watchedReader reads over a real session, and notes what passes.
type watchedReader struct {
	values.Reader
	// largest is the most bytes that one round trip brought.
	largest int
	// lost counts how often each request was cut off.
	lost map[string]int
	sent map[any]int
}

func watch(t *testing.T, addr string, credentials conn.Credentials) *watchedReader {
	t.Helper()
	address, err := conn.ParseAddress(addr)
	if err != nil {
		t.Fatal(err)
	}
	deployment, err := conn.Discover(t.Context(), address, conn.Options{Credentials: credentials, SingleNode: true})
	if err != nil {
		t.Fatal(err)
	}
	session, err := conn.OpenSession(t.Context(), deployment, deployment.Nodes[0], 100)
	if err == nil {
		_, err = session.Run(t.Context(), [][]redis.Cmder{{redis.NewCmd(t.Context(), "PING")}})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Conn.Close() })
	w := &watchedReader{lost: map[string]int{}, sent: map[any]int{}}
	w.Room = session.Room
	w.Send = func(ctx context.Context, cmds []*redis.Cmd) error {
		batch, bytes := make([]redis.Cmder, len(cmds)), 0
		for i, cmd := range cmds {
			batch[i] = cmd
			w.sent[cmd.Args()[0]]++
		}
		err := session.RunOnce(ctx, batch)
		if errors.Is(err, conn.ErrBroken) {
			w.lost[fmt.Sprint(cmds[len(cmds)-1].Args())]++
		}
		for _, cmd := range cmds {
			bytes += replySize(cmd.Val())
		}
		w.largest = max(w.largest, bytes)
		return err
	}
	return w
}

func replySize(reply any) (bytes int) {
	items, _ := reply.([]any)
	for _, item := range items {
		bytes += replySize(item)
	}
	text, _ := reply.(string)
	return bytes + len(text)
}

var withoutScripts = conn.Credentials{User: "plain", Password: "secret"}

func addUserWithoutScripts(server *redistest.Server) {
	server.Do("ACL", "SETUSER", withoutScripts.User, "on", ">"+withoutScripts.Password, "~*", "+@all", "-@scripting")
}

// fillUneven writes a key of each type whose large elements lie behind, or among,
// a thousand small ones. The stream has a consumer with a name as large.
func fillUneven(server *redistest.Server, large, largeBytes int) (keys []values.StoredKey) {
	server.Do("EVAL", `for i = 1, 1100 + ARGV[1] do
		local text = i .. string.rep('\255', i > 1000 and i <= 1000 + ARGV[1] and ARGV[2] or 100)
		redis.call('RPUSH', 'list', text)
		redis.call('SADD', 'set', text)
		redis.call('ZADD', 'zset', i, text)
		redis.call('HSET', 'hash', i, text)
		redis.call('XADD', 'stream', i, 'f', text)
	end
	redis.call('SET', 'string', string.rep('s', 10 * ARGV[2]))
	collectgarbage()`, 0, large, largeBytes)
	server.Do("XADD", "stream", "9999-0", "f", strings.Repeat("z", largeBytes))
	server.Do("XGROUP", "CREATE", "stream", "g", "0")
	server.Do("XREADGROUP", "GROUP", "g", strings.Repeat("c", 10_000), "COUNT", 200, "STREAMS", "stream", ">")
	for _, name := range []string{"list", "set", "zset", "hash", "stream", "string"} {
		keys = append(keys, storedKey(name, keyspace.TypeOf(name)))
	}
	return keys
}

// expectRebuilt loads a backup into the emptied server, which must then hold what it did.
func expectRebuilt(t *testing.T, server *redistest.Server, file []byte, outcomes []values.KeyOutcome) {
	t.Helper()
	for i, outcome := range outcomes {
		if outcome.Err != nil || outcome.LeftOut != nil {
			t.Errorf("key %d: %+v", i, outcome)
		}
	}
	before := redistest.ContentsOf(server)
	server.Do("FLUSHALL")
	server.Pipe(file)
	before.Expect(nil, server)
}

func TestRepliesStaySmallWhereverLargeElementsLie(t *testing.T) {
	t.Parallel()
	const largeBytes = 300_000
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		keys := fillUneven(server, 30, largeBytes)
		addUserWithoutScripts(server)
		for _, credentials := range []conn.Credentials{{}, withoutScripts} {
			reader := watch(t, server.Addr, credentials)
			file, outcomes := backUp(t, &reader.Reader, keys...)
			if reader.largest > 4<<20+largeBytes {
				t.Errorf("user %q: a reply had %d bytes", credentials.User, reader.largest)
			}
			if credentials.User == "" && reader.sent["LRANGE"]+reader.sent["XRANGE"]+reader.sent["HSCAN"]+reader.sent["XINFO"] > 0 {
				t.Errorf("a script failed: %v", reader.sent)
			}
			expectRebuilt(t, server, file, outcomes)
		}
	})
}

func TestAFullServerLosesNothingToElementsLargerThanItsRoom(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		keys := fillUneven(server, 8, 400_000)
		server.Do("EVAL", "for i = 1, 4000 do redis.call('XGROUP', 'CREATECONSUMER', 'stream', 'g', 'worker-' .. i) end", 0)
		if build.AtLeast(8, 8) {
			server.Do("ARSET", "array", 0, randomText(400_000))
			keys = append(keys, storedKey("array", keyspace.TypeArray))
		}
		server.Do("SCRIPT", "FLUSH")
		full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru"}, server)
		reader := watch(t, server.Addr, conn.Credentials{})
		file, outcomes := backUp(t, &reader.Reader, keys...)
		full.Check(nil)
		if reader.largest > redistest.FullRoom/3 {
			t.Errorf("a reply had %d bytes", reader.largest)
		}
		expectRebuilt(t, server, file, outcomes)
	})
}

func TestScriptsRunOnReplicasAndOverTheMemoryLimit(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 1, true)
		primary := cluster.Primaries[0]
		addNumbered(primary, "RPUSH", "list", 2000, numberedMember)
		cluster.AwaitSync()
		primary.Do("CONFIG", "SET", "maxmemory", 1)
		for _, node := range cluster.Nodes() {
			reader := watch(t, node.Addr, conn.Credentials{})
			if _, outcomes := backUp(t, &reader.Reader, storedKey("list", keyspace.TypeList)); outcomes[0].Err != nil || reader.sent["LRANGE"] > 0 {
				t.Errorf("outcome %v after %v", outcomes[0].Err, reader.sent)
			}
		}
	})
}

func TestAPageOverTheClientBufferLimitIsNotAskedForAgain(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		keys := fillUneven(server, 12, 60_000)
		addUserWithoutScripts(server)
		for credentials, limit := range map[conn.Credentials]string{{}: "50kb", withoutScripts: "400kb"} {
			server.Do("CONFIG", "SET", "client-output-buffer-limit", "normal "+limit+" 0 0")
			reader := watch(t, server.Addr, credentials)
			file, outcomes := backUp(t, &reader.Reader, keys...)
			if len(reader.lost) == 0 {
				t.Errorf("user %q: the limit was never met", credentials.User)
			}
			for request, times := range reader.lost {
				if times > 1 {
					t.Errorf("user %q: lost %d times: ...%s", credentials.User, times, request[max(0, len(request)-80):])
				}
			}
			server.Do("CONFIG", "SET", "client-output-buffer-limit", "normal 0 0 0")
			expectRebuilt(t, server, file, outcomes)
		}

		server.Do("CONFIG", "SET", "client-output-buffer-limit", "normal 30kb 0 0")
		_, outcomes := backUp(t, &watch(t, server.Addr, withoutScripts).Reader, keys[0])
		expectUnsavable(t, outcomes[0].Err, "client-output-buffer-limit")
	})
}

func TestALostConnectionCostsNoKey(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	keys := fillUneven(server, 2, 300_000)
	proxy := redistest.StartProxy(t, server.Addr)
	proxy.On("XPENDING", 2, func() redistest.Fault { return redistest.DropReply })
	file, outcomes := backUp(t, &watch(t, proxy.Addr, conn.Credentials{}).Reader, keys...)
	expectRebuilt(t, server, file, outcomes)
}

func TestPartsOfDifferentElementsAreNeverJoined(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	round := 0
	reader := sendingTo(func([]*redis.Cmd) *redis.Client {
		round++
		server.Do("HSET", "h", "f", strings.Repeat(string(rune('a'+round%26)), 200_000))
		return server.Client
	})
	key := keyspace.Key{Name: []byte("h"), Type: keyspace.TypeHash}
	err := reader.ScanMembers(t.Context(), &key, "*", func([]value.Element) error { return net.ErrClosed })
	if !errors.Is(err, values.ErrKeyChanged) {
		t.Errorf("got %v", err)
	}
}

func TestASampleOfAFullServerEvictsNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	keys := fillUneven(server, 8, 400_000)
	server.Do("SCRIPT", "FLUSH")
	full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-random"}, server)
	reader := watch(t, server.Addr, conn.Credentials{})
	for _, key := range keys {
		limit := values.SampleLimit{Elements: 400, Bytes: 2 << 20}
		if _, err := reader.ReadSample(t.Context(), &key.As, limit, value.NewJSONWriter(io.Discard, "")); err != nil {
			t.Errorf("%s: %v", key.Name, err)
		}
	}
	full.Check(nil)
}
