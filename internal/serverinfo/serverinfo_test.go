package serverinfo_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

func TestInfoAndSettingsOfRealServers(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("HSET", "h", "f", "v")
		server.Do("SET", "s", "v", "EX", 600)
		info := serverinfo.ParseInfo(server.Client.Info(t.Context(), "all").Val())
		if want := (serverinfo.Product{Valkey: build.Valkey, Version: build.Version}); info.Product() != want || info.Mode() != "standalone" {
			t.Errorf("%v in mode %q", info.Product(), info.Mode())
		}
		if got := info.Databases(); !slices.Equal(got, []serverinfo.Database{{Keys: 2, Expires: 1}}) || !info.HasSection("commandstats") {
			t.Errorf("databases %v", got)
		}

		// Names that are folded into one must be one setting to the server too.
		settings := serverinfo.Settings{}
		for name, value := range server.Client.ConfigGet(t.Context(), "*").Val() {
			if earlier, ok := settings[serverinfo.Canonical(name)]; ok && earlier.Value != value {
				t.Errorf("%s is %q, and its alias %q", name, value, earlier.Value)
			}
			settings.Set(name, serverinfo.Setting{Value: value})
		}
		if entries, _ := settings.Int("hash-max-listpack-entries"); entries != 512 {
			t.Errorf("hash-max-listpack-entries %d", entries)
		}
	})
}

// The dangerous commands are really run here, on the test's own empty server.
func TestUsersMayRunWhatServersAllow(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		choices := strings.Fields("allcommands nocommands +@all -@all +@read -@read +@write -@write +@keyspace -@keyspace +@dangerous -@dangerous +@slow -@slow +@fast -@admin +keys -KEYS +flushall -flushall +flushdb -flushdb")
		if build.AtLeast(7, 0) {
			choices = append(choices, "(~a* +flushdb)", "(+@read -@slow)", "clearselectors")
		}
		client := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "u", Password: "p", Protocol: 2, DisableIdentity: true})
		defer client.Close()
		rapid.Check(t, func(r *rapid.T) {
			rules := append([]string{"reset", "on", ">p"}, rapid.SliceOfN(rapid.SampledFrom(choices), 0, 5).Draw(r, "rules")...)
			if err := server.Client.ACLSetUser(t.Context(), "u", rules...).Err(); err != nil {
				r.Fatal(err)
			}
			printed := strings.Fields(server.Client.ACLList(t.Context()).Val()[1])
			for _, command := range [][]any{{"@read", "keys", "*"}, {"@write", "flushall"}, {"@write", "flushdb"}} {
				allowed := !redis.HasErrorPrefix(client.Do(t.Context(), command[1:]...).Err(), "NOPERM")
				for _, user := range []serverinfo.User{serverinfo.NewUser("u", rules), serverinfo.NewUser("u", printed[2:])} {
					if user.MayRun(command[1].(string), command[0].(string), "@keyspace", "@slow", "@dangerous") != allowed || !user.Enabled || user.NoPass {
						r.Fatalf("%s allowed: %v, as printed: %v", command[1], allowed, printed)
					}
				}
			}
		})
	})
}

func TestSavedOutputOfOneServerIsJoined(t *testing.T) {
	t.Parallel()
	info := func(name, text string) *serverinfo.Node {
		return &serverinfo.Node{Name: name, Origin: serverinfo.OriginSaved, Info: serverinfo.ParseInfo(strings.ReplaceAll(text, " ", "\n"))}
	}
	node := &serverinfo.Node{Name: "config", Origin: serverinfo.OriginSaved, Settings: serverinfo.Settings{"port": {Value: "1"}}}
	for _, c := range []struct {
		other *serverinfo.Node
		joins bool
	}{
		{info("other port", "tcp_port:2"), false},
		{info("later", "tcp_port:1 run_id:a server_time_usec:9"), true},
		{info("other process", "tcp_port:1 run_id:b"), false},
		{info("earlier", "tcp_port:1 run_id:a server_time_usec:5"), true},
	} {
		if node.Absorb(c.other) != c.joins {
			t.Errorf("%s: joined is not %v", c.other.Name, c.joins)
		}
	}
	if node.Info["server_time_usec"] != "5" || node.Later["server_time_usec"] != "9" {
		t.Errorf("%+v", node)
	}
}

func FuzzInfoAndUsers(f *testing.F) {
	f.Add("# Server\r\nredis_version:7.4.7\r\ndb0:keys=1,expires=0\r\nslave0:ip=a,lag=1\r\n")
	f.Add("on >secret +@all (~a* +get) - + ( reset")
	f.Fuzz(func(t *testing.T, text string) {
		info := serverinfo.ParseInfo(text)
		if len(info.Databases())+len(info.Replicas()) > len(info) {
			t.Error("more entries than fields")
		}
		if product := info.Product(); product.Known() {
			if again, err := serverinfo.ParseProduct(product.String()); err != nil || again != product {
				t.Errorf("%v reads back as %v, %v", product, again, err)
			}
		}
		user := serverinfo.NewUser("u", strings.Split(text, " "))
		if user.MayOnly() && user.MayRun("keys", "@read") {
			t.Error("a user without grants may run KEYS")
		}
	})
}

func TestParseProduct(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"7.2": "Redis 7.2.0", "Redis 7.4.7": "Redis 7.4.7", " redis-8.10.1": "Redis 8.10.1", "v6.2": "Redis 6.2.0",
		"VALKEY-9.1": "Valkey 9.1.0", "valkey 8.0.0-rc1": "Valkey 8.0.0",
		"": "", "7": "", "valkey": "", "7.x": "", "1.2.3.4": "", "keydb-6.3": "",
	} {
		server, err := serverinfo.ParseProduct(text)
		if (err != nil) != (want == "") || err == nil && server.String() != want {
			t.Errorf("%q: %v, %v; want %q", text, server, err, want)
		}
	}
}
