package conf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
)

const (
	mergeFirst = "run `docker compose config | redisops audit -`"
	buildFirst = "build it, as in `kubectl kustomize DIR | redisops audit -`"
)

// mergeProjects gives each Compose file its containers. A file that changes an earlier
// one is merged into that. Other files stay apart: they may be dev.yaml and prod.yaml.
func (m *manifests) mergeProjects() {
	parts := map[*manifest.File][]*manifest.File{}
	var bases []*manifest.File
	for _, file := range m.files {
		if !file.Compose {
			continue
		}
		base := baseOf(file, bases)
		if base == nil {
			base, bases = file, append(bases, file)
		}
		parts[base] = append(parts[base], file)
	}
	for _, base := range bases {
		project := manifest.Merge(parts[base], cmp.Or(m.options.Dir, filepath.Dir(base.Path)), m.open)
		base.Containers = append(base.Containers, project.Containers...)
		for _, include := range project.Unread {
			m.leaveOut(base, "the include at %s was not read, because %v: %s", at(placeIn(include.File, include.Line)), include.Why, mergeFirst)
		}
		for _, override := range overridesOf(base.Path) {
			isOverride := func(file *manifest.File) bool { return filepath.Clean(file.Path) == override }
			if _, err := os.Stat(override); err == nil && !slices.ContainsFunc(parts[base], isOverride) {
				m.doubt("Compose merges %s into %s, and it was not read: give it too, after that file", override, base.Path)
			}
		}
	}
}

// baseOf returns the nearest earlier file that a file changes, or nil.
func baseOf(file *manifest.File, earlier []*manifest.File) *manifest.File {
	names, whole := file.Services()
	for _, base := range slices.Backward(earlier) {
		if slices.Contains(overridesOf(base.Path), filepath.Clean(file.Path)) {
			return base
		}
	}
	for _, base := range slices.Backward(earlier) {
		known, _ := base.Services()
		if !whole && (len(earlier) == 1 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(known, name) })) {
			return base
		}
	}
	return nil
}

var usualComposeName = regexp.MustCompile(`^(docker-)?compose\.ya?ml$`)

// overridesOf lists the files that Compose would merge into this one by itself.
func overridesOf(path string) (paths []string) {
	if usualComposeName.MatchString(filepath.Base(path)) {
		for _, name := range []string{"compose.override.yaml", "compose.override.yml", "docker-compose.override.yaml", "docker-compose.override.yml"} {
			paths = append(paths, filepath.Join(filepath.Dir(path), name))
		}
	}
	return paths
}

// open reads a file that another includes or extends. An error completes "the file ...".
func (m *manifests) open(path string) (*manifest.File, error) {
	if file := m.opened[path]; file != nil {
		return file, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not here", path)
	}
	c, err := readFile(path, maxBytes-m.openedBytes)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w)", path, err)
	}
	m.openedBytes += len(c.text)
	file, err := manifest.Parse(path, c.text)
	if err == nil && !file.Compose {
		err = errors.New("it is no Compose file")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read (%w)", path, err)
	}
	m.opened[path] = file
	return file, nil
}

var changesObjects = regexp.MustCompile(`(?m)^(patches\w*|images|replacements|components|transformers|helmCharts):`)

// checkObjects points out what sets up or changes servers without being a pod.
func (m *manifests) checkObjects(file *manifest.File) {
	for _, kind := range file.Kinds {
		switch {
		case kind == "Kustomization":
			m.doubt("the kustomization in %s was not applied: %s", file.Path, buildFirst)
		case strings.Contains(kind, "Redis") || strings.Contains(kind, "Valkey"):
			m.leaveOut(file, "the %s in %s was not read: an operator sets up its servers, so audit those", kind, file.Path)
		}
	}
	for _, chart := range file.Charts {
		if serverName.MatchString(strings.TrimSuffix(chart.Text, "-ha")) {
			m.leaveOut(file, "the Helm chart at %s was not read: render it, as in `helm template CHART | redisops audit -`", at(placeIn(file, chart.Line)))
		}
	}
	for _, name := range []string{"kustomization.yaml", "kustomization.yml"} {
		beside := filepath.Join(filepath.Dir(file.Path), name)
		if info, err := os.Stat(beside); err != nil || !info.Mode().IsRegular() || file.Compose || file.Path == "-" {
			continue
		}
		if c, _ := readFile(beside, maxBytes); changesObjects.MatchString(c.text) && strings.Contains(c.text, filepath.Base(file.Path)) {
			m.doubt("the kustomization in %s was not applied: %s", beside, buildFirst)
		}
	}
}

// doubt records what may change the servers that were read. It makes the result partial.
func (m *manifests) doubt(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); len(m.unread) < maxProblems && !slices.Contains(m.unread, reason) {
		m.unread = append(m.unread, reason)
	}
}

// leaveOut records what may be another server. That matters unless only one was asked for.
func (m *manifests) leaveOut(file *manifest.File, format string, args ...any) {
	if m.wanted[file] == "" && !m.options.onlyOne {
		m.doubt(format, args...)
	}
}

func placeIn(file *manifest.File, line int) serverinfo.Place {
	return serverinfo.Place{File: file.Path, Line: line}
}
