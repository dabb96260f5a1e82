package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// projectFiles are at hand in every case of TestProjects.
var projectFiles = map[string]string{
	"lib/base.yaml": "services:\n  unused: {image: redis}\n  base:\n    image: redis:7.2\n    command: /r.conf --hz 5\n" +
		"    volumes: [./r.conf:/r.conf, d:/data]\n    ports: [6379]\n    mem_limit: 1g\n",
	"lib/r.conf":             "maxmemory 1k\n",
	"lib/change.yaml":        "services: {base: {command: --hz 6}, unused: !reset null}",
	"lib/loop.yaml":          "include: [../a.yaml]",
	"p/compose.yaml":         service(official, "command: --hz 5"),
	"p/compose.override.yml": service("ports: [6379]"),
	"k/pod.yaml":             pod("", official),
	"k/kustomization.yaml":   "resources: [pod.yaml]\npatches: [{path: open.yaml}]\n",
	"prod.yaml":              service(official, "command: --hz 9"),
}

func TestProjects(t *testing.T) {
	t.Parallel()
	const (
		extends = "extends: {file: lib/base.yaml, service: base}"
		good    = "services:\n  good: {image: redis}\n"
	)
	object := func(rest string) string { return pod("", official) + "---\napiVersion: v1\n" + rest }
	// Text is a.yaml. In want, a setting's file follows it, and "unread" is a part of what makes the result partial.
	for _, c := range []struct{ given, text, want, unread string }{
		{"a.yaml", service(extends), "hz=5@5 base.yaml, maxmemory=1000@1 r.conf, protected-mode=no@0, storage=volume, unpublished=false", ""},
		{"a.yaml", service(extends, "command: --timeout 3", "ports: !reset []", "volumes: [/data]", "mem_limit: 2g"),
			"hz=10@0, timeout=3@4 a.yaml, unpublished=true, storage=scratch, limits=2147483648 0", ""},
		{"a.yaml", service(extends, "ports: ['127.0.0.1:1:1']", "volumes: !override []", "command: null"), "unpublished=false, storage=none, hz=10@0", ""},
		{"a.yaml", good + "  bad: {extends: good, command: --hz 5}", "name=good; name=bad, hz=5@3 a.yaml, open=true", ""},
		{"a.yaml", "include: [lib/base.yaml, lib/base.yaml]", "name=unused; name=base, maxmemory=1000@1 r.conf", ""},
		{"a.yaml#base", "include: [lib/base.yaml, none.yaml]", "name=base", ""},
		{"a.yaml", "include: [{path: [lib/base.yaml, lib/change.yaml]}]", "name=base, hz=6@1 change.yaml", ""},
		{"a.yaml", "include: [{path: lib/base.yaml, project_directory: p}]", "name=unused; maxmemory=?", ""},
		{"a.yaml", good + "include: [lib/loop.yaml]", "name=good", "leads back to itself"},
		{"a.yaml", good + "include: ['oci://example.com/a']", "name=good", "another machine"},
		{"a.yaml", good + "include: ['${D}/a.yaml']", "name=good", "depends on a variable"},
		{"a.yaml", good + "include: [lib]", "name=good", "is not here"},
		{"-", good + "include: [lib/base.yaml]", "name=good", "standard input"},
		{"a.yaml", good + "  b: {extends: c}\n  c: {extends: b}", "name=good", "leads back to itself"},
		{"a.yaml", service(official, "command: redis-server --hz 5", "extends: none"), "hz=?, unpublished=false", ""},

		{"p/compose.yaml", "", "unpublished=true", "compose.override.yml"},
		{"p/compose.yaml p/compose.override.yml", "", "unpublished=false, hz=5@4 compose.yaml", ""},
		{"prod.yaml a.yaml", service("command: --hz 6"), "hz=6@3 a.yaml", ""},
		{"prod.yaml a.yaml", service(official), "hz=9@4; hz=10@0", "each was read alone"},

		{"a.yaml", service("image: ${R}/redis:7.4", "command: redis-server --hz 5"), "hz=5@4, protected-mode=?", ""},
		{"a.yaml", service("image: bitnami/redis", "command: redis-server --protected-mode yes"), "protected-mode=yes@4", ""},
		{"a.yaml", service("image: ${I:-redis:7.4}"), "name=r, open=?", ""},
		{"a.yaml", good + "  s: {image: '${REDIS_IMAGE}'}", "name=good", "looks like a Redis"},
		{"a.yaml", good + "  s: {build: ., ports: ['1:6379']}", "name=good", "looks like a Redis"},
		{"a.yaml", good + "  s: {image: redis, command: redis-sentinel a}", "name=good", "Sentinel"},
		{"a.yaml", good + "  a: {image: '${APP}'}\n  b: {image: '${REDIS_EXPORTER}'}\n  c: {image: a/sentinel-dashboard}", "name=good", ""},

		{"a.yaml", object("kind: List\nitems: [{kind: RedisCluster}]"), "name=p", "an operator"},
		{"a.yaml", object("kind: HelmRelease\nspec: {chart: {spec: {chart: redis}}}"), "name=p", "Helm chart"},
		{"a.yaml", object("kind: Kustomization"), "name=p", "kubectl kustomize"},
		{"k/pod.yaml", "", "name=p", "kubectl kustomize"},
	} {
		dir := t.TempDir()
		write := func(name, text string) {
			path := filepath.Join(dir, name)
			if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
				t.Fatal("cannot write", path)
			}
		}
		write("a.yaml", c.text)
		for name, text := range projectFiles {
			write(name, text)
		}
		paths := strings.Fields(c.given)
		for i := range paths {
			if paths[i] != "-" {
				paths[i] = filepath.Join(dir, paths[i])
			}
		}
		nodes, _, err := ReadAll(paths, Options{Stdin: strings.NewReader(c.text)})
		wants := strings.Split(c.want, "; ")
		if err != nil || len(nodes) != len(wants) {
			t.Errorf("%+v\ngave %d servers, %v", c, len(nodes), err)
			continue
		}
		if unread := nodes[0].Container.Unread; (len(unread) == 0) != (c.unread == "") || !strings.Contains(fmt.Sprint(unread), c.unread) {
			t.Errorf("%+v\nunread: %q", c, unread)
		}
		for i, node := range nodes {
			for want := range strings.SplitSeq(wants[i], ", ") {
				name, value, _ := strings.Cut(want, "=")
				if got := fact(node, name); value != got && value != got+" "+filepath.Base(node.Settings[name].Place.File) {
					t.Errorf("%+v\n%s is %s in %s", c, name, got, node.Settings[name].Place.File)
				}
			}
		}
	}
}
