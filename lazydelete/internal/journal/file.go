package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
)

// A journal is a text file, RUN.journal, that lets another process finish a job:
//
//	{"journal":2,...}       the header
//	unlink string 56 5 a    the confirmed plan, a target to a line
//	{"progress":{...}}      appended records; the last progress counts
//	{"left":{...}}
//	{"overtaken":"..."}
//
// The process that works on the job holds a lock on the file. It is not kept in
// the server, which may be out of memory.
const (
	version       = 2
	journalSuffix = ".journal"
	// draftSuffix marks a journal whose plan is still being written.
	draftSuffix = ".draft"
)

type record struct {
	Progress  *progress `json:"progress,omitempty"`
	Left      *Left     `json:"left,omitempty"`
	Overtaken indexSet  `json:"overtaken,omitempty"`
}

var (
	// ErrInUse means that a living process holds the journal.
	ErrInUse   = errors.New("another process is working on it")
	errDamaged = errors.New("it is damaged: remove it, and --resume will find its hidden keys by their names")
)

// Store writes a new job's header and plan to dir, and syncs them. The file gets
// its name last, so no other process sees it unlocked or half written.
func (j *Journal) Store(dir string) error {
	if err := j.store(dir); err != nil {
		err = errors.Join(err, j.Remove())
		return fmt.Errorf("cannot write the journal, so nothing was changed (%w): free some space or choose another --journal-dir", err)
	}
	return nil
}

func (j *Journal) store(dir string) (err error) {
	j.PlanBytes = j.Targets.lines.Size()
	if j.PlanCRC, err = j.Targets.checksum(); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	j.path = filepath.Join(dir, j.Run+draftSuffix)
	if j.file, err = os.OpenFile(j.path, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if err := lock(j.file); err != nil {
		return err
	}
	if err := json.NewEncoder(j.file).Encode(j.Header); err != nil {
		return err
	}
	if _, err := io.Copy(j.file, j.Targets.reader()); err != nil {
		return err
	}
	if err := j.save(true); err != nil {
		return err
	}
	if err := os.Rename(j.path, Path(dir, j.Run)); err != nil {
		return err
	}
	j.path = Path(dir, j.Run)
	return SyncDir(dir)
}

func (l Targets) checksum() (uint32, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, l.reader())
	return sum.Sum32(), err
}

// readHeader needs no lock, since a header never changes.
func readHeader(file *os.File) (h Header, size int64, err error) {
	decoder := json.NewDecoder(io.NewSectionReader(file, 0, 1<<20))
	err = decoder.Decode(&h)
	switch {
	case h.Version > version:
		return h, 0, fmt.Errorf("it has format version %d, and this redisops reads up to %d: use a newer redisops", h.Version, version)
	case err != nil || h.Version < 1 || !IsRunID(h.Run) || h.DB < 0 || h.PlanBytes < 0:
		return h, 0, errDamaged
	}
	return h, decoder.InputOffset() + 1, nil
}

// Claim locks and reads a run's journal. It returns no journal, and no error,
// if the journal is gone or wanted says no to it.
func Claim(dir, run string, wanted func(*Header) bool) (j *Journal, err error) {
	path := Path(dir, run)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if j == nil {
			_ = file.Close()
		}
	}()
	h, start, err := readHeader(file)
	if err != nil || !wanted(&h) {
		return nil, err
	}
	if err := lock(file); err != nil {
		return nil, err
	}
	// Its process may have finished and removed it just before the lock was free.
	if _, err := os.Stat(path); err != nil {
		return nil, nil
	}
	return load(file, h, start)
}

func load(file *os.File, h Header, start int64) (*Journal, error) {
	j := &Journal{Header: h, Targets: Targets{io.NewSectionReader(file, start, h.PlanBytes), h.Keys}, file: file, path: file.Name()}
	if sum, err := j.Targets.checksum(); err != nil {
		return nil, err
	} else if sum != h.PlanCRC {
		return nil, errDamaged
	}
	if err := j.replay(io.NewSectionReader(file, start+h.PlanBytes, math.MaxInt64)); err != nil {
		return nil, err
	}
	if h.Version == 1 && h.Backup != "" {
		j.upgradeBackup()
	}
	return j, nil
}

// upgradeBackup reads the progress of version 1, which saved all keys before it
// freed any. Its sum was of the whole file; without one, nothing counted as saved.
func (j *Journal) upgradeBackup() {
	const longestBatch = 2000
	switch p := &j.progress; {
	case p.Saved > 0: // a later run has recorded a checkpoint
	case p.Sum == "":
		p.Tally = Tally{}
	default:
		p.Saved, p.Freeing = j.Keys, min(p.Done+longestBatch, j.Keys)
	}
}

func (j *Journal) replay(records io.Reader) error {
	lines := bufio.NewScanner(records)
	lines.Buffer(nil, math.MaxInt)
	var found, torn bool
	for lines.Scan() {
		var r record
		switch err := json.Unmarshal(lines.Bytes(), &r); {
		case len(lines.Bytes()) == 0:
		case err != nil:
			torn = true
		case r.Progress != nil:
			j.progress, found, torn = *r.Progress, true, false
		case r.Left != nil:
			j.addLeft(*r.Left)
		default:
			j.overtaken.addAll(r.Overtaken)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	p := &j.progress
	if !found || p.Done < 0 || p.Bytes < 0 {
		return errDamaged
	}
	if torn || !p.Stopped && (p.Boot == "" || p.Boot != bootID()) {
		p.distrust()
	}
	// Claims count only within one run: the next must sync its own.
	p.Claimed, p.Stopped = p.Sent, true
	return nil
}

func (j *Journal) save(sync bool) error {
	j.progress.Boot = bootID()
	return j.append(record{Progress: &j.progress}, sync)
}

func (j *Journal) append(r record, sync bool) error {
	if j.file == nil || j.broken != nil {
		return j.broken
	}
	line, err := json.Marshal(r)
	if err == nil {
		// The newline goes first, and so also ends a record that a crash tore.
		_, err = j.file.Write(append([]byte{'\n'}, line...))
	}
	if err == nil && sync {
		err = j.file.Sync()
	}
	if err != nil {
		j.broken = fmt.Errorf("cannot write the journal (%w): free some space", err)
	}
	return j.broken
}

// Remove ends a job for good. The name goes before the lock does.
func (j *Journal) Remove() error {
	if j.file == nil {
		return nil
	}
	defer j.Close()
	if err := os.Remove(j.path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(j.path))
}

// Close lets another process claim the job.
func (j *Journal) Close() {
	if j.file != nil {
		_ = j.file.Close() // whatever must last has been synced
	}
}

// bootID is empty on systems that do not tell. Every record before a change is
// then synced.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})
