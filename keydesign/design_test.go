package keydesign

import (
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

func lasting(kind keyspace.Type, length, bytes int64) keyspace.Key {
	return keyspace.Key{Known: keyspace.FieldsOfRow, Type: kind, Length: length, Bytes: bytes}
}

func expiring(k keyspace.Key) keyspace.Key {
	k.Expires = true
	return k
}

func inDatabase(db int, k keyspace.Key) keyspace.Key {
	k.DB = db
	return k
}

var (
	smallString = lasting(keyspace.TypeString, 10, 72)
	longString  = lasting(keyspace.TypeString, 500, 600)
	smallHash   = lasting(keyspace.TypeHash, 5, 200)
	smallSet    = lasting(keyspace.TypeSet, 5, 200)
)

func TestDesignRules(t *testing.T) {
	t.Parallel()
	both := func(a, b []keyspace.Key) []keyspace.Key { return slices.Concat(a, b) }
	for name, c := range map[string]struct {
		keys []keyspace.Key
		want string
	}{
		"long string":          {like(lasting(keyspace.TypeString, 10241, 12000), 2, "a:b:<n>"), "high bigkey"},
		"string at the limit":  {like(lasting(keyspace.TypeString, 10240, 12000), 2, "a:b:<n>"), ""},
		"long list":            {like(lasting(keyspace.TypeList, 5001, 20000), 1, "a:b:c"), "high bigkey"},
		"list at the limit":    {like(lasting(keyspace.TypeList, 5000, 1<<20), 1, "a:b:c"), ""},
		"huge hash":            {like(lasting(keyspace.TypeHash, 500_000, 50<<20), 1, "a:b:c"), "high bigkey"},
		"two types":            {both(like(smallHash, 9, "a:b:<n>"), like(smallSet, 1, "a:b:0")), "medium pattern-mixed-types"},
		"types in two dbs":     {both(like(smallHash, 9, "a:b:<n>"), like(inDatabase(1, smallSet), 9, "a:b:<n>")), ""},
		"types of two columns": {both(like(smallHash, 9, "a:b:<n>:x"), like(smallSet, 9, "a:b:<n>:y")), ""},
		"types of many words":  {both(like(smallHash, 60, "a:b:<word>"), like(smallSet, 60, "a:b:<word>x")), ""},
		"framework's types":    {both(like(smallHash, 9, "bull:q:<n>"), like(smallSet, 1, "bull:q:0")), ""},

		"cache":               {like(longString, 9, "shop:cache:<n>"), "medium cache-without-ttl"},
		"cache in camel case": {like(longString, 9, "shop:userCache:<n>"), "medium cache-without-ttl"},
		"session":             {like(smallHash, 9, "web:session:<n>"), "medium cache-without-ttl"},
		"Spring cache":        {like(longString, 9, "employee::<n>"), "medium cache-without-ttl"},
		"expiring cache":      {like(expiring(longString), 9, "shop:cache:<n>"), ""},
		"index of sessions":   {like(smallSet, 9, "web:sessions:by-user:<n>"), ""},
		"hash of sessions":    {like(smallHash, 9, "web:user:<n>:sessions"), ""},
		"cache version":       {like(smallString, 9, "shop:cache:version:<n>"), ""},
		"cache statistics":    {like(smallString, 1, "shop:cache:hits"), ""},
		"cachet":              {like(longString, 9, "shop:cachet:<n>"), ""},

		"lock":           {like(smallString, 2, "shop:lock:<n>"), "high lock-without-ttl"},
		"reentrant lock": {like(lasting(keyspace.TypeHash, 1, 100), 1, "shop:order:mutex"), "high lock-without-ttl"},
		"expiring lock":  {like(expiring(smallString), 2, "shop:lock:<n>"), ""},
		"block":          {like(smallString, 2, "chain:block:<n>"), ""},
		"door lock":      {like(smallHash, 2, "home:lock:<n>"), ""},
		"fencing token":  {like(smallString, 2, "shop:lock:fence:<n>"), ""},

		"longer strings": {like(lasting(keyspace.TypeString, 65, 130), 10_000, "shop:stock:<n>"), ""},

		"heavy tag":       {both(like(smallHash, 400, "shop:{all}:<n>"), like(smallHash, 900, "shop:b:<n>")), "low hash-tag-skew"},
		"light tag":       {both(like(smallHash, 400, "shop:{all}:<n>"), like(smallHash, 2000, "shop:b:<n>")), ""},
		"tag per entity":  {like(smallHash, 20_000, "shop:{<n>}:cart"), ""},
		"framework's tag": {like(smallHash, 1000, "asynq:{default}:t:<n>"), ""},
	} {
		if got := verdicts(onDump().lint(c.keys)); got != c.want {
			t.Errorf("%s: got [%s], want [%s]", name, got, c.want)
		}
	}
}

func TestABigkeyIsShownByTheLimitThatItIsFurthestOver(t *testing.T) {
	t.Parallel()
	for want, keys := range map[string][]keyspace.Key{
		"Too big: 39,200 members (limit 5,000)":               like(lasting(keyspace.TypeSet, 39_200, 2<<20), 1, "a:b:c"),
		"Too big: 7.0 MiB (limit 1.0 MiB)":                    like(lasting(keyspace.TypeHash, 6000, 7<<20), 1, "a:b:c"),
		"3 keys are too big: up to 6,000 items (limit 5,000)": like(lasting(keyspace.TypeList, 6000, 1<<16), 3, "a:b:<n>"),
	} {
		if got := only(t, onDump().lint(keys), "bigkey").Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBigkeysGetTheirBuckets(t *testing.T) {
	t.Parallel()
	f := only(t, onDump().lint(
		like(lasting(keyspace.TypeHash, 12_000, 1<<19), 1, "a:b:1"),
		like(lasting(keyspace.TypeHash, 6000, 7<<20), 1, "a:b:2"),
		like(lasting(keyspace.TypeHash, 10_000, 1<<19), 1, "a:b:3"),
	), "bigkey")
	for i, want := range []string{"a:b:2 7", "a:b:1 3", "a:b:3 2"} {
		name, buckets, _ := strings.Cut(want, " ")
		if f.Examples[i] != name || !strings.HasSuffix(f.ExampleNotes[i], "split it into "+buckets+" keys or more") {
			t.Errorf("example %d is %s (%s), want %s", i, f.Examples[i], f.ExampleNotes[i], want)
		}
	}
}

func TestHeavyTagAmongManyOnACluster(t *testing.T) {
	t.Parallel()
	r := onDump()
	r.shard.Cluster = true
	f := only(t, r.lint(like(smallHash, 30_000, "shop:{<n>}:cart"), like(smallHash, 10_000, "shop:{all}:<n>")), "hash-tag-skew")
	if f.Severity.String() != "medium" || f.Count > 10_000 || f.Count < 9990 || f.Pattern != "shop:{all}:{int}" || !strings.Contains(f.Message, "25%") {
		t.Errorf("got %+v", f)
	}
}

func TestContracts(t *testing.T) {
	t.Parallel()
	big := lasting(keyspace.TypeHash, 6000, 2<<20)
	for name, c := range map[string]struct {
		contract Contract
		key      keyspace.Key
		want     string
	}{
		"kept":              {Contract{Type: keyspace.TypeHash, RequireTTL: new(true), MaxBytes: 200, MaxLength: 5}, expiring(smallHash), ""},
		"type":              {Contract{Type: keyspace.TypeHash}, expiring(smallSet), "high policy-type"},
		"TTL":               {Contract{RequireTTL: new(true)}, smallHash, "high policy-ttl"},
		"no TTL on purpose": {Contract{RequireTTL: new(false)}, smallHash, ""},
		"bytes":             {Contract{MaxBytes: 199}, expiring(smallHash), "high policy-size"},
		"length":            {Contract{MaxLength: 4}, expiring(smallHash), "high policy-size"},
		"reported once":     {Contract{MaxLength: 4}, expiring(big), "high policy-size"},
		"limits raised":     {Contract{MaxBytes: 4 << 20, MaxLength: 10_000}, expiring(big), ""},
		"one limit raised":  {Contract{MaxBytes: 4 << 20}, expiring(big), "high bigkey"},
	} {
		c.contract.Owner = "web team"
		result := onDump().declare("web:cache:{int}", c.contract).lint(like(c.key, 3, "web:cache:<n>"), like(smallSet, 3, "web:other:<n>"))
		if got := verdicts(result); got != c.want || got != "" && (result.Findings[0].Owner != "web team" || result.Findings[0].Count != 3) {
			t.Errorf("%s: got %+v, want [%s]", name, result.Findings, c.want)
		}
	}
}

func TestMissingTTLsAreHighWhereOthersHaveOneOrTheyWeigh(t *testing.T) {
	t.Parallel()
	session := lasting(keyspace.TypeString, 200, 300)
	timed := session
	timed.Expires = true
	others := func(count int) []keyspace.Key {
		return like(lasting(keyspace.TypeHash, 3, 3000), count, "shop:cart:<n>")
	}
	for name, c := range map[string]struct {
		keys []keyspace.Key
		want rule.Severity
	}{
		"a few":             {like(session, 10, "web:session:<n>"), rule.Medium},
		"a small share":     {slices.Concat(like(session, 500, "web:session:<n>"), others(2000)), rule.Medium},
		"a notable share":   {slices.Concat(like(session, 500, "web:session:<n>"), others(500)), rule.High},
		"others have a TTL": {slices.Concat(like(session, 1, "web:session:<n>"), like(timed, 9, "web:session:1<n>"), others(500)), rule.High},
	} {
		if f := only(t, onDump().lint(c.keys), "cache-without-ttl"); f.Severity != c.want {
			t.Errorf("%s: got %s, want %s", name, f.Severity, c.want)
		}
	}
}
