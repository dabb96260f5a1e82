package manifest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	giveAnother = "give a Compose file, a Kubernetes manifest, a redis.conf or a running server"
	renderChart = "render the chart, as in `helm template CHART | redisops audit -`"
	auditServer = "audit the running server"
)

// otherKinds are files that get given by mistake. Any one list of keys, all at the top, tells a kind.
var otherKinds = []struct {
	name, next string
	keys       []string
}{
	{"a GitHub Actions workflow", giveAnother, []string{"on jobs"}},
	{"a CI pipeline", giveAnother, []string{"stages", "jobs", "steps", "pipelines", "before_script", "language script"}},
	{"a Helm chart's Chart.yaml", renderChart, []string{"apiVersion name version"}},
	{"a Helm chart's values", renderChart, []string{"replicaCount", "architecture", "nameOverride", "fullnameOverride", "image resources"}},
	{"a kustomization", "build it, as in `kubectl kustomize DIR | redisops audit -`", []string{"resources", "bases"}},
	{"an Ansible playbook", auditServer, []string{"hosts tasks", "hosts roles"}},
	{"a CloudFormation template", auditServer, []string{"AWSTemplateFormatVersion", "Resources"}},
	{"an ECS task definition", auditServer, []string{"containerDefinitions", "taskDefinition"}},
	{"Terraform's state or plan", auditServer, []string{"terraform_version"}},
	{"the output of docker inspect", auditServer, []string{"Id Config"}},
	{"a Spring application's settings", auditServer, []string{"spring"}},
	{"Prometheus's settings", giveAnother, []string{"scrape_configs", "groups"}},
	{"an OpenAPI description", giveAnother, []string{"openapi", "swagger"}},
	{"a package.json", giveAnother, []string{"name dependencies", "name scripts"}},
	{"a report of redisops", "give it as --baseline, or to `redisops diff`", []string{"schema complete"}},
	{"a part of a Compose project", "merge the parts, as in `docker compose config | redisops audit -`", []string{"services", "include"}},
}

// refusal names what a file is, from its first document.
func refusal(name, text string, root *yaml.Node) error {
	top := byName(first(items(root)))
	lacks := func(key string) bool { _, found := top[key]; return !found }
	if base := filepath.Base(name); strings.HasPrefix(base, "values") {
		return fmt.Errorf("this is a Helm chart's values, which do not show the server's settings: %s", renderChart)
	}
	for _, kind := range otherKinds {
		if slices.ContainsFunc(kind.keys, func(keys string) bool { return !slices.ContainsFunc(strings.Fields(keys), lacks) }) {
			return fmt.Errorf("this is %s, not a Compose file or a Kubernetes manifest: %s", kind.name, kind.next)
		}
	}
	if strings.IndexAny(strings.TrimSpace(text), "{[") == 0 {
		return fmt.Errorf("this is JSON, but neither a manifest nor saved output of CONFIG GET: %s", giveAnother)
	}
	return fmt.Errorf("this is YAML, but it has neither Compose's services nor Kubernetes's apiVersion and kind: %s", giveAnother)
}
