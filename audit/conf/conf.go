// Package conf reads facts about a server from files: a redis.conf, parsed as
// each server version parses it, and saved output of CONFIG GET and INFO. Start
// at [Read], which tells them apart.
//
// No secret is kept, and no message quotes a value from a file.
package conf

import (
	"bytes"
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
	// Dir is the directory that the server starts in, against which it resolves
	// relative paths. If it is empty, Read assumes the file's own folder.
	Dir string
	// ACLFile is read in place of the file that "aclfile" names.
	ACLFile string
	// Stdin is read if the path is "-".
	Stdin io.Reader
}

// maxBytes bounds a file together with all that it includes. The redis.conf that
// ships with the server, comments and all, is about 110 KB.
const maxBytes = 16 << 20

// Read returns the facts in a redis.conf, or in saved output of CONFIG GET, INFO
// or both. Lines that the server would refuse are the node's Problems; an error
// means that the file is unreadable or is none of these kinds.
func Read(path string, options Options) (*serverinfo.Node, error) {
	var content content
	var err error
	if path == "-" && options.Stdin != nil {
		content, err = readContent(options.Stdin, maxBytes)
	} else {
		content, err = readFile(path, maxBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var node *serverinfo.Node
	switch {
	case strings.TrimSpace(content.text) == "":
		err = errors.New("the file is empty: if it should hold redis-cli's output, run that command again and read its errors")
	case isSavedOutput(content.text):
		node, err = readSaved(content.text, options.Product)
	default:
		node, err = readConf(path, content, options)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	node.Name = path
	return node, nil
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
		return content{}, errors.New("its lines end in CR alone, so a server reads it as one line: save it with LF or CRLF line ends")
	}
	marked := bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")) || bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff"))
	return content{text: text, marked: marked}, nil
}
