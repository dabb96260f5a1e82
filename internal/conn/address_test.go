package conn

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redisops/internal/keyspace"
)

func TestParseAddress(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ arg, want, user, password string }{
		{"cache:6380", "cache:6380", "", ""},
		{"redis://cache", "cache:6379", "", ""},
		{"REDIS://cache/", "cache:6379", "", ""},
		{"valkey://[::1]/3", "redis://[::1]:6379/3", "", ""},
		{"valkeys://ops:p%40ss@cache:1?db=2", "rediss://cache:1/2", "ops", "p@ss"},
		{"rediss://:a:b@c@cache", "rediss://cache:6379", "", "a:b@c"},
		{"redis://secret@cache", "cache:6379", "", "secret"},
		{"ops:secret@cache:1", "cache:1", "ops", "secret"},
		{"unix:///run/redis@main.sock", "unix:///run/redis@main.sock", "", ""},
		{"unix://ops:secret@/run/r.sock?db=1", "unix:///run/r.sock?db=1", "ops", "secret"},
		{"sentinel://:secret@a,b:1/my%20master/4", "sentinel://a:26379,b:1/my%20master/4", "", "secret"},
	} {
		got, err := ParseAddress(c.arg)
		if err != nil || !IsAddress(c.arg) || got.String() != c.want || got.credentials != (Credentials{c.user, c.password}) {
			t.Errorf("%s: got %s %+v, %v", c.arg, got, got.credentials, err)
		}
	}
	for arg, want := range map[string]string{
		"redis://":               "no valid host",
		"redis://:6379":          "no valid host",
		"redis://h:70000":        "port",
		"redis://a:1,b:2":        "several hosts",
		"redis://h/x":            "not a number",
		"redis://h/-1":           "not a number",
		"redis://h/1?db=2":       "two databases",
		"redis://h?max_retries=": "parameter",
		"redis://u:123#ab@h":     "%23",
		"redis://u:123/ab@h":     "%2F",
		"redis://u:se%cret@h":    "a % that is not an escape",
		"http://h":               "unknown scheme",
		"unix://run/r.sock":      "absolute path",
		"sentinel://a,b":         "master's name",
	} {
		_, err := ParseAddress(arg)
		wantError(t, err, want)
	}
	for _, path := range []string{"dump.rdb", "-", `C:\dump.rdb`, "backups/10:30", "dump-10:30.rdb", "./redis://x"} {
		if IsAddress(path) {
			t.Errorf("%s was taken for a server", path)
		}
	}
}

func TestPasswordsAreReadOrRefusedButNeverShown(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[0-9]{0,3}[/?#%@:,= ]{0,2}SECRET[/?#%@:,= ]{0,2}`).Draw(t, "password")
		form := rapid.SampledFrom([]string{"redis://%s@h/1", "unix://%s@/r.sock", "sentinel://%s@a,b/m"}).Draw(t, "form")
		if got, err := ParseAddress(fmt.Sprintf(form, url.UserPassword("u", password))); err != nil || got.credentials.Password != password {
			t.Fatalf("encoded: got %q, %v", got.credentials.Password, err)
		}
		if shown := fmt.Sprint(ParseAddress(fmt.Sprintf(form, "u:"+password))); strings.Contains(shown, "SECRET") {
			t.Fatalf("as typed: %s", shown)
		}
	})
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"h:1", "rediss://u:p@[::1]:2/3", "unix:///a%20b?db=1", "sentinel://a,b/m/2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		address, err := ParseAddress(arg)
		if err != nil {
			return
		}
		if again, err := ParseAddress(address.String()); err != nil || again.String() != address.String() {
			t.Errorf("%q prints as %q, which reads back as %q, %v", arg, address, again, err)
		}
	})
}

func FuzzParseClusterNodes(f *testing.F) {
	f.Add("a ::1:7000@17000,host,shard-id=x myself,master - 0 0 1 connected 0-100 200 [300->-b]\nb :0@0 slave,fail,noaddr a 0 0 1 disconnected\n")
	f.Fuzz(func(t *testing.T, table string) {
		nodes, _ := parseClusterNodes(table)
		for _, node := range nodes {
			for _, slots := range node.Slots {
				if slots.First < 0 || slots.Last < slots.First || slots.Last >= keyspace.SlotCount {
					t.Errorf("slots out of range: %+v", slots)
				}
			}
			if node.Role == "" {
				t.Errorf("node without a role: %+v", node)
			}
		}
	})
}
