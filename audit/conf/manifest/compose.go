package manifest

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// serviceKeys tell a service of Compose, or a change to one, from other things of that name.
var serviceKeys = strings.Fields("image build extends command entrypoint ports volumes environment env_file deploy mem_limit restart")

// includesOnly reports whether root is a Compose file that has all of its services from others.
func includesOnly(root *yaml.Node) bool {
	for key := range pairs(root) {
		if !strings.HasPrefix(key.Value, "x-") && !slices.Contains(strings.Fields("include name version services volumes networks configs secrets"), key.Value) {
			return false
		}
	}
	return get(root, "include") != nil
}

// composeServices returns the services of a Compose file; nil if root is none.
func composeServices(root *yaml.Node) *yaml.Node {
	if services := get(root, "services"); is(services, yaml.MappingNode) {
		for _, service := range pairs(services) {
			if service.Tag == "!reset" || slices.ContainsFunc(serviceKeys, func(key string) bool { return byName(service)[key] != nil }) {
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

// container merges the layers of a service, which is declared at own.
func (p *Project) container(own layer, service layers, unread error) *Container {
	limits := service.at("deploy", "resources", "limits")
	build := service.last("build").node
	c := &Container{
		Workload: own.key.Value, Name: own.key.Value, File: own.file, Line: own.key.Line, Compose: true,
		Image: service.text("image"), Built: build != nil, BaseUnread: unread,
		Entrypoint: composeCommand(service.last("entrypoint")), Command: composeCommand(service.last("command")),
		Env: map[string]Word{}, MoreEnv: service.at("env_file") != nil,
		WorkDir: service.text("working_dir"), Mounts: p.mounts(service),
		Memory: dockerSize(cmp.Or(limits.text("memory"), service.text("mem_limit"))),
	}
	c.describeImage(scalar(service.last("image").node), scalar(cmp.Or(get(build, "context"), build)))
	for _, env := range service.at("environment") {
		for name, value := range composeEnv(env.node) {
			value.File = env.file
			c.Env[name] = value
		}
	}
	for _, port := range append(service.items("ports"), service.items("expose")...) {
		text := strings.TrimSuffix(scalar(cmp.Or(get(port.node, "target"), port.node)), "/tcp")
		c.Ports = append(c.Ports, text[strings.LastIndex(text, ":")+1:])
	}
	c.Cores, _ = strconv.ParseFloat(cmp.Or(limits.text("cpus"), service.text("cpus")), 64) // 0 if it is no number
	c.Unpublished = unread == nil && !publishes(service)
	return c
}

var variableDefault = regexp.MustCompile(`\$\{\w+:?[-=]([^${}]*(\$\{[^{}]*\}[^${}]*)*)\}`)

// describeImage keeps what hints at an image that a variable or a Dockerfile gives.
func (c *Container) describeImage(written, buildContext string) {
	c.UsualImage = interpolate(variableDefault.ReplaceAllString(written, "$1"))
	c.ImageSource = written + " " + buildContext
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

func composeCommand(l layer) *Command {
	key, value := l.key, l.node
	if value == nil {
		return nil
	}
	if value.Kind != yaml.ScalarNode {
		return l.file.list(key, value, interpolate)
	}
	s := splitter{rest: interpolated(value)}
	if !s.split() {
		s.words = []Word{{Text: Hole}}
	}
	l.file.locate(s.words, value.Line)
	for i := range s.words {
		s.words[i].InDoubleQuotes = s.words[i].InDoubleQuotes || value.Style&yaml.DoubleQuotedStyle != 0
	}
	return &Command{Words: s.words, Key: key.Value, File: l.file, Line: key.Line, Form: String}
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
func publishes(service layers) bool {
	for _, port := range service.items("ports") {
		host := interpolated(get(port.node, "host_ip"))
		if text := interpolated(port.node); strings.Count(text, ":") >= 2 {
			host = text[:strings.LastIndex(text[:strings.LastIndex(text, ":")], ":")]
		}
		if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil || !address.IsLoopback() {
			return true
		}
	}
	mode := service.text("network_mode")
	return mode != "" && mode != "bridge" && mode != "none"
}

// mounts lists a service's mounts. Of those with one target, the last counts.
func (p *Project) mounts(service layers) (mounts []Mount) {
	if from := service.last("volumes_from"); from.node != nil {
		mounts = append(mounts, Mount{Target: "/", File: from.file, Line: from.node.Line})
	}
	for _, item := range service.items("volumes") {
		mounts = append(mounts, p.volume(item))
	}
	for _, item := range service.items("tmpfs") {
		target, _, _ := strings.Cut(interpolated(item.node), ":")
		mounts = append(mounts, Mount{Target: target, File: item.file, Line: item.node.Line, Kind: Memory})
	}
	for _, item := range service.items("configs") {
		mounts = append(mounts, p.config(item))
	}
	return mounts
}

// declared returns what the files say, at their top, about a volume or a config.
func (p *Project) declared(section, name string) layers {
	return p.declarations[[2]string{section, name}]
}

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:([\\/].*:/)`)

func (p *Project) volume(l layer) Mount {
	item := l.node
	m := Mount{File: l.file, Dir: l.dir, Line: item.Line, Source: interpolated(get(item, "source")), Target: interpolated(get(item, "target"))}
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
	case kind == "tmpfs" || p.declared("volumes", m.Source).text("driver_opts", "type") == "tmpfs":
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

func (p *Project) config(item layer) Mount {
	name := interpolated(cmp.Or(get(item.node, "source"), item.node))
	m := Mount{File: item.file, Line: item.node.Line, Target: path.Join("/", cmp.Or(interpolated(get(item.node, "target")), name))}
	if file := p.declared("configs", name).last("file"); file.node != nil {
		m.Kind, m.Dir, m.Source = HostPath, file.dir, interpolated(file.node)
	}
	if content := p.declared("configs", name).last("content"); content.node != nil {
		m.Kind, m.Content = Inline, content.file.textOf(content.node, interpolated(content.node))
	}
	return m
}
