package audit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/audit"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
)

var savedAt = time.Unix(2000000000, 0)

// keys is a source of the given records. One without a name ends it with an error.
type keys []keyspace.Key

func (keys) Name() string { return "dump.rdb" }

func (k keys) Scan(_ context.Context, sink *keyspace.Sink) error {
	sink.Shard.Now = savedAt
	for i := range k {
		if k[i].Name == nil {
			return errors.New("cut short")
		}
		sink.Emit(&k[i])
	}
	return nil
}

// key has no TTL if ttl is 0.
func key(name string, kind keyspace.Type, length int64, ttl time.Duration) keyspace.Key {
	return keyspace.Key{
		Name: []byte(name), Type: kind, Length: length, Bytes: 100 + length, Expires: ttl != 0, ExpiresAt: savedAt.Add(ttl).UnixMilli(),
		Known: keyspace.FieldsOfRow | keyspace.FieldStream,
	}
}

// expiring gives count keys whose TTLs are spread evenly between two.
func expiring(count int, from, to time.Duration) (all keys) {
	for i := range count {
		all = append(all, key(fmt.Sprintf("page:%d:%d", from/time.Second, i), keyspace.TypeString, 1, from+(to-from)*time.Duration(i)/time.Duration(count)))
	}
	return all
}

func withKeys(t *testing.T, node *serverinfo.Node, all ...keyspace.Key) audit.Input {
	t.Helper()
	input := of(node)
	observer := audit.NewObserver(input.Nodes)
	input.Data = observer.Data(walk(t, observer, keys(all)), false)
	return input
}

