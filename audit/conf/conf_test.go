package conf

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"redisops/internal/serverinfo"
)

func mustProduct(t *testing.T, version string) (product serverinfo.Product) {
	t.Helper()
	if version == "" {
		return product
	}
	product, err := serverinfo.ParseProduct(version)
	if err != nil {
		t.Fatal(err)
	}
	return product
}

func TestProblems(t *testing.T) {
	t.Parallel()
	const fatal, dropped, unknown, ignored = serverinfo.ProblemFatal, serverinfo.ProblemDroppedSave, serverinfo.ProblemUnknown, serverinfo.ProblemIgnored
	for _, c := range []struct {
		version, files string
		kind           serverinfo.ProblemKind
		place, says    string
	}{
		{"", "hz 5\n\nmaxmemory 1gb # cache\n", fatal, "redis.conf:3", "line of its own"},
		{"", "maxmemory {{ limit }}\n", fatal, "redis.conf:1", "template"},
		{"", "maxmemory: 1gb\n", fatal, "redis.conf:1", "a space alone"},
		{"", "maxmemory_policy allkeys-lru\n", fatal, "redis.conf:1", "Write maxmemory-policy"},
		{"", "\ufeffhz 5\n", fatal, "redis.conf:1", "byte order mark"},
		{"", "include a\n-- a\n\nappendonly on\n", fatal, "a:2", "one of: yes, no"},
		{"", "include redis.conf\n", fatal, "redis.conf:1", "the loop"},
		{"", "aclfile u\n-- u\nuser a on\nuser b hunter2\n", fatal, "u:2", "number 1"},
		{"", "hz 5\nactive-replica yes\n", fatal, "redis.conf:2", "has the setting active-replica"},
		{"", "hz 5\nTurbo 4mb\n", fatal, "redis.conf:2", "has the setting turbo"},
		{"", "hz 5\ncorrect horse\n", fatal, "redis.conf:2", "the setting that this line names"},
		{"8.2", "hz 5\nactive-replica yes\n", fatal, "redis.conf:2", "active-replica"},
		{"99.0", "hz 5\nactive-replica yes\n", unknown, "redis.conf:2", "active-replica"},
		{"", "hz 5\ngopher-enabled no\n", unknown, "redis.conf:2", "exists in Redis 6.2"},
		{"7.2", "search.timeout 5\nloadmodule search.so\n", unknown, "redis.conf:1", "module"},
		{"6.2", "hash-max-listpack-entries 5\n", fatal, "redis.conf:1", "Write hash-max-ziplist-entries"},
		{"6.2", "save 900 1 300 10\n", dropped, "redis.conf:1", "silently drops"},
		{"7.4", "include a\nsave 10 1\nsave 20 2\n-- a\n", dropped, "redis.conf:2", "redis.conf:3"},
		{"", "maxmemory mb\n", ignored, "redis.conf:1", "takes for 0"},
		{"", "include d/*\n-- d/1\n# note\\\n-- d/2\nappendonly yes\n", ignored, "2:1", "joined"},
	} {
		node, err := Read(writeFiles(t, c.files), Options{Product: mustProduct(t, c.version)})
		if err != nil || len(node.Problems) != 1 {
			t.Errorf("%q: %v, %+v", c.files, err, problemsOf(node))
			continue
		}
		p := node.Problems[0]
		if place := fmt.Sprintf("%s:%d", filepath.Base(p.Place.File), p.Place.Line); p.Kind != c.kind || place != c.place || !strings.Contains(p.Message+p.Fix, c.says) {
			t.Errorf("%q: %+v", c.files, p)
		}
	}
}

func TestUnknownIsNotTheDefault(t *testing.T) {
	t.Parallel()
	node, err := readText("maxmemory 1.5gb\nrequirepass two words\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if setting, known := node.Settings["maxmemory"]; known || node.Users != nil {
		t.Errorf("refused lines gave maxmemory %+v and users %+v", setting, node.Users)
	}
	path := writeFiles(t, "aclfile /no/such/users.acl\n-- copy\nuser default on >x\n")
	if node, err = Read(path, Options{}); err != nil || node.Users != nil {
		t.Errorf("a missing ACL file gave %v, %+v", err, node)
	}
	if node, err = Read(path, Options{ACLFile: filepath.Join(filepath.Dir(path), "copy")}); err != nil || len(node.Users) != 1 || node.Users[0].NoPass {
		t.Errorf("a copy of the ACL file gave %v, %+v", err, node)
	}
}

