package lazydelete

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"redisops/internal/keyspace"
)

// unfinishedRuns lists the runs on this job's data set that have a journal. One
// that cannot be read is left for --resume to report.
func (j *job) unfinishedRuns(journalDir string) (runs []string) {
	entries, _ := os.ReadDir(journalDir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), journalSuffix) {
			_, _ = claimJob(filepath.Join(journalDir, entry.Name()), func(other *header) bool {
				if j.sharesDataWith(other) {
					runs = append(runs, other.Run)
				}
				return false // the header is enough, and takes no lock
			})
		}
	}
	return runs
}

func (h *header) sharesDataWith(other *header) bool {
	return other.DB == h.DB && (other.Server == h.Server || other.descendsTo(h.Lineage))
}

// explainMissing tells the names that have no key from those whose key an
// unfinished run has renamed. People answer a crash by running the command again,
// and "not found" would let them believe that the memory is free.
func (s *selection) explainMissing(ctx context.Context, link *link, p *peer, names []string) {
	var tombstones []string
	for _, name := range names {
		for _, run := range s.unfinished {
			for _, state := range []keyspace.TombstoneState{keyspace.Deleting, keyspace.Unsaved} {
				tombstones = append(tombstones, string(keyspace.Tombstone{Key: []byte(name), Run: run, State: state}.AppendName(nil)))
			}
		}
	}
	held := map[string]bool{}
	if len(tombstones) > 0 {
		if _, failures, err := s.measureOn(ctx, link, p, tombstones); err == nil {
			for i, failure := range failures {
				if tombstone, ok := keyspace.ParseTombstone([]byte(tombstones[i])); ok && failure == nil {
					held[string(tombstone.Key)] = true
				}
			}
		}
	}
	for _, name := range names {
		if held[name] {
			s.held.add([]byte(name))
		} else {
			s.missing.add([]byte(name))
		}
	}
}
