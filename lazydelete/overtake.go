package lazydelete

import (
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// overtakeOthers tells the unfinished jobs on this data set which of their keys
// this one is about to delete. People answer Ctrl-C by running the command again,
// and a --resume weeks later must not take the keys that have those names by then.
func (r *run) overtakeOthers() error {
	if r.resumed || r.orphans {
		return nil
	}
	entries, err := os.ReadDir(r.options.JournalDir)
	for _, entry := range entries {
		if run, ok := strings.CutSuffix(entry.Name(), journalSuffix); ok && run != r.Run && err == nil {
			err = r.overtake(filepath.Join(r.options.JournalDir, entry.Name()))
		}
	}
	return err
}

// overtake passes over a journal that --resume could not use either, or that is in use.
func (r *run) overtake(path string) error {
	other, _ := claimJob(path, r.sharesDataWith)
	if other == nil {
		return nil
	}
	defer other.close()
	r.notef("Run %s on this server is unfinished: see --resume --dry-run.", other.Run)
	if r.Members != "" && other.Members == "" {
		return nil
	}
	var hashes []uint64
	for t, err := range r.targets.from(0) {
		if err != nil {
			return err
		}
		if hashes = append(hashes, maphash.String(nameSeed, t.name)); len(hashes) == hashesPerPass || t.index == r.targets.count-1 {
			slices.Sort(hashes)
			if err := other.markOvertaken(hashes); err != nil {
				return err
			}
			hashes = hashes[:0]
		}
	}
	return nil
}

// markOvertaken records the remaining keys whose names have one of the sorted hashes.
func (j *job) markOvertaken(hashes []uint64) error {
	var marks indexSet
	for t, err := range j.targets.from(j.Done) {
		if err != nil {
			return err
		}
		if _, found := slices.BinarySearch(hashes, maphash.String(nameSeed, t.name)); found {
			marks.add(t.index)
		}
	}
	if marks == nil {
		return nil
	}
	return j.journal.append(record{Overtaken: marks}, true)
}

// indexSet has a bit for each key of a plan.
type indexSet []byte

func (s *indexSet) add(index int64) {
	if missing := int(index/8) + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]byte, missing)...)
	}
	(*s)[index/8] |= 1 << (index % 8)
}

func (s indexSet) has(index int64) bool {
	return index/8 < int64(len(s)) && s[index/8]&(1<<(index%8)) != 0
}

func (s *indexSet) addAll(other indexSet) {
	if len(other) > len(*s) {
		*s, other = other, *s
	}
	for i, bits := range other {
		(*s)[i] |= bits
	}
}
