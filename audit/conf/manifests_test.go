package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redisops/internal/serverinfo"
)

// password is in the fixtures wherever one could be, and must be in no result.
const password = "hunter-two"

func service(lines ...string) string {
	return "services:\n  r:\n    " + strings.Join(lines, "\n    ") + "\n"
}

// pod has its container's lines from line 7.
func pod(volumes string, lines ...string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  volumes: [" + volumes + "]\n  containers:\n  - " +
		strings.Join(lines, "\n    ") + "\n"
}

const (
	official  = "image: redis:7.2"
	confMount = "volumeMounts: [{name: c, mountPath: /etc/r}]"
	configMap = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  redis.conf: |\n    # note\n    maxmemory 1gb\n    hz 7\n"
)

// fact describes one thing about a node. A setting is its value and line, or ? if unknown.
func fact(node *serverinfo.Node, name string) string {
	c := node.Container
	switch name {
	case "name":
		return c.Name
	case "version":
		return node.Product.Series()
	case "limits":
		return fmt.Sprint(c.RAM, c.Cores)
	case "storage":
		return []string{"?", "volume", "none", "scratch", "memory"}[c.Storage]
	case "unpublished":
		return fmt.Sprint(c.Unpublished)
	case "problems":
		var lines []int
		for _, problem := range node.Problems {
			lines = append(lines, problem.Place.Line)
		}
		return fmt.Sprint(lines)
	case "open":
		if node.Users == nil {
			return "?"
		}
		return fmt.Sprint(node.Users[0].NoPass)
	}
	if setting, known := node.Settings[name]; known {
		return fmt.Sprintf("%s@%d", setting.Value, setting.Place.Line)
	}
	if node.Unknown[name] == "" {
		return "missing without a reason"
	}
	return "?"
}

