package conf

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// maxServers bounds the containers and ConfigMap entries of one run.
const maxServers = 1000

// manifests are the Compose files and Kubernetes manifests of one run. They are
// read together, since a ConfigMap is often in another file than its pod.
type manifests struct {
	options Options
	files   []*manifest.File
	// wanted has the names that were given after a file's path, as in compose.yaml#cache.
	wanted  map[*manifest.File]string
	entries []*entry
	byKey   map[[2]string][]*entry
	// partial has the ConfigMaps of containers whose settings are not all known.
	partial map[string]bool
	notes   []string
	// unread has what makes the result partial, each as "cause: next step".
	unread []string
	// opened has the files that others include or extend.
	opened      map[string]*manifest.File
	openedBytes int
}

// entry is a file in a ConfigMap.
type entry struct {
	manifest.Entry
	file      *manifest.File
	configMap *manifest.ConfigMap
	// read says that a container's server reads it.
	read bool
}

func (e *entry) String() string {
	return "the ConfigMap's " + e.Key + " at " + at(serverinfo.Place{File: e.file.Path, Line: e.Line})
}

func (m *manifests) add(path, wanted, text string) error {
	file, err := manifest.Parse(path, text)
	if err != nil {
		return err
	}
	if m.files == nil {
		m.wanted, m.byKey, m.partial = map[*manifest.File]string{}, map[[2]string][]*entry{}, map[string]bool{}
	}
	m.files, m.wanted[file] = append(m.files, file), wanted
	for _, configMap := range file.ConfigMaps {
		for _, held := range configMap.Entries {
			e := &entry{Entry: held, file: file, configMap: configMap}
			key := [2]string{configMap.Name, held.Key}
			m.entries, m.byKey[key] = append(m.entries, e), append(m.byKey[key], e)
		}
	}
	m.checkObjects(file)
	return nil
}

// find returns a file of a ConfigMap, or nil. An object without a namespace gets that
// of the deployment. Of several, the container's own file has the one that is meant.
func (m *manifests) find(own *manifest.File, namespace, name, key string) (found *entry) {
	for _, e := range m.byKey[[2]string{name, key}] {
		inReach := namespace == "" || e.configMap.Namespace == "" || e.configMap.Namespace == namespace
		if inReach && (found == nil || e.file == own || found.file != own) {
			found = e
		}
	}
	return found
}

func (m *manifests) markPartial(c *manifest.Container) {
	for _, mount := range c.Mounts {
		if mount.Kind == manifest.FromConfigMap {
			m.partial[mount.Source] = true
		}
	}
}

// nodes returns a node for each server, and for each redis.conf in a ConfigMap that none of them reads.
func (m *manifests) nodes() ([]*serverinfo.Node, error) {
	var all []*serverinfo.Node
	taken := map[string]int{}
	// unique keeps a name fit for a message and a command line, and numbers its repeats.
	unique := func(file *manifest.File, name string) string {
		name = unfitInName.ReplaceAllString(name, "_")
		key := file.Path + "#" + name
		taken[key]++
		if taken[key] > 1 {
			return fmt.Sprintf("%s.%d", name, taken[key])
		}
		return name
	}
	tooMany := fmt.Errorf("there are over %s: give fewer at a time", wording.Plural(maxServers, "Redis server"))
	m.opened = map[string]*manifest.File{}
	m.mergeProjects()
	declaredIn := map[[2]string]*manifest.File{}
	for _, file := range m.files {
		servers, inWorkload := m.serversOf(file)
		if len(all)+len(servers) > maxServers {
			return nil, tooMany
		}
		for _, s := range servers {
			name := s.Workload
			service := [2]string{filepath.Dir(file.Path), name}
			if other := declaredIn[service]; s.Compose && other != nil && other.Path != file.Path {
				m.leaveOut(file, "%s and %s both have the service %s, and each was read alone: audit one at a time or, to merge them, %s",
					other.Path, file.Path, unfitInName.ReplaceAllString(name, "_"), mergeFirst)
			} else if s.Compose {
				declaredIn[service] = file
			}
			if inWorkload[name] > 1 && s.Name != name {
				name += "/" + s.Name
			}
			all = append(all, m.readServer(s, unique(file, name)))
		}
	}
	for _, e := range m.entries {
		if !e.read && isConfEntry(e) {
			if len(all) == maxServers {
				return nil, tooMany
			}
			all = append(all, m.readEntry(e, unique(e.file, e.configMap.Name+"/"+e.Key)))
		}
	}
	if len(all) == 0 {
		return nil, m.nothingFound()
	}
	opened := slices.Sorted(maps.Keys(m.opened))
	for _, node := range all {
		node.Container.Unread, node.Files = m.unread, append(node.Files, opened...)
	}
	return m.choose(all)
}

