package lazydelete

import (
	"context"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// PossibleTombstones lists the names that a run with a journal in journalDir, on
// any server, would have given to key. Looking those up needs no scan.
func PossibleTombstones(journalDir string, key []byte) []string {
	runs, _ := journal.Runs(journalDir) // without them there are no names to try
	return tombstonesOf(string(key), runs)
}

func tombstonesOf(key string, runs []string) (names []string) {
	for _, run := range runs {
		names = append(names, tombstones.Name(key, run, keyspace.Deleting), tombstones.Name(key, run, keyspace.Unsaved))
	}
	return names
}

// explainMissing tells the names that have no key from those whose key an
// unfinished run has renamed. People answer a crash by running the command again,
// and "not found" would let them believe that the memory is free.
func (s *selection) explainMissing(ctx context.Context, link *conn.Link, p *conn.Primary, names []string) {
	var possible []string
	for _, name := range names {
		possible = append(possible, tombstonesOf(name, s.unfinished)...)
	}
	held := map[string]bool{}
	if len(possible) > 0 {
		if _, failures, err := s.measureOn(ctx, link, p, possible); err == nil {
			for i, failure := range failures {
				if tombstone, ok := keyspace.ParseTombstone([]byte(possible[i])); ok && failure == nil {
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
