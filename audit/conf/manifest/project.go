package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on what include and extends lead to, far above real projects.
const (
	maxReferenceDepth = 32
	maxReferences     = 10_000
)

// layer is what one file says about a service, a volume or a config.
type layer struct {
	file *File
	// dir is where its relative paths begin.
	dir       string
	key, node *yaml.Node
}

// layers are merged in their order: a later one adds to the earlier ones, or replaces them.
type layers []layer

// at returns the values of a setting, without those that a later !reset or !override takes away.
func (all layers) at(names ...string) layers {
	for _, name := range names {
		var found layers
		for _, l := range all {
			for key, value := range pairs(l.node) {
				if key.Value != name {
					continue
				}
				if value.Tag == "!reset" || value.Tag == "!override" || isNull(value) && (name == "command" || name == "entrypoint") {
					found = nil
				}
				if !isNull(value) {
					found = append(found, layer{l.file, l.dir, key, value})
				}
			}
		}
		all = found
	}
	return all
}

// last returns the value of a setting that is replaced whole; its node is nil if there is none.
func (all layers) last(names ...string) layer {
	if found := all.at(names...); len(found) > 0 {
		return found[len(found)-1]
	}
	return layer{}
}

func (all layers) text(names ...string) string { return interpolated(all.last(names...).node) }

// items returns the entries of a list that each layer adds to.
func (all layers) items(name string) (list layers) {
	for _, l := range all.at(name) {
		for _, item := range items(l.node) {
			list = append(list, layer{l.file, l.dir, l.key, item})
		}
	}
	return list
}

// Project is Compose files that are merged, with all that they include and extend.
type Project struct {
	Containers []*Container
	// Unread has each include that was not followed, and why.
	Unread []Unread

	open       func(path string) (*File, error)
	roots      layers
	included   map[*File]bool
	references int
	// declarations are keyed by section and name.
	declarations map[[2]string]layers
}

// Unread is a line that leads to something that could not be read.
type Unread struct {
	File *File
	Line int
	Why  error
}

// Merge resolves files as Compose does when it is given them in this order. Dir is the
// project's directory, and open reads another file; its error completes "the file ...".
func Merge(files []*File, dir string, open func(path string) (*File, error)) *Project {
	p := &Project{open: open, included: map[*File]bool{}, declarations: map[[2]string]layers{}}
	for _, file := range files {
		p.add(file, dir, nil)
	}
	var names []string
	services := map[string]layers{}
	for _, root := range p.roots {
		for key, service := range pairs(composeServices(root.node)) {
			if _, met := services[key.Value]; !met {
				names = append(names, key.Value)
			}
			if service.Tag == "!reset" || service.Tag == "!override" {
				services[key.Value] = nil
			}
			if !isNull(service) {
				services[key.Value] = append(services[key.Value], layer{root.file, root.dir, key, service})
			}
		}
	}
	for _, name := range names {
		var all layers
		var unread error
		for _, own := range services[name] {
			extended, err := p.extend(own, 0)
			all, unread = append(all, extended...), cmp.Or(unread, err)
		}
		if len(all) > 0 {
			p.Containers = append(p.Containers, p.container(services[name][0], all, unread))
		}
	}
	return p
}

// add takes a file in, after those that it includes. Within has the files that led to it.
func (p *Project) add(file *File, dir string, within []*File) {
	within = append(within, file)
	for _, root := range file.roots {
		for _, include := range items(get(root, "include")) {
			if err := p.include(layer{file: file, dir: dir, node: include}, within); err != nil {
				p.Unread = append(p.Unread, Unread{file, include.Line, err})
			}
		}
		p.roots = append(p.roots, layer{file: file, dir: dir, node: root})
		for _, section := range []string{"volumes", "configs"} {
			for key, value := range pairs(get(root, section)) {
				name := [2]string{section, key.Value}
				p.declarations[name] = append(p.declarations[name], layer{file, dir, key, value})
			}
		}
	}
}

func (p *Project) include(entry layer, within []*File) error {
	dir := interpolated(get(entry.node, "project_directory"))
	if dir != "" {
		dir = from(entry.dir, dir)
	}
	for _, path := range items(cmp.Or(get(entry.node, "path"), entry.node)) {
		file, err := p.follow(entry, path, len(within))
		if err != nil {
			return err
		}
		if slices.Contains(within, file) {
			return errLoop
		}
		dir = cmp.Or(dir, filepath.Dir(file.Path))
		if !p.included[file] {
			p.included[file] = true
			p.add(file, dir, within)
		}
	}
	return nil
}

var errLoop = fmt.Errorf("it leads back to itself, or through over %d levels or %d references", maxReferenceDepth, maxReferences)

// follow returns the file that a path names; the layer's own if path is nil.
func (p *Project) follow(l layer, path *yaml.Node, depth int) (*File, error) {
	p.references++
	name := interpolated(path)
	switch {
	case depth > maxReferenceDepth || p.references > maxReferences:
		return nil, errLoop
	case path == nil:
		return l.file, nil
	case strings.Contains(l.dir+name, Hole) || strings.HasPrefix(name, "~"):
		return nil, errors.New("its path depends on a variable")
	case strings.Contains(name, "://") || strings.HasPrefix(name, "git@"):
		return nil, errors.New("the file is on another machine")
	case l.file.Path == "-":
		return nil, errors.New("standard input has no folder to find the file in")
	}
	file, err := p.open(from(l.dir, name))
	if err != nil {
		return nil, fmt.Errorf("the file %w", err)
	}
	return file, nil
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// extend returns a service after those that it extends. With an error, some of those are missing.
func (p *Project) extend(service layer, depth int) (layers, error) {
	extends := get(service.node, "extends")
	if extends == nil {
		return layers{service}, nil
	}
	file, err := p.follow(service, get(extends, "file"), depth)
	if err != nil {
		return layers{service}, err
	}
	base := layer{file: file, dir: service.dir}
	if get(extends, "file") != nil {
		base.dir = filepath.Dir(file.Path)
	}
	base.key, base.node = find(composeServices(first(file.roots)), interpolated(cmp.Or(get(extends, "service"), extends)))
	if base.node == nil {
		return layers{service}, errors.New("the file has no service of that name")
	}
	bases, err := p.extend(base, depth+1)
	return append(bases, service), err
}

// Services lists the names of a Compose file's own services. Whole says that each has an image,
// or a way to one; otherwise the file only changes another.
func (f *File) Services() (names []string, whole bool) {
	whole = true
	for _, root := range f.roots {
		for name, service := range pairs(composeServices(root)) {
			names = append(names, name.Value)
			whole = whole && cmp.Or(get(service, "image"), get(service, "build"), get(service, "extends")) != nil
		}
	}
	return names, whole
}
