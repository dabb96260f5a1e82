package conf

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
)

// server is a container that runs a Redis or Valkey data server.
type server struct {
	*manifest.Container
	file   *manifest.File
	image  image
	launch launch
}

// readServer applies a container's arguments, over the files that they name.
func (m *manifests) readServer(s server, name string) *serverinfo.Node {
	place := placeIn(s.File, s.Line)
	p := m.newParser(s.file, name, place)
	p.mounts.container, p.mounts.scripted = s.Container, s.launch.scripted
	p.chooseImageRelease(s)
	p.setDefaults()
	p.useImage(s)
	if s.launch.unknown != "" {
		p.forgetAll(s.launch.unknown)
	} else {
		p.applyArguments(slices.Concat(s.launch.arguments, p.extraFlags(s)))
		p.checkIntent(s)
	}
	p.finish(m.options.ACLFile)

	if reason := p.node.Unknown["protected-mode"]; reason != "" && len(p.node.Users) > 0 && p.node.Users[0].NoPass {
		p.note("It needs no password, and protected mode may be off: %s.", reason)
	}

	c := p.node.Container
	c.RAM, c.Unpublished = s.Memory, s.Unpublished
	if s.Cores > 0 {
		c.Cores = int(math.Ceil(min(s.Cores, math.MaxInt16)))
	}
	if dir, known := p.node.Settings["dir"]; known && p.mounts.dir != "" {
		dir.Value = p.mounts.dir
		p.node.Settings["dir"] = dir
		c.Storage, c.StoragePlace = p.mounts.storage()
	}
	c.Edit = s.launch.edit(s.Container)
	if p.mounts.conf != "" && len(s.launch.arguments) == 1 {
		c.Edit = serverinfo.Edit{Form: serverinfo.EditLines, Target: p.mounts.conf}
	}
	if p.gaps.all != "" {
		m.markPartial(s.Container)
	}
	return p.node
}

func (m *manifests) newParser(file *manifest.File, name string, place serverinfo.Place) *parser {
	p := newParser(m.options.Product)
	p.node.Name, p.place = file.Path+"#"+name, place
	if file.Path == "-" {
		p.node.Name = "stdin#" + name
	}
	p.node.Container = &serverinfo.Container{Name: name, Place: place, Kubernetes: !file.Compose}
	p.files.bytesLeft = maxBytes
	p.mounts = &mounts{manifests: m, file: file}
	return p
}

// chooseImageRelease goes by the tag, which is what a restart would run, before the running server.
func (p *parser) chooseImageRelease(s server) {
	tagged, pinned := s.image.product()
	running := p.mounts.options.Running
	switch {
	case p.node.Product.Known():
	case pinned || tagged.Known() && (running.Valkey != tagged.Valkey || running.Version[0] != tagged.Version[0]):
		p.node.Product = tagged
	default:
		p.node.Product = running
	}
	p.chooseRelease(p.node.Name, s.image.valkey || s.launch.program == "valkey-server")
	if !pinned && tagged.Known() && p.node.Product == tagged {
		p.exact = false
		p.note("Its tag names no minor version, so %s was read as %s.", p.node.Name, tagged.Series())
	}
}

// useImage applies what the image, and the file's working directory, change in the defaults.
func (p *parser) useImage(s server) {
	if s.image.official {
		p.mounts.dir = "/data"
		p.node.Settings.Set("protected-mode", serverinfo.Setting{Value: "no", Default: true})
		p.hasModules = s.launch.entrypoint && p.node.Product.AtLeast(8, 0)
	} else {
		p.gaps.reasons["protected-mode"] = whyUnknown(s.Container) + ", so the default of protected-mode is not known"
	}
	if s.WorkDir != "" {
		p.mounts.dir = p.mounts.resolve(s.WorkDir)
	}
	if s.launch.scripted {
		p.mounts.dir = ""
	}
}

// extraFlags returns the arguments that Valkey's entry point adds from the environment.
func (p *parser) extraFlags(s server) (words []manifest.Word) {
	const name = "VALKEY_EXTRA_FLAGS"
	if !s.image.official || !s.image.valkey || !s.launch.entrypoint || s.launch.script != nil {
		return nil
	}
	flags, given := s.Env[name]
	if !given && s.MoreEnv {
		p.note("If its env_file or envFrom sets %s, those arguments were not read.", name)
	}
	for text := range strings.FieldsSeq(flags.Text) {
		words = append(words, manifest.Word{Text: text, File: flags.File, Line: flags.Line})
	}
	return words
}

// checkIntent reports what the file evidently means to do, and does not.
func (p *parser) checkIntent(s server) {
	for _, place := range s.launch.unexpanded {
		fix := "Write it as $(NAME), which Kubernetes fills in."
		if s.Compose {
			fix = "Write it with one $, which Compose fills in, or start the server through sh -c."
		}
		p.reportAt(place, serverinfo.ProblemIgnored,
			"An argument has a variable for a shell, but no shell runs, so the server gets its name as the value.", fix)
	}
	if daemon := p.node.Settings["daemonize"]; daemon.Value == "yes" && p.gaps.reason("daemonize") == "" {
		p.reportAt(daemon.Place, serverinfo.ProblemFatal, "daemonize is yes, so the container's first process ends and the container stops.",
			"Set it to no.")
	}
	if p.gaps.all != "" {
		return
	}
	for _, name := range []string{"REDIS_PASSWORD", "VALKEY_PASSWORD"} {
		if variable, given := s.Env[name]; given && s.image.official && p.node.Settings["requirepass"].Default && len(p.acl.users) == 0 {
			p.reportAt(placeIn(variable.File, variable.Line), serverinfo.ProblemIgnored,
				fmt.Sprintf("The official image does not read %s, so it sets no password.", name), "Pass the password with --requirepass.")
		}
	}
	for _, mount := range s.Mounts {
		if base := path.Base(mount.Target); p.files.included == 0 && (base == "redis.conf" || base == "valkey.conf") {
			p.reportAt(placeIn(mount.File, mount.Line), serverinfo.ProblemIgnored,
				base+" is mounted, but no argument names it, so the server does not read it.",
				"Give its path as the first argument of "+s.launch.program+". Audit the file first: it may change where the data is loaded from.")
		}
	}
}

// readEntry reads a ConfigMap's redis.conf that no container is known to read.
func (m *manifests) readEntry(e *entry, name string) *serverinfo.Node {
	p := m.newParser(e.file, name, serverinfo.Place{File: e.file.Path, Line: e.Line})
	p.node.Container.Edit = serverinfo.Edit{Form: serverinfo.EditLines, Target: e.String()}
	p.node.Container.ConfigMapOnly = true
	p.node.Product = cmp.Or(p.node.Product, m.options.Running)
	p.chooseRelease(p.node.Name, isForValkey(e.Key, e.Content))
	p.setDefaults()
	if m.partial[e.configMap.Name] {
		p.forgetAll("a script may add to this ConfigMap's file; audit the running server instead")
	} else {
		p.note("No container in the given files is started with %s, so it was read alone. A container's arguments would override it.", p.node.Name)
	}
	lines, _, _ := p.embeddedLines(e.Text, "") // a manifest is smaller than the limit
	p.applyLines(lines)
	p.finish(m.options.ACLFile)
	return p.node
}
