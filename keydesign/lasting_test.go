package keydesign

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

// remedies writes each of the findings' remedies in short.
func remedies(result rule.Result) string {
	var all []string
	for _, f := range result.Findings {
		for _, r := range f.Remedies {
			all = append(all, fmt.Sprintf("%s %s%s %d %s", r.Verb, r.Key, r.Pattern, r.DB, strings.Join(r.Flags, " ")))
		}
	}
	return strings.Join(all, "; ")
}

func TestWhatHoldsTheMemoryAndWhatMayBeDoneByHand(t *testing.T) {
	t.Parallel()
	record, text := lasting(keyspace.TypeHash, 5, 2000), lasting(keyspace.TypeString, 1900, 2000)
	index := func(kind keyspace.Type, jobs int64, name string) []keyspace.Key {
		return like(lasting(kind, jobs, 100), 1, name)
	}
	pages := func(count int) []keyspace.Key { return like(expiring(text), count, "web:page:<n>") }
	const zset, list = keyspace.TypeZSet, keyspace.TypeList
	for name, c := range map[string]struct {
		keys           [][]keyspace.Key
		want, remedies string
	}{
		"a fifth": {[][]keyspace.Key{like(text, 1000, "ads:click:<n>"), pages(4000)},
			"low pattern-without-ttl", "expire ads:click:{int} 0 --ttl 24h"},
		"under a fifth": {[][]keyspace.Key{like(text, 1000, "ads:click:<n>"), pages(4001)}, "", ""},
		"under 1 MiB":   {[][]keyspace.Key{like(text, 500, "ads:click:<n>")}, "", ""},
		"two databases": {[][]keyspace.Key{like(inDatabase(70, text), 500, "ads:click:<n>"), like(inDatabase(2, text), 500, "ads:click:<n>")},
			"low pattern-without-ttl", "expire ads:click:{int} 2 --ttl 24h; expire ads:click:{int} 70 --ttl 24h"},
		"a framework's sessions": {[][]keyspace.Key{like(record, 1000, "spring:session:sessions:<n>")},
			"high cache-without-ttl", "expire spring:session:sessions:{int} 0 --ttl 24h"},
		"a framework's tags": {[][]keyspace.Key{like(lasting(zset, 20, 2000), 1000, "laravel_cache:tag:<n>:entries")},
			"medium index-outlives-entries", ""},
		"jobs that no index lists": {[][]keyspace.Key{like(record, 1000, "bull:mail:<n>")}, "low pattern-without-ttl", ""},
		"each queue by its own indexes": {[][]keyspace.Key{
			like(record, 1000, "bull:video:<n>"), index(list, 1000, "bull:video:wait"),
			like(smallHash, 1000, "bull:mail:<n>"), index(zset, 1000, "bull:mail:completed"),
		}, "medium waiting-jobs-large", ""},
		"half and half": {[][]keyspace.Key{like(record, 2000, "rq:job:<n>"), index(list, 1000, "rq:queue:a"), index(zset, 1000, "rq:failed:a")},
			"medium finished-jobs-kept, medium waiting-jobs-large", ""},
		"results with a TTL": {[][]keyspace.Key{like(expiring(text), 1000, "celery-task-meta-<n>")}, "medium finished-jobs-kept", ""},
		"a big string":       {[][]keyspace.Key{like(lasting(keyspace.TypeString, 70_000, 70_100), 1, "web:page:home")}, "high bigkey", ""},
		"a big list": {[][]keyspace.Key{index(list, 9000, "web:log:all")},
			"high bigkey", "trim web:log:all 0 --keep 4000 --end left; trim web:log:all 0 --keep 4000 --end right"},
		"a list named as a queue": {[][]keyspace.Key{index(list, 9000, "web:queue:mail")}, "high bigkey", ""},
		"a framework's stream":    {[][]keyspace.Key{index(keyspace.TypeStream, 9000, "bull:mail:events")}, "high bigkey", ""},
	} {
		_, result := onDump().linter(slices.Concat(c.keys...))
		if got := verdicts(result); got != c.want || remedies(result) != c.remedies {
			t.Errorf("%s: got [%s] with [%s], want [%s] with [%s]", name, got, remedies(result), c.want, c.remedies)
		}
	}
}

func TestAPatternThatIsMeantToLastIsLeftOut(t *testing.T) {
	t.Parallel()
	_, result := onDump().declare("shop:order:{int}", Contract{RequireTTL: new(false)}).linter(like(longString, 5000, "shop:order:<n>"))
	if len(result.Findings) > 0 {
		t.Errorf("got [%s]", verdicts(result))
	}
}

func TestAStringIsNotAdvisedToHaveBuckets(t *testing.T) {
	t.Parallel()
	f := only(t, onDump().lint(like(lasting(keyspace.TypeString, 70_000, 70_100), 1, "web:page:home")), "bigkey")
	if all := f.Message + f.Fix + f.ExampleNotes[0]; strings.Contains(all, "keys or more") || f.Message != "Too big: 68 KiB (limit 10 KiB)" {
		t.Errorf("got %+v", f)
	}
}