func dataCases(t *testing.T, base *serverinfo.Node) []inputCase {
	const str, list, hash, stream, zset = keyspace.TypeString, keyspace.TypeList, keyspace.TypeHash, keyspace.TypeStream, keyspace.TypeZSet
	const minute, hour = time.Minute, time.Hour
	on := func(edits string, all ...keyspace.Key) audit.Input {
		return withKeys(t, edited(t, base, edits), all...)
	}
	hot := func(counter uint8, ttl time.Duration) audit.Input {
		k := key("home:page", str, 1, ttl)
		k.Frequency, k.Known = counter, k.Known|keyspace.FieldFrequency
		return on("", k)
	}
	pending := func(entries int64, age time.Duration) audit.Input {
		k := key("events", stream, 5, 0)
		k.Stream = keyspace.StreamState{Pending: entries, OldestPending: savedAt.Add(-age).UnixMilli()}
		return on("", k)
	}
	spread := expiring(9000, hour, 48*hour)
	const eager, manyKeys = "lazyfree-lazy-expire no", volatile + "+db0:keys=100,expires=50"
	return []inputCase{
		{"locks-or-queues-evictable", on(volatile, key("lock:order:1", str, 1, minute)), on(volatile, key("lock:order:1", str, 1, 0), key("clock:1", str, 1, minute), key("queue:mail", list, 1, 0)), medium, high},
		{"locks-or-queues-evictable", on(allkeys, key("bull:mail:delayed", zset, 1, 0)), on("", key("bull:mail:delayed", zset, 1, 0)), medium, high},
		{"locks-or-queues-evictable", on(allkeys, key("jobs", list, 1, 0)), on(allkeys, key("cache:feed", list, 1, 0)), medium, high},
		{"noeviction-on-cache", on("", key("jobs", list, 1, 0)), on("", key("queue:default", list, 1, 0)), high, none},
		{"volatile-policy-without-ttl", on(manyKeys, key("a", str, 10_000, 0), key("b", str, 1, hour)), on(volatile+"+db0:keys=100,expires=1", key("a", str, 1, 0), key("b", str, 10_000, hour)), high, medium},
		{"bigkey-blocking-free", on(eager, key("h", hash, 10_000, hour)), on(eager, key("h", hash, 9_999, hour), key("i", hash, 10_000, 0), key("s", str, 1<<20, hour)), medium, medium},
		{"bigkey-blocking-free", on(allkeys+"lazyfree-lazy-eviction no", key("h", hash, 500_000, 0)), on(volatile+"lazyfree-lazy-eviction no", key("h", hash, 500_000, 0)), high, high},
		{"bigkey-blocking-free", on(eager, key("l", list, 10_000, hour)), on("", key("l", list, 10_000, hour)), low, low},
		{"expiry-spike", on("", expiring(1000, hour, hour+time.Second)...), on("", expiring(999, hour, hour+time.Second)...), high, medium},
		{"expiry-spike", on("", slices.Concat(spread, expiring(1100, 10*minute-20*time.Second, 10*minute+20*time.Second))...), on("", slices.Concat(spread, spread, expiring(1100, 10*minute, 10*minute))...), high, medium},
		{"expiry-spike", on("", expiring(6000, 4*minute, 5*minute)...), on("", expiring(6000, time.Second, 5*minute)...), high, medium},
		{"expiry-spike", on("", expiring(6000, 55*time.Second, minute)...), on("", expiring(6000, time.Second, minute)...), high, medium},
		{"hot-key-expiring", hot(24, 10*minute), hot(23, minute), medium, low},
		{"hot-key-expiring", hot(255, time.Second), hot(255, 11*minute), medium, low},
		{"expired-keys-lingering", on("", slices.Concat(spread, expiring(1001, -hour, -minute))...), on("", slices.Concat(spread, expiring(1000, -hour, -minute))...), low, low},
		{"queue-backlog", on("", key("queue:default", list, 10_000, 0)), on("", key("queue:default", list, 9_999, 0), key("views:recent", list, 50_000, 0)), medium, medium},
		{"queue-backlog", on("", key("celery", list, 100_000, 0)), on("", key("celery", list, 1, 0)), high, high},
		{"queue-backlog", on("", key("resque:queue:mail", list, 10_000, 0)), on("", key("resque:failed", list, 10_000, 0)), medium, medium},
		{"locks-or-queues-evictable", on(allkeys, key("schedule", zset, 1, 0)), on(allkeys, key("schedule", hash, 1, 0)), medium, high},
		{"locks-or-queues-evictable", on(allkeys, key("cron_job:nightly", hash, 1, 0)), on(allkeys, key("celery-task-meta-1", str, 1, 0)), medium, high},
		{"stream-untrimmed", on("", key("events", stream, 100_000, 0)), on("", key("events", stream, 99_999, 0)), medium, medium},
		{"stream-pending-old", pending(1, hour), pending(1, 59*minute), low, medium},
		{"stream-pending-old", pending(1, hour), pending(0, hour), low, medium},
	}
}

func TestExamplesAreTheLongestKeysAndStayText(t *testing.T) {
	t.Parallel()
	var queues keys
	for i, name := range []string{"queue:a", "queue:b", "queue:c", "queue:d", "queue:x\nFLUSHALL"} {
		queues = append(queues, key(name, keyspace.TypeList, int64(10_000+i), 0))
	}
	f := worst(judge(withKeys(t, readConf(t, "7.4", "port 1"), queues...)), "queue-backlog")
	if want := []string{`"queue:x\nFLUSHALL"`, "queue:d", "queue:c"}; f.Count != 5 || !slices.Equal(f.Examples, want) {
		t.Errorf("%d keys, examples %q", f.Count, f.Examples)
	}
	if last := f.Commands[len(f.Commands)-1]; last != `LLEN "queue:x\nFLUSHALL"` {
		t.Errorf("command %q", last)
	}
}