func TestChoiceOfRelease(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ version, text, lazy, note string }{
		{"", "hz 5\n", "no", "as Redis 8."},
		{"", "primaryuser sync\n", "yes", "as Valkey 9."},
		{"valkey-7.2", "hz 5\n", "no", "of Redis 7.2"},
		{"valkey-8.0", "hz 5\n", "yes", "of Valkey 9.1"},
		{"5.0", "hz 5\n", "no", "of Redis 6.2"},
	} {
		node, err := readText(c.text, Options{Product: mustProduct(t, c.version)})
		if err != nil {
			t.Fatal(err)
		}
		if lazy := node.Settings["lazyfree-lazy-expire"]; lazy.Value != c.lazy || !lazy.Default || !strings.Contains(fmt.Sprint(node.Notes), c.note) {
			t.Errorf("%+v: %+v, %q", c, lazy, node.Notes)
		}
	}
}

func TestRefusesOtherFiles(t *testing.T) {
	t.Parallel()
	for text, says := range map[string]string{
		" \n":                                        "empty",
		"Dear reader,\nhello.\n":                     "neither",
		"REDIS0011\xfa\x00":                          "binary",
		"# note\rmaxmemory 1gb\r":                    "CR alone",
		"port 26379\nsentinel monitor m h 1 2":       "Sentinel",
		"port 26379\n SENTINEL resolve-hostnames no": "Sentinel",
		"NOAUTH Authentication required.\n":          "only an error",
		"maxmemory\n\n0\n\nhz\n\n10\n":               "line 2",
		"1) \"save\"\n2) \"900 1\n300 10\"\n":        "wrapped",
		`{"hz":"10","save":"9`:                       "cut short",
		"redis_version:7\nredis_version:8\n":         "second INFO",
		strings.Repeat("hz 5\n", maxBytes/4):         "over 16 MiB",
	} {
		if _, err := readText(text, Options{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func TestKeepsNoSecret(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"requirepass hunter2\nmasterauth hunter2\nmasteruser hunter2\ntls-key-file-pass hunter2\nloadmodule m.so hunter2\n",
		"requirepass hunter2 hunter2\nrequirepass \"hunter2\nrequirepass\nhunter2\nhunter2 x\nrequirepas hunter2\nrequirepass=hunter2\n",
		"hz 10\nrequirepass\nhunter-two x\nuser a on\nhunter-two ~*\n",
		"user a on >hunter2 hunter2 #hunter2\nuser >hunter2 on\nrename-command config hunter2\nrename-command hunter2 x\nrename-command keys x\n",
		"requirepass\nhunter2\nhunter2\nhz\n10\n", `{"masterauth":"hunter2"}`,
	} {
		node, err := readText(text, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if all := fmt.Sprintf("%+v", node); strings.Contains(all, "hunter") {
			t.Errorf("%q left a secret in %s", text, all)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range trickyFiles {
		f.Add(text, uint8(len(text)))
	}
	for _, text := range []string{"hz\n10\nsave\n\n", "1) \"hz\"\n2) \"10\"\n", "1# \"hz\" => \"10\"", `{"hz":"10"}`, `"hz","10"`, "used_memory:1\r\n"} {
		f.Add(text, uint8(0))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, release uint8) {
		if strings.Contains(text, "/") || strings.Contains(text, "..") || strings.Contains(text, `\x`) && strings.Contains(strings.ToLower(text), "l") {
			return // it could name a file outside dir
		}
		node, err := readText(text, Options{Dir: dir, Product: releases()[int(release)%len(releases())].product})
		if err != nil {
			return
		}
		for _, p := range node.Problems {
			if p.Message == "" || p.Place.Line < 1 || p.Place.Line > strings.Count(text, "\n")+1 {
				t.Errorf("problem without a cause or a line: %+v", p)
			}
		}
		if secret := node.Settings["requirepass"].Value; secret != "" && secret != serverinfo.SecretSet {
			t.Errorf("kept the password %q", secret)
		}
	})
}