// manifestCases have, for each server, its facts; a semicolon parts the servers.
var manifestCases = []struct{ text, want string }{
	{service(official), "name=r, version=Redis 7.2, protected-mode=no@0, dir=/data@0, storage=none, open=true, unpublished=true, problems=[]"},
	{service(official, "command: redis-server --appendonly yes --maxmemory 256mb --requirepass "+password, "ports: [6379]"),
		"appendonly=yes@4, maxmemory=268435456@4, open=false, unpublished=false"},
	{service(official, "command: >", "  --maxmemory-policy allkeys-lru", "  --maxmemory 1k", "  --save ''"), "maxmemory=1000@6, save=@7"},
	{service(official, "command:", "- --appendonly", "- yes", "- --timeout", "- 010"), "appendonly=yes@5, problems=[7]"},
	{pod("", "name: r", official, "args: [--hz, '5']", "args: [--timeout, '6']"), "hz=10@0, timeout=6@10"},
	{service(official, "entrypoint: [redis-server, --hz, 5]", "command: --hz 6"), "hz=6@5"},
	{"x: &base {image: 'valkey/valkey:8-alpine', command: --hz 5}\n" + service("<<: *base", "environment: ['VALKEY_EXTRA_FLAGS=--timeout 3']"),
		"version=Valkey 8.0, hz=5@1, timeout=3@5"},
	{"r:\n  image: redis:7\n  mem_limit: 1G\n  cpus: 1.5\nweb:\n  build: .\n", "version=Redis 7.4, limits=1073741824 2"},
	{service("image: public.ecr.aws/docker/library/redis:6.2.6-alpine@sha256:00", "deploy: {resources: {limits: {memory: 512M}}}"),
		"version=Redis 6.2, limits=536870912 0, protected-mode=no@0"},
	{service(official, "ports: ['127.0.0.1:1:2', {target: 1, host_ip: '::1'}]", "volumes: ['d:/data:rw']"), "unpublished=true, storage=volume"},
	{service(official, "volumes: [/data]"), "storage=scratch"},
	{service(official, "tmpfs: /data"), "storage=memory"},
	{service(official, "volumes: [./d:/data]", "command: --dir /database"), "storage=none"},
	{service(official, "volumes: ['d:${DIR}']"), "storage=?"},

	// Variables.
	{service(official, "command: --maxmemory ${M:-1gb} --hz 5 --requirepass ${P:-"+password+"}"), "maxmemory=?, hz=5@4, open=false, requirepass=?, timeout=0@0"},
	{service(official, "command: --hz 5 $MORE --timeout 3"), "hz=?, maxmemory=?, timeout=3@4, open=?, storage=?, problems=[]"},
	{service(official, "command: --replicaof ${H} ${P} --save $A $B --dbfilename a$$b"), "replicaof=?, save=?, dbfilename=a$b@4, hz=10@0"},
	{service(official, "command: --requirepass "+password+"&x --hz 5"), "hz=?"},
	{service("image: redis:${TAG}", "environment: {REDIS_PASSWORD: "+password+"}"), "open=true, problems=[4]"},
	{pod("", official, "args: [--hz, $(A), --timeout, $(B), --maxmemory, '${C}']", "env: [{name: A, value: '5'}, {name: B, valueFrom: {}}]"),
		"hz=5@8, timeout=?, maxmemory=?"},
	{service(official, "command: --requirepass $$P"), "requirepass=?, problems=[4]"},
	{pod("", official, "args: [--requirepass, '${P}']", "env: [{name: P, valueFrom: {}}]"), "requirepass=?, problems=[8]"},
	{service(official, "command: ['--bind 0.0.0.0 --requirepass "+password+"']"), "open=?, problems=[4]"},
	{service(official, "command: [--dir, '/data --requirepass "+password+"']"), "open=?, problems=[4]"},

	// Shells.
	{service(official, `command: sh -c 'exec redis-server --hz $$HZ --requirepass "$$P"'`, "environment: {HZ: 5}"), "hz=5@4, open=false, storage=none"},
	{pod("", official, "command: [sh, -ec]", "args:", "- |", "  # it's a note", "  echo never > /sys/x && sysctl a=1", "  redis-server \\", "    --hz 5"),
		"hz=5@14, maxmemory=0@0"},
	{pod("", official, `command: [sh, -c, 'echo "requirepass `+password+`" > a.conf; redis-server a.conf --hz 5']`), "hz=5@8, maxmemory=?, open=?"},
	{pod("", official, `command: [sh, -c, 'if x; then redis-server --hz 5; else redis-server; fi']`), "hz=?"},
	{pod("", official, `command: [sh, -c, 'A=6; redis-server --hz $A']`, "env: [{name: A, value: '5'}]"), "hz=?"},
	{pod("", official, `command: [sh, -c, 'redis-server --hz 5 & wait']`), "hz=?"},
	{pod("", official, "command: [/start.sh]"), "maxmemory=?"},
	{service("image: bitnami/redis:7.2", "environment: [REDIS_PASSWORD="+password+"]"), "version=Redis 7.2, maxmemory=?, open=?, problems=[]"},
	{service(official, "build: ."), "maxmemory=?"},
	{service(official, "extends: {service: other}"), "maxmemory=?"},

	// Files.
	{service(official, "command: redis-server /c/r.conf --hz 5", "volumes: ['./redis.conf:/c/r.conf:ro']"), "maxmemory=1000@2, hz=5@4, open=false"},
	{service(official, "command: /c/redis.conf", "volumes: [{type: bind, source: ., target: /c}]"), "maxmemory=1000@2"},
	{service(official, "command: /c/none.conf --save 1 1", "volumes: ['.:/c']"), "maxmemory=?, save=?, problems=[]"},
	{service(official, "volumes: ['./redis.conf:/c/redis.conf']"), "maxmemory=0@0, problems=[4]"},
	{service(official, "command: /r.conf", "configs: [r.conf]") + "configs:\n  r.conf:\n    content: |\n      hz $H\n      daemonize yes\n", "hz=?, problems=[10]"},
	{pod("{name: c, configMap: {name: m}}", official, "args: [/etc/r/redis.conf, --hz, '5']", confMount) + configMap, "maxmemory=1073741824@17, hz=5@8"},
	{pod("{name: c, configMap: {name: m, items: [{key: redis.conf, path: a}]}}", official, "command: [redis-server, /b]",
		"volumeMounts: [{name: c, mountPath: /b, subPath: a}]") + configMap, "hz=7@18"},
	{pod("{name: c, secret: {secretName: m}}", official, "args: [/etc/r/redis.conf]", confMount), "hz=?"},
	{pod("{name: c, configMap: {name: m}}", "image: bitnami/redis", confMount) + configMap, "hz=?; name=m/redis.conf, hz=7@17, appendonly=?, open=?"},
	{configMap + "  nginx.conf: |\n    user nginx;\n    include a;\n  sentinel.conf: |\n    port 1\n    sentinel monitor a b 1 2\n", "hz=7@9, appendonly=no@0"},

	// Kubernetes.
	{pod("{name: d, emptyDir: {}}", official, "volumeMounts: [{name: d, mountPath: /data/}]", "resources: {limits: {memory: 1G, cpu: 1500m}}"),
		"name=p, storage=scratch, limits=1000000000 2, unpublished=false"},
	{"{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [{\"kind\": \"StatefulSet\", \"metadata\": {\"name\": \"s\"},\n\t\"spec\": {" +
		`"volumeClaimTemplates": [{"metadata": {"name": "d"}}], "template": {"spec": {"containers": [{"name": "a", "image": "redis",` +
		`"volumeMounts": [{"name": "d", "mountPath": "/data"}]}, {"name": "b", "image": "redis"}, {"image": "oliver006/redis_exporter"},` +
		`{"image": "redis", "args": ["redis-cli"]}, {"image": "redis", "args": ["a.conf", "--sentinel"]}]}}}}]}`,
		"name=s/a, storage=volume; name=s/b, storage=none"},
}