func TestALongStreamIsNamedUnlessItsNameIsOdd(t *testing.T) {
	t.Parallel()
	for name, subject := range map[string]string{"events:orders": "events:orders", "=`a` b": "A stream", strings.Repeat("a", 81): "A stream"} {
		k := key(name, keyspace.TypeStream, 700_000, 0)
		k.Bytes = 98 << 20
		f := worst(judge(withKeys(t, readConf(t, "7.4", "port 1"), k)), "stream-untrimmed")
		if f.Message != subject+" has 700,000 entries (98 MiB)." || (f.Key == name) != (subject == name) {
			t.Errorf("%q: key %q, message %q", name, f.Key, f.Message)
		}
	}
}

func TestACommandOnAKeySelectsItsDatabase(t *testing.T) {
	t.Parallel()
	k := key("events", keyspace.TypeStream, 5, 0)
	k.DB, k.Stream = 3, keyspace.StreamState{Pending: 1, OldestPending: 1_600_000_000_000}
	f := worst(judge(withKeys(t, readConf(t, "7.4", "port 1"), k)), "stream-pending-old")
	if got := f.Steps()[0].Commands; !slices.Equal(got, []string{"SELECT 3", "XINFO GROUPS events"}) {
		t.Errorf("got %q", got)
	}
}

func TestAFrameworksKeysGetItsOwnAdvice(t *testing.T) {
	t.Parallel()
	for id, k := range map[string]keyspace.Key{
		"queue-backlog":    key("celery", keyspace.TypeList, 10_000, 0),
		"stream-untrimmed": key("bull:mail:events", keyspace.TypeStream, 100_000, 0),
	} {
		f := worst(judge(withKeys(t, readConf(t, "7.4", "port 1"), k)), id)
		if !strings.HasSuffix(f.Fix, pattern.OwnerOf(k.Name, k.Type).Advice()) || strings.Contains(f.Fix, "XTRIM") {
			t.Errorf("%s: %s", id, f.Fix)
		}
	}
}

func TestAStreamIDThatIsNoTimeTellsNoAge(t *testing.T) {
	t.Parallel()
	k := key("events", keyspace.TypeStream, 5, 0)
	k.Stream = keyspace.StreamState{Pending: 1, OldestPending: 1001}
	result := judge(withKeys(t, readConf(t, "7.4", "port 1"), k))
	if s := skipped(result, "stream-pending-old"); worst(result, "stream-pending-old") != nil || s == nil || s.Refused {
		t.Errorf("%+v, %+v", worst(result, "stream-pending-old"), s)
	}
}

func TestASpikeNamesItsOwnKeys(t *testing.T) {
	t.Parallel()
	all := slices.Concat(expiring(9000, 20*time.Minute, 50*time.Minute), expiring(2000, 10*time.Minute, 10*time.Minute))
	f := worst(judge(withKeys(t, readConf(t, "7.4", "port 1"), all...)), "expiry-spike")
	if f.Count != 2000 || len(f.Examples) != 3 || !strings.HasPrefix(f.Examples[0], "page:600:") {
		t.Errorf("%d keys, examples %q", f.Count, f.Examples)
	}
}

func TestKeysThatWereNotAllReadPassNoRule(t *testing.T) {
	t.Parallel()
	node := readConf(t, "7.4", "maxmemory 1gb", "maxmemory-policy allkeys-lru")
	lock := key("lock:1", keyspace.TypeString, 1, time.Minute)
	for name, c := range map[string]struct {
		input          audit.Input
		found, refused bool
	}{
		"cut short":    {withKeys(t, node, lock, keyspace.Key{}), true, false},
		"no types":     {withKeys(t, node, lock, keyspace.Key{Name: []byte("denied")}), true, true},
		"none allowed": {audit.Input{Nodes: []*serverinfo.Node{node}, Data: audit.UnreadData(errors.New("LOADING"))}, false, true},
	} {
		result := judge(c.input)
		if s := skipped(result, "queue-backlog"); s == nil || s.Refused != c.refused {
			t.Errorf("%s: skipped %+v", name, s)
		}
		if found := worst(result, "locks-or-queues-evictable") != nil; found != c.found {
			t.Errorf("%s: the lock was found: %v", name, found)
		}
	}
}
