package rdbparse

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// unknownSize is the size of a pipe, and of what a compressed file holds.
const unknownSize = -1

// deepestDirectory is how far below a named directory dumps are looked for. It
// allows for backups/node/data/appendonlydir, and ends a loop of links.
const deepestDirectory = 3

// location is where a dump lies, and what its surroundings say about it.
type location struct {
	path string
	// name is empty unless the dump is a stream with a name of its own.
	name     string
	bytes    int64
	modified time.Time
	// inManifest says that the dump was found as the base of a multi-part AOF.
	inManifest bool
	// alone says that no other dump is read with it.
	alone bool
	// aofBeside is the append-only file in the same directory, if there is one.
	aofBeside   *appendOnlyFile
	notes, gaps []string
}

func locationOf(path string, info fs.FileInfo) location {
	return location{path: path, bytes: sizeOf(info), modified: info.ModTime()}
}

func sizeOf(info fs.FileInfo) int64 {
	if !info.Mode().IsRegular() {
		return unknownSize
	}
	return info.Size()
}

// locate finds the dumps that one path argument names.
func locate(path string, stdin io.Reader) ([]location, error) {
	if path == StandardInput {
		if file, ok := stdin.(fs.File); ok {
			if info, err := file.Stat(); err == nil {
				return []location{locationOf(path, info)}, nil
			}
		}
		return []location{{path: path, bytes: unknownSize}}, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case info.IsDir():
		found, err := locateInDirectory(path, 0)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("%s holds no dump: name an RDB file, or a directory that has some", path)
		}
		return found, err
	case strings.HasSuffix(path, manifestSuffix):
		base, err := locateBase(path)
		return []location{base}, err
	default:
		return []location{locationOf(path, info)}, nil
	}
}

// listing sorts the entries of a directory by what they are.
type listing struct {
	snapshots, appendOnlyFiles         []location
	manifests, directories, unfinished []string
}

// locateInDirectory takes the first kind of thing that dir has: manifests,
// snapshots, append-only files, subdirectories. A server's directory holds the
// same data in several of them, so they are never summed; a note names the rest.
// An append-only file that is newer than the snapshot beside it comes first.
func locateInDirectory(dir string, depth int) ([]location, error) {
	entries, err := list(dir)
	if err != nil {
		return nil, err
	}
	var found []location
	leftOut := slices.Concat(entries.unfinished, entries.directories)
	switch {
	case len(entries.manifests) > 0:
		for _, manifest := range entries.manifests {
			base, err := locateBase(manifest)
			if err != nil {
				return nil, err
			}
			found = append(found, base)
		}
		for _, other := range entries.snapshots {
			if !slices.ContainsFunc(found, func(base location) bool { return base.path == other.path }) {
				leftOut = append(leftOut, other.path)
			}
		}
	case len(entries.snapshots) > 0:
		for _, file := range slices.Concat(entries.appendOnlyFiles, entries.snapshots) {
			leftOut = append(leftOut, file.path)
		}
		found = preferNewerAOF(entries.snapshots, latestAOF(entries))
		leftOut = slices.DeleteFunc(leftOut, func(path string) bool {
			return slices.ContainsFunc(found, func(read location) bool { return read.path == path || filepath.Dir(read.path) == path })
		})
	case len(entries.appendOnlyFiles) > 0:
		found = entries.appendOnlyFiles
	case depth < deepestDirectory:
		leftOut = entries.unfinished
		for _, child := range entries.directories {
			below, err := locateInDirectory(child, depth+1)
			if err != nil {
				return nil, err
			}
			if found = append(found, below...); len(below) == 0 {
				leftOut = append(leftOut, child) // it may be a node whose backup failed
			}
		}
	}
	if len(found) > 0 && len(leftOut) > 0 {
		found[0].notes = append(found[0].notes, leftOutNote(leftOut))
	}
	return found, nil
}

func leftOutNote(paths []string) string {
	const named = 5
	list := strings.Join(paths[:min(len(paths), named)], ", ")
	if len(paths) > named {
		list += fmt.Sprintf(" and %d more", len(paths)-named)
	}
	return "Also in the directory, and not read: " + list + "."
}

func list(dir string) (listing, error) {
	var found listing
	entries, err := os.ReadDir(dir)
	if err != nil {
		return found, err
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if strings.HasPrefix(name, ".") || name == "lost+found" {
			continue
		}
		extension := extensionOf(name)
		info, err := os.Stat(path) // unlike entry.Info, it follows links
		switch {
		case err != nil && extension == ".rdb":
			return found, err
		case err != nil:
		case info.IsDir():
			found.directories = append(found.directories, path)
		case !info.Mode().IsRegular():
		case strings.HasPrefix(name, "temp-"):
			found.unfinished = append(found.unfinished, path) // the server is writing it, or crashed while it did
		case extension == manifestSuffix && strings.Contains(name, ".aof"):
			found.manifests = append(found.manifests, path)
		case extension == ".aof":
			found.appendOnlyFiles = append(found.appendOnlyFiles, locationOf(path, info))
		case extension == ".rdb" || beginsLikeDump(path):
			found.snapshots = append(found.snapshots, locationOf(path, info))
		}
	}
	return found, nil
}

// extensionOf looks past a compressor's suffix. It knows more of them than can be
// read, so that such a shard is reported and not passed over.
func extensionOf(name string) string {
	name = strings.ToLower(name)
	if outer := filepath.Ext(name); slices.Contains([]string{".gz", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".zip"}, outer) {
		name = strings.TrimSuffix(name, outer)
	}
	return filepath.Ext(name)
}

// beginsLikeDump recognises a dump under any name, such as dump.rdb.1.
func beginsLikeDump(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	content, err := openContent(file, unknownSize, new(atomic.Int64))
	if err != nil {
		return false
	}
	defer content.close()
	var start [headerBytes]byte
	n, _ := io.ReadFull(content, start[:]) // a short file fails the test below
	_, ok := parseHeader(start[:n])
	return ok
}
