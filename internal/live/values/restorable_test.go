package values_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/redistest"
)

func randomText(length int) []byte {
	text := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	return text
}

func expectUnsavable(t *testing.T, err error, advice string) {
	t.Helper()
	if !errors.Is(err, values.ErrUnsavable) || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v, want a refusal that names %q", err, advice)
	}
}

func TestALargeArrayIsRefusedBeforeAnyDump(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		if !build.AtLeast(8, 8) {
			return
		}
		server := build.Start(t)
		server.Do("EVAL", "for i = 1, 200 do redis.call('ARSET', 'array', i, string.rep('x', 100000)) end", 0)
		_, outcomes := backUp(t, valueReaderOf(server), storedKey("array", keyspace.TypeArray))
		expectUnsavable(t, outcomes[0].Err, "limit 16 MiB")
		if calls := server.InfoField("cmdstat_dump"); calls != "" {
			t.Errorf("DUMP ran: %s", calls)
		}
	})
}

func TestWhatTheServerWouldNotTakeBackIsRefused(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		text := randomText(1_500_000)
		server.Do("SET", "string", text)
		server.Do("RPUSH", "list", "short", text)
		keys := []values.StoredKey{storedKey("string", keyspace.TypeString), storedKey("list", keyspace.TypeList)}
		if build.AtLeast(8, 8) {
			server.Do("ARSET", "array", 0, text)
			keys = append(keys, storedKey("array", keyspace.TypeArray))
		}
		server.Do("CONFIG", "SET", "proto-max-bulk-len", "1mb")
		_, outcomes := backUp(t, valueReaderOf(server), keys...)
		for _, outcome := range outcomes {
			expectUnsavable(t, outcome.Err, "proto-max-bulk-len is 1.0 MiB")
		}
	})
}

func TestAnElementFarOverTheRoomIsRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("RPUSH", "list", strings.Repeat("x", 5<<20))
	server.Do("CONFIG", "SET", "maxmemory", 1)
	_, outcomes := backUp(t, &watch(t, server.Addr, conn.Credentials{}).Reader, storedKey("list", keyspace.TypeList))
	expectUnsavable(t, outcomes[0].Err, "raise maxmemory")
}

func TestFieldTTLsThatCannotBeReadAreNotLost(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		var settings []string
		if build.HasFieldExpiry() {
			settings = []string{"--rename-command", "HPEXPIRETIME", ""}
		}
		server := build.Start(t, settings...)
		server.Do("ACL", "SETUSER", "blind", "on", "nopass", "~*", "+@all", "-info")
		server.Do("HSET", "small", "f", "v")
		server.Do("HSET", "wide", "f", strings.Repeat("v", 100))
		small, wide := storedKey("small", keyspace.TypeHash), storedKey("wide", keyspace.TypeHash)
		if _, outcomes := backUp(t, valueReaderOf(server), small, wide); outcomes[0].Err != nil || outcomes[1].Err != nil {
			t.Errorf("without any field TTL on the server: %v", outcomes)
		}
		if build.HasFieldExpiry() {
			server.Do("HSET", "timed", "f", "v")
			server.Do("HEXPIRE", "timed", 1000, "FIELDS", 1, "f")
			server.Do("HEXPIRE", "wide", 1000, "FIELDS", 1, "f")
		}
		for _, user := range []string{"", "blind"} {
			reader := watch(t, server.Addr, conn.Credentials{User: user})
			_, outcomes := backUp(t, &reader.Reader, small, wide, storedKey("timed", keyspace.TypeHash))
			if outcomes[0].Err != nil || !build.HasFieldExpiry() && outcomes[1].Err != nil {
				t.Errorf("user %q, hashes without field TTLs: %v", user, outcomes)
			}
			if build.HasFieldExpiry() {
				expectUnsavable(t, outcomes[1].Err, "HPEXPIRETIME")
				expectUnsavable(t, outcomes[2].Err, "HPEXPIRETIME")
			}
		}
	})
}
