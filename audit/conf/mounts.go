package conf

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
)

// mounts is a container's file system, as far as the manifests tell it.
type mounts struct {
	*manifests
	file      *manifest.File
	container *manifest.Container
	// dir is the server's working directory; empty if unknown.
	dir string
	// scripted says that a script runs first, which may write any file.
	scripted bool
	// conf names the redis.conf that the server is started with, if that was read.
	conf string
}

// resolve returns an absolute path in the container; empty if it cannot be told.
func (m *mounts) resolve(name string) string {
	switch {
	case strings.Contains(name, manifest.Hole), !path.IsAbs(name) && m.dir == "":
		return ""
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(m.dir, name)
}

// readMounted returns the lines of a file in the container, and its name for people.
// An error completes "the file ...".
func (p *parser) readMounted(name string) (lines []line, shown string, err error) {
	m := p.mounts
	if m.scripted {
		return nil, "", errors.New("may be written by the script that runs first")
	}
	target := m.resolve(name)
	if target == "" || strings.ContainsAny(target, "*?[") || m.container == nil {
		return nil, "", errors.New("cannot be found from the manifest alone")
	}
	mount, within := m.container.MountAt(target)
	switch {
	case mount == nil:
		return nil, "", errors.New("is not mounted, so it can only be inside the image")
	case mount.Kind == manifest.Inline:
		return p.embeddedLines(mount.Content, "the config at "+at(placeIn(mount.Content.File, mount.Content.Line)))
	case mount.Kind == manifest.HostPath:
		return p.readHostFile(mount, within)
	case mount.Kind != manifest.FromConfigMap:
		return nil, "", errors.New("is in a volume or a secret")
	}
	key := path.Join(mount.SubPath, within)
	if mount.Items != nil {
		key = mount.Items[key]
	}
	if entry := m.find(m.file, m.container.Namespace, mount.Source, key); entry != nil {
		entry.read = true
		return p.embeddedLines(entry.Text, entry.String())
	}
	return nil, "", errors.New("is in none of the ConfigMaps that were given: add the file that has it")
}

func (p *parser) embeddedLines(text manifest.Text, shown string) ([]line, string, error) {
	p.files.bytesLeft -= len(text.Content)
	if p.files.bytesLeft < 0 {
		return nil, "", errors.New("goes over the limit of 16 MiB in all")
	}
	var lines []line
	place := placeIn(text.File, text.Line)
	for part := range strings.Lines(text.Content) {
		lines = append(lines, line{part, place})
		if text.Verbatim {
			place.Line++
		}
	}
	return lines, shown, nil
}

func (p *parser) readHostFile(mount *manifest.Mount, within string) ([]line, string, error) {
	if strings.Contains(mount.Dir+mount.Source, manifest.Hole) || strings.HasPrefix(mount.Source, "~") {
		return nil, "", errors.New("is mounted from a path that depends on the machine")
	}
	name := filepath.Join(mount.Source, within)
	if !filepath.IsAbs(name) {
		name = filepath.Join(mount.Dir, name)
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, "", fmt.Errorf("is mounted from %s, which is not a file here", name)
	}
	p.node.Files = append(p.node.Files, name)
	c, err := p.files.read(name)
	if err == nil {
		err = checkIsConf(c.text)
	}
	if err != nil {
		return nil, "", fmt.Errorf("is mounted from %s, which was not read (%w)", name, err)
	}
	return p.appendLines(nil, name, c), name, nil
}

// includeMounted applies the redis.conf that a container is started with, or one that is included.
func (p *parser) includeMounted(name string, included bool) {
	t := &p.files
	target := p.mounts.resolve(name)
	t.included++
	if slices.Contains(t.open, target) || len(t.open) > maxIncludeDepth || t.included > maxIncludes {
		p.report(serverinfo.ProblemFatal, "include leads back to a file that is being included, or to too many files.", "Remove the include that makes the loop.")
		return
	}
	lines, shown, err := p.readMounted(name)
	if err != nil {
		p.forgetAll(fmt.Sprintf("the file that %s names %v", at(p.place), err))
		return
	}
	if included {
		defer p.schedule.enterFile(p.since7)()
	} else {
		p.mounts.conf = shown
	}
	inArguments := p.inArguments
	t.open, p.inArguments = append(t.open, target), false
	p.applyLines(lines)
	t.open, p.inArguments = t.open[:len(t.open)-1], inArguments
}

// storage says what holds the server's directory.
func (m *mounts) storage() (serverinfo.Storage, serverinfo.Place) {
	hasUnknownTarget := func(mount manifest.Mount) bool {
		return !path.IsAbs(mount.Target) || strings.Contains(mount.Target, manifest.Hole)
	}
	mount, _ := m.container.MountAt(m.dir)
	switch {
	case m.dir == "", mount == nil && slices.ContainsFunc(m.container.Mounts, hasUnknownTarget):
		return serverinfo.StorageUnknown, serverinfo.Place{}
	case mount == nil:
		return serverinfo.StorageNone, placeIn(m.container.File, m.container.Line)
	}
	return map[manifest.MountKind]serverinfo.Storage{
		manifest.Volume: serverinfo.StorageVolume, manifest.HostPath: serverinfo.StorageVolume,
		manifest.Scratch: serverinfo.StorageScratch, manifest.Memory: serverinfo.StorageMemory,
	}[mount.Kind], placeIn(mount.File, mount.Line)
}