func readManifest(t testing.TB, dir, text string) ([]*serverinfo.Node, []string, error) {
	t.Helper()
	return ReadAll([]string{"-"}, Options{Dir: dir, Stdin: strings.NewReader(text)})
}

func TestManifests(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(writeFiles(t, "requirepass "+password+"\nmaxmemory 1k\n"))
	for _, c := range manifestCases {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			nodes, _, err := readManifest(t, dir, text)
			wants := strings.Split(c.want, "; ")
			if err != nil || len(nodes) != len(wants) {
				t.Errorf("%s\ngave %d servers, %v; want %s", text, len(nodes), err, c.want)
				continue
			}
			for i, node := range nodes {
				for want := range strings.SplitSeq(wants[i], ", ") {
					if name, value, _ := strings.Cut(want, "="); fact(node, name) != value {
						t.Errorf("%s\n%s is %s, want %s; %v", text, name, fact(node, name), value, node.Notes)
					}
				}
				if all := fmt.Sprintf("%+v %+v", node, node.Container); strings.Contains(all, password) {
					t.Errorf("%s\nthe password was kept: %s", text, all)
				}
			}
		}
	}
}

func TestConfigMapInAnotherFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	paths := []string{filepath.Join(dir, "pod.yaml"), filepath.Join(dir, "map.yaml")}
	for i, text := range []string{pod("{name: c, configMap: {name: m}}", official, "args: [/etc/r/redis.conf]", confMount), configMap} {
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	nodes, _, err := ReadAll(paths, Options{})
	if err != nil || len(nodes) != 1 || nodes[0].Settings["hz"].Place != (serverinfo.Place{File: paths[1], Line: 9}) {
		t.Fatalf("%+v, %v", nodes, err)
	}
}

func TestOtherYAMLIsRefused(t *testing.T) {
	t.Parallel()
	laughs := []byte("a0: &a0 [x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		laughs = fmt.Appendf(laughs, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"on: push\njobs: {a: {services: {r: {image: redis}}}}\n":        "GitHub Actions workflow",
		"architecture: replication\nauth: {password: " + password + "}": "Helm chart's values",
		"apiVersion: v2\nname: a\nversion: 1\n":                         "Chart.yaml",
		"- hosts: all\n  tasks: []\n":                                   "Ansible playbook",
		"spring:\n  redis:\n    port: 6379\n":                           "Spring",
		`{"name": "a", "scripts": {}}`:                                  "package.json",
		`{"host": "a", "port": "1", "db": "0"}`:                         "this is JSON",
		"host: a\nport: 6379\n":                                         "this is YAML",
		service("image: postgres"):                                      "none of its services",
		"apiVersion: v1\nkind: RedisFailover\n":                         "an operator sets up",
		"{{- if .Values.a }}\nkind: Pod\n{{- end }}\n":                  "helm template",
		service("image: [redis"):                                        "not valid (line",
		service("command: *" + password):                                "an alias has no anchor",
		"```yaml\n" + service(official) + "```\n":                       "Markdown",
		"apiVersion:\u00a0v1\nkind: Pod\n":                              "non-breaking",
		"a: &a [*a]\n":                                                  "contains itself",
		"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300):     "200 levels",
		string(laughs):                                                  "64 MiB",
		"a: " + strings.Repeat("b", 9<<20):                              "8 MiB",
	} {
		if _, _, err := readManifest(t, "", text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("%.200q: %v; want %q", text, err, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	for _, c := range manifestCases {
		f.Add(c.text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if !isManifest(text) {
			return
		}
		nodes, _, err := readManifest(t, dir, text)
		if err == nil && len(nodes) == 0 {
			t.Fatal("neither a server nor an error")
		}
		for _, node := range nodes {
			for name := range node.Unknown {
				if _, known := node.Settings[name]; known {
					t.Errorf("%s is both known and unknown", name)
				}
			}
			if secret := node.Settings["requirepass"].Value; secret != "" && secret != serverinfo.SecretSet {
				t.Error("the password was kept")
			}
		}
	})
}
