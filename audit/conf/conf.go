// Package conf reads facts about a server from files: a redis.conf, parsed as
// each server version parses it; saved output of CONFIG GET and INFO; and the
// containers of Compose files and Kubernetes manifests. Start at [ReadAll], which
// tells them apart.
//
// No secret is kept, and no message quotes a value from a file. The message of a
// problem is also its identity in baselines, so it cannot be reworded.
package conf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
	"redisops/internal/textfile"
)

// Options supply what a file does not say about itself.
type Options struct {
	// Product is the server that reads the file. If it is unknown, Read assumes
	// one and says so in the node's notes.
	Product serverinfo.Product
	// Running is the server that runs now. It stands in for Product, unless an
	// image's tag tells better.
	Running serverinfo.Product
	// Dir is the directory that the server starts in, against which it resolves
	// relative paths. If it is empty, Read assumes the file's own folder.
	// For a Compose file it is the project's directory.
	Dir string
	// ACLFile is read in place of the file that "aclfile" names.
	ACLFile string
	// Stdin is read if the path is "-".
	Stdin io.Reader

	// onlyOne says that the file is read for one server, so others in it do not matter.
	onlyOne bool
}

// maxBytes bounds a file together with all that it includes. The redis.conf that
// ships with the server, comments and all, is about 110 KB.
const maxBytes = 16 << 20

// ReadAll returns the facts in files. A redis.conf, or saved output of CONFIG GET,
// INFO or both, gives one node. A Compose file or Kubernetes manifest gives one for
// each server, or as path#name for one of them; what was left out is in each one's Container.Unread.
//
// Lines that the server would refuse are a node's Problems. An error means that a
// file is unreadable or is none of these kinds.
func ReadAll(paths []string, options Options) (nodes []*serverinfo.Node, notes []string, err error) {
	declared := &manifests{options: options}
	for _, given := range paths {
		path, wanted := SplitName(given)
		node, err := readOne(path, wanted, declared)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		if node != nil {
			node.Name = path
			nodes = append(nodes, node)
		}
	}
	if len(declared.files) == 0 {
		return nodes, nil, nil
	}
	containers, err := declared.nodes()
	return append(nodes, containers...), declared.notes, err
}

// Read is [ReadAll] for a file that must be about one server.
func Read(path string, options Options) (*serverinfo.Node, error) {
	options.onlyOne = true
	nodes, _, err := ReadAll([]string{path}, options)
	if err != nil {
		return nil, err
	}
	if len(nodes) > 1 {
		return nil, fmt.Errorf("%s has %d servers, and one is needed here: give one of %s", path, len(nodes), Names(nodes))
	}
	return nodes[0], nil
}

// SplitName parts path#name, unless a file is really called that.
func SplitName(given string) (path, name string) {
	mark := strings.LastIndex(given, "#")
	if _, err := os.Stat(given); err == nil || mark <= 0 {
		return given, ""
	}
	return given[:mark], given[mark+1:]
}

// readOne returns no node for a manifest, which it adds to declared.
func readOne(path, wanted string, declared *manifests) (node *serverinfo.Node, err error) {
	options := declared.options
	var content content
	if path == "-" && options.Stdin != nil {
		content, err = readContent(options.Stdin, maxBytes)
	} else {
		content, err = readFile(path, maxBytes)
	}
	options.Product = cmp.Or(options.Product, options.Running)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(content.text) == "":
		return nil, errors.New("the file is empty: if it should hold the output of redis-cli or helm, run that command again and read its errors")
	case isManifest(content.text):
		return nil, declared.add(path, wanted, content.text)
	case wanted != "":
		return nil, errors.New("only a Compose file or a Kubernetes manifest has servers to choose from: leave out the # and the name")
	case isSavedOutput(content.text):
		return readSaved(content.text, options.Product)
	}
	return readConf(path, content, options)
}

// content is a file as UTF-8.
type content struct {
	text string
	// marked says that the file began with a byte order mark, which no server accepts.
	marked bool
}

var errTooLarge = errors.New("it is over " + keyspace.FormatSize(maxBytes) + ", far more than any redis.conf or saved output")

func readFile(path string, limit int) (content, error) {
	file, err := os.Open(path)
	if err != nil {
		return content{}, errors.Unwrap(err) // callers name the file
	}
	defer file.Close()
	return readContent(file, limit)
}

func readContent(r io.Reader, limit int) (content, error) {
	raw, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return content{}, err
	}
	if len(raw) > limit {
		return content{}, errTooLarge
	}
	decoded, err := io.ReadAll(textfile.NewReader(bytes.NewReader(raw)))
	if err != nil {
		return content{}, err
	}
	text := string(decoded)
	if strings.ContainsRune(text, 0) {
		return content{}, errors.New("it holds NUL bytes, so it is binary or UTF-16 without a byte order mark: give a text file in UTF-8")
	}
	if trimmed := strings.TrimSpace(text); strings.Contains(trimmed, "\r") && !strings.Contains(trimmed, "\n") {
		return content{}, errors.New("its lines end in CR alone: save it with LF or CRLF line ends")
	}
	marked := bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")) || bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff"))
	return content{text: text, marked: marked}, nil
}
