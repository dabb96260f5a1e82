package manifest

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// composeServices returns the services of a Compose file; nil if root is none.
func composeServices(root *yaml.Node) *yaml.Node {
	if services := get(root, "services"); is(services, yaml.MappingNode) {
		for _, service := range pairs(services) {
			if cmp.Or(get(service, "image"), get(service, "build"), get(service, "extends"), get(service, "command")) != nil {
				return services
			}
		}
		return nil
	}
	// The first version of the format had its services at the top.
	var services *yaml.Node
	for _, service := range pairs(root) {
		if !is(cmp.Or(get(service, "image"), get(service, "build")), yaml.ScalarNode) || get(service, "script") != nil {
			return nil
		}
		services = root
	}
	return services
}

func (f *File) addCompose(root *yaml.Node) {
	f.Compose = true
	declared := declarations{volumes: byName(get(root, "volumes")), configs: byName(get(root, "configs"))}
	for name, service := range pairs(composeServices(root)) {
		limits := get(service, "deploy", "resources", "limits")
		c := &Container{
			Workload: name.Value, Name: name.Value, Line: name.Line, Compose: true, source: f.source,
			Image: interpolated(get(service, "image")), Built: get(service, "build") != nil, Inherits: get(service, "extends") != nil,
			Entrypoint: f.composeCommand(find(service, "entrypoint")), Command: f.composeCommand(find(service, "command")),
			Env: composeEnv(get(service, "environment")), MoreEnv: get(service, "env_file") != nil,
			WorkDir: interpolated(get(service, "working_dir")), Mounts: declared.mounts(service),
			Memory: dockerSize(interpolated(cmp.Or(get(limits, "memory"), get(service, "mem_limit")))),
		}
		c.Cores, _ = strconv.ParseFloat(interpolated(cmp.Or(get(limits, "cpus"), get(service, "cpus"))), 64) // 0 if it is no number
		c.Unpublished = !c.Inherits && !publishes(service)
		f.Containers = append(f.Containers, c)
	}
}

func byName(mapping *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for key, value := range pairs(mapping) {
		values[key.Value] = value
	}
	return values
}

func interpolated(node *yaml.Node) string { return interpolate(scalar(node)) }

// interpolate puts a hole where Compose puts a variable. Even one with a default
// is unknown, since the environment of the deployment wins over that.
func interpolate(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		switch name := variableName.FindString(rest); {
		case !found:
			return out.String()
		case name == "$":
			out.WriteString("$")
			text = rest[1:]
		case strings.HasPrefix(rest, "{"):
			out.WriteString(Hole)
			_, text = cutBrackets(rest, '{', '}')
		case name != "" && !strings.ContainsAny(name[:1], "0123456789@*#?!"):
			out.WriteString(Hole)
			text = rest[len(name):]
		default:
			out.WriteString("$")
			text = rest
		}
	}
}

func (f *File) composeCommand(key, value *yaml.Node) *Command {
	if value == nil {
		return nil
	}
	if value.Kind != yaml.ScalarNode {
		return list(key, value, interpolate)
	}
	s := splitter{rest: interpolated(value)}
	if !s.split() {
		s.words = []Word{{Text: Hole}}
	}
	f.source.locate(s.words, value.Line)
	for i := range s.words {
		s.words[i].InDoubleQuotes = s.words[i].InDoubleQuotes || value.Style&yaml.DoubleQuotedStyle != 0
	}
	return &Command{Words: s.words, Key: key.Value, Line: key.Line, Form: String}
}

// composeEnv reads a mapping, or a list of NAME=value. A name without a value takes the deployment's.
func composeEnv(node *yaml.Node) map[string]Word {
	env := map[string]Word{}
	for name, value := range pairs(node) {
		env[name.Value] = Word{Text: interpolated(value), Line: name.Line}
		if isNull(value) {
			env[name.Value] = Word{Text: Hole, Line: name.Line}
		}
	}
	if is(node, yaml.SequenceNode) {
		for _, item := range items(node) {
			name, value, hasValue := strings.Cut(interpolated(item), "=")
			if !hasValue {
				value = Hole
			}
			env[name] = Word{Text: value, Line: item.Line}
		}
	}
	return env
}

var dockerUnit = regexp.MustCompile(`([kmgt])i?b?$`)

// dockerSize reads a size whose units are all powers of 1024; 0 if it is none.
func dockerSize(text string) int64 {
	return byteCount(dockerUnit.ReplaceAllString(strings.ToLower(text), "${1}ib"))
}

func byteCount(text string) int64 {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > 1<<60 {
		return 0
	}
	return int64(bytes)
}

// publishes reports whether a service may have a port that other machines reach.
func publishes(service *yaml.Node) bool {
	for _, port := range items(get(service, "ports")) {
		host := interpolated(get(port, "host_ip"))
		if text := interpolated(port); strings.Count(text, ":") >= 2 {
			host = text[:strings.LastIndex(text[:strings.LastIndex(text, ":")], ":")]
		}
		if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil || !address.IsLoopback() {
			return true
		}
	}
	mode := interpolated(get(service, "network_mode"))
	return mode != "" && mode != "bridge" && mode != "none"
}

// declarations are the volumes and configs at the top of a Compose file.
type declarations struct{ volumes, configs map[string]*yaml.Node }

func (d declarations) mounts(service *yaml.Node) (mounts []Mount) {
	if from := get(service, "volumes_from"); from != nil {
		mounts = append(mounts, Mount{Target: "/", Line: from.Line})
	}
	for _, item := range items(get(service, "volumes")) {
		mounts = append(mounts, d.volume(item))
	}
	for _, item := range items(get(service, "tmpfs")) {
		target, _, _ := strings.Cut(interpolated(item), ":")
		mounts = append(mounts, Mount{Target: target, Line: item.Line, Kind: Memory})
	}
	for _, item := range items(get(service, "configs")) {
		mounts = append(mounts, d.config(item))
	}
	return mounts
}

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:([\\/].*:/)`)

func (d declarations) volume(item *yaml.Node) Mount {
	m := Mount{Line: item.Line, Source: interpolated(get(item, "source")), Target: interpolated(get(item, "target"))}
	kind := interpolated(get(item, "type"))
	if item.Kind == yaml.ScalarNode {
		// A drive of another machine is not at hand, and its colon separates nothing.
		parts := strings.Split(windowsDrive.ReplaceAllString(interpolated(item), Hole+"$1"), ":")
		m.Target = parts[0]
		if len(parts) > 1 {
			m.Source, m.Target = parts[0], parts[1]
		}
	}
	switch {
	case kind == "tmpfs" || scalar(get(d.volumes[m.Source], "driver_opts", "type")) == "tmpfs":
		m.Kind = Memory
	case m.Source == "":
		m.Kind = Scratch
	case kind == "bind" || strings.ContainsAny(m.Source[:1], "./~"+Hole):
		m.Kind = HostPath
	default:
		m.Kind = Volume
	}
	return m
}

func (d declarations) config(item *yaml.Node) Mount {
	name := interpolated(cmp.Or(get(item, "source"), item))
	m := Mount{Line: item.Line, Target: path.Join("/", cmp.Or(interpolated(get(item, "target")), name))}
	if file := get(d.configs[name], "file"); file != nil {
		m.Kind, m.Source = HostPath, interpolated(file)
	}
	if content := get(d.configs[name], "content"); content != nil {
		m.Kind, m.Content = Inline, textOf(content, interpolated(content))
	}
	return m
}
