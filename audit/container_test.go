package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/audit/conf/manifest"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func readContainers(t *testing.T, product serverinfo.Product, text string) []*serverinfo.Node {
	t.Helper()
	nodes, _, err := conf.ReadAll([]string{"-"}, conf.Options{Product: product, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return nodes
}

func TestEachContainerIsADeploymentOfItsOwn(t *testing.T) {
	t.Parallel()
	nodes := readContainers(t, serverinfo.Product{}, `services:
  small:
    image: redis:6.2
    command: --maxmemory 1gb
    mem_limit: 1g
  large:
    image: redis:7.4
    command: --maxmemory 2gb
    mem_limit: 8g
    volumes: [d:/data]
    ports: [6379]
`)
	var got []string
	result := judge(audit.Input{Nodes: nodes, Workload: audit.Store})
	for _, f := range result.Findings {
		if f.Severity >= rule.Medium && f.Rule != "dangerous-commands-open" {
			got = append(got, fmt.Sprint(f.Rule, " ", f.Subject, " ", f.Severity, " ", f.Location.Line))
		}
	}
	slices.Sort(got)
	want := []string{
		"data-dir-volatile small high 2", "maxmemory-no-headroom small high 4", "no-auth large: default critical 6",
		"no-auth small: default medium 2", "rdb-only-loss-window large high 6", "rdb-only-loss-window small high 2",
	}
	if diff := cmp.Diff(want, got); diff != "" || result.Refused() {
		t.Errorf("%s\nskipped: %v", diff, result.Skipped)
	}
}

func TestWhatAManifestLeavesOpenIsNeitherFoundNorPassed(t *testing.T) {
	t.Parallel()
	for _, service := range []string{"{image: bitnami/redis}", "{image: redis, command: /etc/redis.conf}", "{image: redis, command: $ALL}"} {
		result := judge(audit.Input{Nodes: readContainers(t, serverinfo.Product{}, "services: {r: "+service+"}")})
		if len(result.Findings)+len(result.Passed) > 0 || !result.Refused() {
			t.Errorf("%s: found %v, passed %v", service, severities(result), result.Passed)
		}
	}
	const configMap = "apiVersion: v1\nkind: ConfigMap\ndata: {redis.conf: hz 5}"
	if result := judge(audit.Input{Nodes: readContainers(t, serverinfo.Product{}, configMap)}); result.Refused() {
		t.Errorf("a ConfigMap alone: skipped %v", result.Skipped)
	}
	result := judge(audit.Input{Nodes: readContainers(t, serverinfo.Product{}, "services: {r: {image: redis, command: --requirepass $P}}")})
	if worst(result, "no-auth") != nil || skipped(result, "no-auth") == nil || result.Refused() {
		t.Errorf("a password from a variable: found %v, skipped %v", severities(result), result.Skipped)
	}
}

func TestNoPasswordIsNotLoweredForAnImageThatIsNotKnown(t *testing.T) {
	t.Parallel()
	for _, image := range []string{"${REGISTRY}/redis:7.4", "${REDIS_IMAGE:-redis:7.4}", "bitnami/redis:7.4"} {
		for command, want := range map[string]rule.Severity{"": 0, "--protected-mode no": rule.Critical, "--requirepass redis": rule.Critical} {
			text := fmt.Sprintf("services: {q: {image: '%s', command: redis-server %s, ports: [6379]}}", image, command)
			result := judge(audit.Input{Nodes: readContainers(t, serverinfo.Product{}, text), Workload: audit.Store})
			found, unchecked := worst(result, "no-auth"), skipped(result, "no-auth")
			if want == 0 && (found != nil || unchecked == nil || !unchecked.Refused) || want != 0 && (found == nil || found.Severity != want) {
				t.Errorf("%s: found %v, skipped %v", text, found, unchecked)
			}
		}
	}
}

// TestArgumentsInAdviceWork pastes every step's lines into each form of command, until
// the audit is content, and starts a real server with the outcome.
func TestArgumentsInAdviceWork(t *testing.T) {
	t.Parallel()
	filledIn := strings.NewReplacer("<new password>", "s3cr3t-x", "<current password>", "s3cr3t-x", "<chosen size>", "64mb")
	forms := []struct{ command, separator, end string }{
		{"redis-server --save 1 1", " ", ""},
		{`"redis-server --save 1 1`, " ", `"`},
		{`sh -c "redis-server --save 1 1`, " ", `"`},
		{"[redis-server, --save, 1, 1", ", ", "]"},
		{"\n    - redis-server\n    - --save 1 1", "\n    ", ""},
	}
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		product := serverinfo.Product{Valkey: build.Valkey, Version: build.Version}
		for _, form := range forms {
			text := func() string {
				return "services:\n  r:\n    image: redis\n    mem_limit: 1g\n    command: " + form.command + form.end + "\n"
			}
			findings := func() []rule.Finding {
				return judge(audit.Input{Nodes: readContainers(t, product, text()), Workload: audit.Cache}).Findings
			}
			for range 2 { // a limit brings rules of its own
				for _, f := range findings() {
					for _, step := range f.Steps() {
						for _, line := range step.Lines {
							form.command += form.separator + filledIn.Replace(line)
						}
						if len(step.Commands) > 0 && !strings.HasPrefix(step.Text, "If the container already runs") {
							t.Errorf("%s has a command for a server that may not exist: %+v", f.Rule, step)
						}
					}
				}
			}
			for _, f := range findings() {
				if f.Severity > rule.Info {
					t.Errorf("%s\nstill has %s: %s", text(), f.Rule, f.Message)
				}
			}
			startWithAdvice(t, build, text())
		}
	})
}

func startWithAdvice(t *testing.T, build redistest.Build, text string) {
	container := manifest.Merge([]*manifest.File{must(manifest.Parse("-", text))(t)}, ".", nil).Containers[0]
	words := container.Command.Words
	if words[0].Text == "sh" {
		commands, _ := container.Script(words[2])
		words = commands[0]
	}
	var arguments []string
	for _, word := range words[1:] {
		arguments = append(arguments, word.Text)
	}
	server := must(build.Launch(t, t.TempDir(), arguments...))(t)
	defer server.Kill()
	client := logIn(t, server, "default", "s3cr3t-x")
	if server.Client.Ping(t.Context()).Err() == nil || client.Set(t.Context(), "a", 1, 0).Err() != nil || client.FlushAll(t.Context()).Err() == nil {
		t.Errorf("%s\nthe server is open, takes no write, or allows FLUSHALL", text)
	}
}
