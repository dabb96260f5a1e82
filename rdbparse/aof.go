package rdbparse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// appendOnlyFile is an AOF of either form that lies beside a snapshot.
type appendOnlyFile struct {
	// path is the file, or the directory of a multi-part AOF.
	path     string
	modified time.Time
	// base is its own snapshot. It has no path if there is none that can be read.
	base location
}

// latestAOF returns the one that was written to last; the zero value if there is none.
func latestAOF(entries listing) (latest appendOnlyFile) {
	consider := func(aof appendOnlyFile) {
		if aof.modified.After(latest.modified) {
			latest = aof
		}
	}
	for _, file := range entries.appendOnlyFiles {
		consider(appendOnlyFile{file.path, file.modified, file})
	}
	for _, dir := range entries.directories {
		inside, _ := list(dir) // what cannot be listed is named as not read
		if len(inside.manifests) == 1 && len(inside.directories) == 0 {
			base, _ := locateBase(inside.manifests[0]) // without one, the time still counts
			consider(appendOnlyFile{dir, lastWrite(inside.manifests[0]), base})
		}
	}
	if !beginsLikeDump(latest.base.path) {
		latest.base = location{}
	}
	return latest
}

// lastWrite is when any data reached the files of a multi-part AOF.
func lastWrite(manifest string) (last time.Time) {
	entries, _ := os.ReadDir(filepath.Dir(manifest)) // it was listed a moment ago
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Size() > 0 && !strings.HasSuffix(entry.Name(), manifestSuffix) && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// preferNewerAOF chooses what comes closest to what the server would load, which
// is its AOF. A snapshot that was saved after the AOF's last write is the same data.
func preferNewerAOF(snapshots []location, aof appendOnlyFile) []location {
	snapshot := &snapshots[0]
	for i := range snapshots {
		if snapshots[i].modified.After(snapshot.modified) {
			snapshot = &snapshots[i]
		}
	}
	switch {
	case !aof.modified.After(snapshot.modified):
		snapshot.aofBeside = &aof // a copy may have changed the files' order, so the dump's own time decides
	case len(snapshots) == 1 && aof.base.path != "" && aof.base.modified.After(snapshot.modified):
		return []location{aof.base}
	default:
		snapshot.gaps = append(snapshot.gaps, newerAOF(aof.path))
	}
	return snapshots
}

func newerAOF(path string) string {
	return fmt.Sprintf("%s is newer than this dump, and the server would load it instead. For the current data, %s; "+
		"to read the dump as it is, name the file.", path, snapshotAdvice)
}
