// Package manifest reads what Compose files and Kubernetes manifests say about
// their containers: image, command line, mounts and limits. Start at [Parse] and
// [Merge]. It knows nothing of Redis's settings, and opens no file.
//
// No error quotes a value from a file.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Hole stands, in any text of this package, for what is filled in later: a
// variable, a secret or a part of a template.
const Hole = "\x00"

// File is what one file declares, in all of its documents.
type File struct {
	Path string
	// Containers are those of its pods. A Compose file's come from [Merge].
	Containers []*Container
	ConfigMaps []*ConfigMap
	// Compose says that it is a Compose file. Otherwise Kinds lists its Kubernetes objects.
	Compose bool
	Kinds   []string
	// Charts are the Helm charts that its objects install.
	Charts []Word

	roots  []*yaml.Node
	source source
}

// Container is a Compose service, or one container of a pod.
type Container struct {
	// Workload is the name of the service, or of the object that has the pod.
	Workload, Name, Namespace string
	File                      *File
	Line                      int
	// Compose says that it is a service, and not in a pod.
	Compose bool
	// Image is empty if the file names none. Built says that it comes from a Dockerfile.
	Image string
	Built bool
	// UsualImage is Image with the defaults of its variables, which a deployment may override.
	// ImageSource is Image as it is written, and the folder that it is built from.
	UsualImage, ImageSource string
	// Ports are those that it declares, inside the container.
	Ports []string
	// BaseUnread says why a service that it extends, and which may add to anything here, is missing.
	BaseUnread error
	// Entrypoint replaces the image's, and Command gives its arguments. Kubernetes
	// calls them command and args. Each is nil if the file leaves it alone.
	Entrypoint, Command *Command
	Env                 map[string]Word
	// MoreEnv says that further variables come from a file, a ConfigMap or a Secret.
	MoreEnv bool
	WorkDir string
	Mounts  []Mount
	// Memory, in bytes, and Cores are its limits; 0 if there is none, or it is unknown.
	Memory int64
	Cores  float64
	// Unpublished says that Compose opens none of its ports to other machines.
	Unpublished bool
}

// Command is a command line, or a part of one.
type Command struct {
	Words []Word
	// Key is its name in the file, at Line.
	Key  string
	File *File
	Line int
	Form Form
}

// Form is how a command line is written.
type Form uint8

// The forms.
const (
	String Form = iota
	BlockList
	FlowList
)

// Word is one argument, or a variable's value.
type Word struct {
	Text string
	File *File
	Line int
	// InDoubleQuotes says that the file has double quotes around it.
	InDoubleQuotes bool
}

// Mount is something that appears at a path in a container.
type Mount struct {
	Target string
	File   *File
	Line   int
	Kind   MountKind
	// Source is the path of a HostPath, or the name of a ConfigMap. A relative path begins at Dir.
	Source, Dir string
	// SubPath is the part of a ConfigMap's volume that is mounted, and Items, unless
	// nil, has the key for each path in that volume.
	SubPath string
	Items   map[string]string
	// Content is that of an Inline file.
	Content Text
}

// MountKind says what is mounted.
type MountKind uint8

// The kinds of mount.
const (
	// Opaque is a Secret, or anything else whose content and lifetime the file does not tell.
	Opaque MountKind = iota
	// Volume outlives the container.
	Volume
	// HostPath is a file or folder of the machine that Compose runs on.
	HostPath
	// Scratch goes with the container or its pod: an anonymous volume, an emptyDir.
	Scratch
	Memory
	FromConfigMap
	Inline
)

// ConfigMap is a Kubernetes object that holds files.
type ConfigMap struct {
	Name, Namespace string
	Entries         []Entry
}

// Entry is one file of a ConfigMap.
type Entry struct {
	Key string
	Text
}

// Text is a file that is written out in a manifest.
type Text struct {
	Content string
	File    *File
	// Line is where it begins. Verbatim says that its lines are the next lines of the manifest.
	Line     int
	Verbatim bool
}

// Parse reads YAML or JSON. If that is neither a Compose file nor a Kubernetes
// manifest, the error says what it is.
func Parse(name, text string) (*File, error) {
	if len(text) > maxBytes || strings.Count(text, "\n")+strings.Count(text, ",") > maxItems {
		return nil, fmt.Errorf("it is over %d MiB or a million lines and list items, the limits for YAML and JSON: "+
			"give only the documents that concern Redis", maxBytes>>20)
	}
	file := &File{Path: name, source: newSource(text)}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	budget := maxExpandedBytes
	var other *yaml.Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(err, text)
		}
		if err := checkLimits(&document, 0, &budget); err != nil {
			return nil, err
		}
		switch root := first(document.Content); {
		case isNull(root):
		case get(root, "apiVersion") != nil && get(root, "kind") != nil:
			file.addObject(root)
		case composeServices(root) != nil || includesOnly(root):
			file.Compose, file.roots = true, append(file.roots, root)
		case other == nil:
			other = root
		}
	}
	if !file.Compose && len(file.Kinds) == 0 {
		return nil, refusal(name, text, other)
	}
	return file, nil
}

// MountAt returns the mount that holds an absolute path, and the path within it.
func (c *Container) MountAt(target string) (found *Mount, within string) {
	for i := range c.Mounts {
		m := &c.Mounts[i]
		root := path.Clean(m.Target)
		rest, under := strings.CutPrefix(target+"/", strings.TrimSuffix(root, "/")+"/")
		if under && (found == nil || len(root) >= len(path.Clean(found.Target))) {
			found, within = m, strings.TrimSuffix(rest, "/")
		}
	}
	return found, within
}
