package journal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"redisops/internal/keyspace"
)

// DefaultDir follows the XDG rules for state that should survive a restart.
func DefaultDir() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("there is no home folder to keep the journal in: name one with --journal-dir")
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "redisops"), nil
}

// Runs lists the runs that have a journal in dir. A folder that does not exist has none.
func Runs(dir string) (runs []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if run, ok := strings.CutSuffix(entry.Name(), journalSuffix); ok && IsRunID(run) {
			runs = append(runs, run)
		}
	}
	return runs, err
}

// Path is the file of a run's journal.
func Path(dir, run string) string { return filepath.Join(dir, run+journalSuffix) }

// Headers describes the unfinished jobs in dir, without locking them. It passes
// over what cannot be read, which [Claim] reports.
func Headers(dir string) (headers []Header) {
	runs, _ := Runs(dir)
	for _, run := range runs {
		_, _ = Claim(dir, run, func(h *Header) bool {
			headers = append(headers, *h)
			return false
		})
	}
	return headers
}

// RemoveDrafts removes the journals whose process died while it wrote their plan,
// and so before any change. One that is under an hour old may be in the making.
func RemoveDrafts(dir string) {
	entries, _ := os.ReadDir(dir) // nothing depends on what stays
	for _, entry := range entries {
		run, isDraft := strings.CutSuffix(entry.Name(), draftSuffix)
		if info, err := entry.Info(); err == nil && isDraft && IsRunID(run) && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// NewRunID names a job, its journal and its tombstones.
func NewRunID() string { return strings.ToLower(rand.Text()[:keyspace.RunIDLength]) }

// IsRunID reports whether text has the form of a run's ID.
func IsRunID(text string) bool {
	return keyspace.IsTombstone(keyspace.Tombstone{Run: text, State: keyspace.Deleting}.AppendName(nil))
}
