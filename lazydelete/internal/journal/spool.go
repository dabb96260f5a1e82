package journal

import (
	"bufio"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"math"
	"os"
	"slices"
)

const (
	fileBuffer = 64 << 10
	// hashesPerPass bounds the memory that finding duplicates takes, at 8 bytes each.
	hashesPerPass = 3 << 19
)

// Targets is a plan's keys on disk, one to a line: in a spool, or in a journal.
type Targets struct {
	lines *io.SectionReader
	// Count is how many there are.
	Count int64
}

// From yields the targets in order, beginning with the one at index first.
func (l Targets) From(first int64) iter.Seq2[Target, error] {
	return func(yield func(Target, error) bool) {
		lines := bufio.NewScanner(l.reader())
		lines.Buffer(make([]byte, fileBuffer), math.MaxInt)
		for index := int64(0); lines.Scan(); index++ {
			if index < first {
				continue
			}
			t, err := parseTarget(lines.Bytes())
			t.Index = index
			if !yield(t, err) || err != nil {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(Target{}, fmt.Errorf("reading the plan: %w", err))
		}
	}
}

func (l Targets) reader() io.Reader { return io.NewSectionReader(l.lines, 0, l.lines.Size()) }

// Spool collects targets in a temporary file, so that a plan of any size takes
// little memory.
type Spool struct {
	file        *os.File
	out         *bufio.Writer
	size, count int64
}

// NewSpool starts an empty list.
func NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "redisops-plan-")
	if err != nil {
		return nil, spoolFailure(err)
	}
	// Without a name the file goes with the process, however that ends.
	_ = os.Remove(file.Name())
	return &Spool{file: file, out: bufio.NewWriterSize(file, fileBuffer)}, nil
}

func spoolFailure(err error) error {
	return fmt.Errorf("cannot keep the plan in a temporary file (%w): point TMPDIR at a folder with free space", err)
}

// Add appends a target. It leaves a write error for [Spool.List] to report.
func (s *Spool) Add(t *Target) {
	n, _ := s.out.Write(t.appendLine(s.out.AvailableBuffer()))
	s.size += int64(n)
	s.count++
}

// List returns the targets so far. They last as long as the spool.
func (s *Spool) List() (Targets, error) {
	if err := s.out.Flush(); err != nil {
		return Targets{}, spoolFailure(err)
	}
	return Targets{io.NewSectionReader(s.file, 0, s.size), s.count}, nil
}

// Close frees the file.
func (s *Spool) Close() {
	_ = s.file.Close() // its contents are no longer wanted
	_ = os.Remove(s.file.Name())
}

// Distinct is List with only the first target of each name. It ends the spool's use for adding.
func (s *Spool) Distinct() (Targets, error) {
	if err := s.dropDuplicates(hashesPerPass); err != nil {
		return Targets{}, err
	}
	return s.List()
}

// dropDuplicates keeps the first target of each name. SCAN and people both
// repeat names, and a second UNLINK could hit a key that was written again.
func (s *Spool) dropDuplicates(perPass int64) (err error) {
	passes := s.count/perPass + 1
	hashes := make([]uint64, 0, s.count/passes*21/20) // shares are even only roughly
	for pass := int64(0); pass < passes && err == nil; pass++ {
		if hashes, err = s.appendHashes(hashes[:0], pass, passes); err != nil {
			return err
		}
		if repeated := repeatsAmong(hashes); len(repeated) > 0 {
			err = s.rewriteWithout(repeated)
		}
	}
	return err
}

// nameSeed is random, so nobody can craft names whose hashes collide. Were two
// to collide by chance, one key would be left out of the plan, never added to it.
var nameSeed = maphash.MakeSeed()

// appendHashes reads the hashes of one share of the names, which fits in memory.
func (s *Spool) appendHashes(hashes []uint64, share, shares int64) ([]uint64, error) {
	list, err := s.List()
	if err != nil {
		return nil, err
	}
	for t, err := range list.From(0) {
		if err != nil {
			return nil, err
		}
		if hash := maphash.String(nameSeed, t.Name); int64(hash>>1)%shares == share {
			hashes = append(hashes, hash)
		}
	}
	return hashes, nil
}

// repeatsAmong returns, in order, the hashes that come more than once.
func repeatsAmong(hashes []uint64) (repeated []uint64) {
	slices.Sort(hashes)
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] && (i == 1 || hashes[i] != hashes[i-2]) {
			repeated = append(repeated, hashes[i])
		}
	}
	return repeated
}

func (s *Spool) rewriteWithout(repeated []uint64) error {
	list, err := s.List()
	if err != nil {
		return err
	}
	fresh, err := NewSpool()
	if err != nil {
		return err
	}
	seen := make([]bool, len(repeated))
	for t, err := range list.From(0) {
		if err != nil {
			fresh.Close()
			return err
		}
		if at, repeats := slices.BinarySearch(repeated, maphash.String(nameSeed, t.Name)); repeats {
			if seen[at] {
				continue
			}
			seen[at] = true
		}
		fresh.Add(&t)
	}
	s.Close()
	*s = *fresh
	return nil
}
