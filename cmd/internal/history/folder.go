// Package history keeps a fleet's folder of plain files. Start at [Open].
//
//	.redisops-fleet        the layout's version, and the lock
//	index.html, fleet.*    the last result of every deployment
//	NAME/index.html        one deployment's last run, and latest.json the same
//	NAME/baseline.json     its accepted findings
//	NAME/history/TIME.json the reports of its runs, thinned with age
package history

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	markerName = ".redisops-fleet"
	// layout is the version of the folder's names and contents.
	layout = "1"
	// PageName is that of the fleet's page, and of each deployment's.
	PageName = "index.html"
	// MetricsName is that of the fleet's metrics.
	MetricsName = "fleet.prom"
)

var errLocked = errors.New("locked")

// Folder is a fleet's folder, which this process alone may change until Close.
type Folder struct {
	Path   string
	marker *os.File
}

// Open claims a folder, and makes it if need be. The claim ends with the process, however that ends.
func Open(path string) (*Folder, error) {
	f := &Folder{Path: path}
	_, notOurs := os.Stat(f.File(markerName))
	if _, err := os.Stat(f.File(PageName)); err == nil && notOurs != nil {
		return nil, fmt.Errorf("%s has an %s that fleet did not write: move that file, or choose another --dir", path, PageName)
	}
	err := os.MkdirAll(path, 0o755) // node_exporter may read the metrics here
	if err == nil {
		f.marker, err = os.OpenFile(f.File(markerName), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("--dir: %w; choose a folder that is writable", err)
	}
	if err := f.claim(); err != nil {
		f.Close()
		return nil, err
	}
	removeUnfinished(path)
	return f, nil
}

func (f *Folder) claim() error {
	switch err := lock(f.marker); {
	case errors.Is(err, errLocked):
		return fmt.Errorf("another run of fleet is using %s: wait until it has ended", f.Path)
	case err != nil:
		return fmt.Errorf("cannot lock %s (%w): choose a --dir on a file system that has locks", f.Path, err)
	}
	written, err := io.ReadAll(io.LimitReader(f.marker, 16))
	switch version := strings.TrimSpace(string(written)); {
	case err == nil && version == "":
		_, err = f.marker.WriteString(layout + "\n")
	case err == nil && version != layout:
		err = fmt.Errorf("%s has layout version %q, but this redisops reads only version %s: upgrade redisops", f.Path, version, layout)
	}
	return err
}

// Close ends the claim.
func (f *Folder) Close() { _ = f.marker.Close() }

// File is the path of something in the folder.
func (f *Folder) File(names ...string) string {
	return filepath.Join(append([]string{f.Path}, names...)...)
}

// Baseline is the path of a deployment's accepted findings.
func (f *Folder) Baseline(deployment string) string { return f.File(deployment, "baseline.json") }

func (f *Folder) runsOf(deployment string) string { return f.File(deployment, "history") }

// Prepare makes a deployment's folders, which are private since reports hold key names.
func (f *Folder) Prepare(deployment string) error {
	removeUnfinished(f.File(deployment))
	removeUnfinished(f.runsOf(deployment))
	return os.MkdirAll(f.runsOf(deployment), 0o700)
}

// unfinished is the name of a file that is written beside its place, to be renamed when whole.
var unfinished = regexp.MustCompile(`^\..+\.(json|html|prom|md)\.\d+\.tmp$`)

// removeUnfinished clears up after a run that was killed. What it cannot remove does no harm.
func removeUnfinished(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if unfinished.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
