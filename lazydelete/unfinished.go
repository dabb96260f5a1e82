package lazydelete

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"redisops/internal/keyspace"
)

// PossibleTombstones lists the names that a run with a journal in journalDir, on
// any server, would have given to key. Looking those up needs no scan.
func PossibleTombstones(journalDir string, key []byte) []string {
	return tombstonesOf(key, unfinishedRuns(journalDir, func(*header) bool { return true }))
}

func tombstonesOf(key []byte, runs []string) (names []string) {
	for _, run := range runs {
		for _, state := range []keyspace.TombstoneState{keyspace.Deleting, keyspace.Unsaved} {
			names = append(names, string(keyspace.Tombstone{Key: key, Run: run, State: state}.AppendName(nil)))
		}
	}
	return names
}

// unfinishedRuns lists the wanted runs that have a journal. One that cannot be
// read is left for --resume to report.
func unfinishedRuns(journalDir string, wanted func(*header) bool) (runs []string) {
	entries, _ := os.ReadDir(journalDir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), journalSuffix) {
			_, _ = claimJob(filepath.Join(journalDir, entry.Name()), func(other *header) bool {
				if wanted(other) {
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
		tombstones = append(tombstones, tombstonesOf([]byte(name), s.unfinished)...)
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
