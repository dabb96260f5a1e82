package bigkey

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// The truth is the fall in used_memory when the server restarts with the advised settings.
func TestRaisingAListpackLimitSavesWhatWasPredicted(t *testing.T) {
	t.Parallel()
	shapes := []struct {
		name, script string
		settings     map[string]int64
	}{
		{"long values", `for i = 1, 2000 do for j = 1, 12 do r('HSET', 'user:' .. i, i .. ':' .. j, string.rep('v', j == 3 and 70 + i % 50 or j)) end end`,
			map[string]int64{"hash-max-listpack-value": 128}},
		{"many fields", `for i = 1, 30 do for j = 1, 520 + 15 * i do r('HSET', 'stock:' .. i, 'sku' .. j, j) end end`,
			map[string]int64{"hash-max-listpack-entries": 1024}},
		{"scores", `for i = 1, 60 do for j = 1, 130 + i do r('ZADD', 'rank:' .. i, j / 7, 'player' .. j) end end`,
			map[string]int64{"zset-max-listpack-entries": 256}},
		{"ids", `for i = 1, 40 do for j = 1, 600 do r('SADD', 'friends:' .. i, 100000 + j) end end`,
			map[string]int64{"set-max-intset-entries": 1024}},
		{"tags", `for i = 1, 150 do for j = 1, 200 do r('SADD', 'tags:' .. i, 'tag' .. j) end end`,
			map[string]int64{"set-max-listpack-entries": 256}},
	}
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		for _, shape := range shapes {
			server := build.Start(t)
			server.Do("EVAL", "local r = redis.call "+shape.script, 0)
			result := savingsIn(t, dumpOf(t, server))
			if shape.name == "tags" && !build.AtLeast(7, 2) {
				if len(result.Savings) > 0 {
					t.Errorf("sets cannot be listpacks here, but got %+v", result.Savings)
				}
				continue
			}
			s, advised := onlySaving(t, result, SavingListpack), map[string]int64{}
			var args []string
			for name, value := range s.Settings {
				args = append(args, "--"+name, fmt.Sprint(value))
				advised[strings.Replace(name, "ziplist", "listpack", 1)] = value
			}
			if !maps.Equal(advised, shape.settings) {
				t.Errorf("%s: advised %v, want %v", shape.name, s.Settings, shape.settings)
			}
			before := memoryAfterRestart(t, server)
			requireNear(t, shape.name, s.Bytes, before-memoryAfterRestart(t, server, args...), 0.15)
			server.Kill()
		}
	})
}

func TestSavingsAreRankedAndSayWhatIsNotKnown(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--maxmemory-policy", "allkeys-lru")
	server.Do("EVAL", `
		local function noise(i) local s = '' for j = 1, 25 do s = s .. redis.sha1hex(i .. ':' .. j) end return s end
		for i = 1, 1000 do
			redis.call('SET', 'page:' .. i, string.rep('<li>item</li>', 300))
			redis.call('SET', 'token:' .. i, noise(i))
			redis.call('RESTORE', 'report:' .. i, 0, redis.call('DUMP', 'token:' .. i), 'IDLETIME', (i % 2) * 40 * 86400)
		end`, 0)
	dump := savingsIn(t, dumpOf(t, server))
	if len(dump.Savings) != 2 || dump.UnknownSavings != "" {
		t.Fatalf("got %+v, and %q", dump.Savings, dump.UnknownSavings)
	}
	// Each page takes 4,096 bytes, and about 80 once compressed.
	if s := dump.Savings[0]; s.Kind != SavingCompress || s.Pattern != "page:{int}" || s.Bytes < 3_900_000 || s.Bytes > 4_096_000 {
		t.Errorf("the first saving is %+v", s)
	}
	scan := savingsIn(t, scanOf(t, server))
	for _, b := range []*Breakdown{dump, scan} {
		s := onlySaving(t, b, SavingCold)
		if s.Pattern != "report:{int}" || s.Keys != 500 || s.Bytes < 500_000 || !strings.Contains(s.How, "--idle 30d") {
			t.Errorf("the cold keys are %+v", s)
		}
		for _, row := range b.Patterns {
			if row.Pattern == "report:{int}" && (*row.MeanIdle/day != 20 || *row.LeastIdle > hour) {
				t.Errorf("the mean idle time is %d seconds, and the least %d", *row.MeanIdle, *row.LeastIdle)
			}
		}
	}
	if !strings.HasPrefix(scan.UnknownSavings, "Only a dump shows") {
		t.Errorf("a scan says %q", scan.UnknownSavings)
	}

	server.Do("CONFIG", "SET", "rdbcompression", "no")
	server.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	plain := savingsIn(t, dumpOf(t, server))
	if unknown := plain.UnknownSavings; len(plain.Savings) > 0 || !strings.Contains(unknown, "rdbcompression") || !strings.Contains(unknown, "idle") {
		t.Errorf("a plain dump gives %+v, and %q", plain.Savings, unknown)
	}
}

func TestSmallStringsThatAreBestLeftAlone(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("EVAL", `for i = 1, 10000 do
		redis.call('SET', 'shop:expiring:' .. i, 'x', 'EX', 86400)
		redis.call('SET', 'shop:cache:' .. i, 'x')
		redis.call('SET', 'rq:x:' .. i, 'x')
		redis.call('SET', 'shop:few:' .. i % 500, 'x')
	end`, 0)
	if savings := savingsIn(t, dumpOf(t, server)).Savings; len(savings) > 0 {
		t.Errorf("got %+v", savings)
	}
}