var unfitInName = regexp.MustCompile(`[^\w./-]+`)

func (m *manifests) serversOf(file *manifest.File) (servers []server, inWorkload map[string]int) {
	inWorkload = map[string]int{}
	for _, c := range file.Containers {
		img, place := imageOf(c), at(placeIn(c.File, c.Line))
		switch l := launchOf(c, img); {
		case l.role == dataServer:
			servers = append(servers, server{Container: c, file: file, image: img, launch: l})
			inWorkload[c.Workload]++
		case l.role == tool:
		case l.role == sentinel || strings.Contains(c.Image, "sentinel") && mentionsProduct.MatchString(c.Image):
			m.leaveOut(file, "the Sentinel at %s was not read: audit the running group with sentinel://host:port/master-name", place)
		case c.BaseUnread != nil && c.Image == "":
			m.leaveOut(file, "the service at %s was not read, since %s", place, l.unknown)
		case img.likely:
			m.leaveOut(file, "the container at %s looks like a Redis server, but its image is not known, so it was not read: "+
				"audit the running server", place)
		case img.variable && len(m.notes) < maxProblems:
			m.notes = append(m.notes, fmt.Sprintf("The container at %s was not read: its image comes from a variable. "+
				"Nothing shows that it is a Redis server; if it is one, fill that in first.", place))
		}
	}
	return servers, inWorkload
}

func (m *manifests) nothingFound() error {
	var causes []error
	for _, file := range m.files {
		what := "a Compose file, but none of its services runs a Redis or Valkey server"
		switch {
		case slices.Contains(file.Kinds, "Kustomization"):
			what = "a kustomization"
		case !file.Compose:
			what = fmt.Sprintf("a Kubernetes manifest (%s), but it has no Redis or Valkey container and no ConfigMap with a redis.conf",
				strings.Join(file.Kinds, ", "))
		}
		causes = append(causes, fmt.Errorf("%s: this is %s", file.Path, what))
	}
	for _, reason := range m.unread {
		m.notes = append(m.notes, strings.ToUpper(reason[:1])+reason[1:]+".")
	}
	next := "Give the file that has the server, or the running server's address."
	return fmt.Errorf("%w. %s", errors.Join(causes...), strings.Join(append(m.notes, next), " "))
}

// choose keeps, of a file that was given as path#name, only the node of that name.
func (m *manifests) choose(all []*serverinfo.Node) ([]*serverinfo.Node, error) {
	for _, file := range m.files {
		wanted := file.Path + "#" + m.wanted[file]
		if m.wanted[file] == "" {
			continue
		}
		i := slices.IndexFunc(all, func(node *serverinfo.Node) bool { return argumentFor(node) == wanted })
		if i < 0 {
			return nil, fmt.Errorf("%s: the file has no server of that name: give one of %s", wanted, Names(all))
		}
		all[i].Files = append(all[i].Files, file.Path)
		all = slices.DeleteFunc(all, func(node *serverinfo.Node) bool {
			return strings.HasPrefix(argumentFor(node), file.Path+"#") && argumentFor(node) != wanted
		})
	}
	return all, nil
}

// argumentFor names a container as the command line does.
func argumentFor(node *serverinfo.Node) string {
	if node.Container.Place.File == "-" {
		return "-#" + node.Container.Name
	}
	return node.Name
}

// Names lists the first few containers for a message.
func Names(nodes []*serverinfo.Node) string {
	const most = 20
	var names []string
	for _, node := range nodes[:min(len(nodes), most)] {
		names = append(names, argumentFor(node))
	}
	if len(nodes) > most {
		names = append(names, fmt.Sprintf("and %d more", len(nodes)-most))
	}
	return strings.Join(names, ", ")
}
