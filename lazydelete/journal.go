package lazydelete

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
	"strings"
	"sync"
	"time"
)

// A journal is a text file, RUN.journal, that lets another process finish a job:
//
//	{"journal":1,...}       the header
//	unlink string 56 5 a    the confirmed plan, a target to a line
//	{"progress":{...}}      appended records; the last progress counts
//	{"left":{...}}
//	{"overtaken":"..."}
//
// The process that works on the job holds a lock on the file. It is not kept in
// the server, which may be out of memory.
const (
	journalVersion = 1
	journalSuffix  = ".journal"
	// draftSuffix marks a journal whose plan is still being written.
	draftSuffix = ".draft"
	// syncEvery is about the most work that a power cut leaves in doubt.
	syncEvery = 250 * time.Millisecond
)

// header says what a job is. It never changes.
type header struct {
	Journal int       `json:"journal"`
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	// Server is the address as given, without credentials or database.
	Server string `json:"server"`
	// Lineage holds run IDs and replication IDs, by which the data set is known
	// again at another address, or found to be another at the same one.
	Lineage []string `json:"lineage,omitempty"`
	DB      int      `json:"db"`
	// Members is the glob of --members, in key spelling.
	Members string `json:"members,omitempty"`
	// Backup is an absolute path.
	Backup    string `json:"backup,omitempty"`
	Keys      int64  `json:"keys"`
	PlanBytes int64  `json:"plan_bytes"`
	PlanCRC   uint32 `json:"plan_crc"`
}

type record struct {
	Progress  *progress `json:"progress,omitempty"`
	Left      *LeftKey  `json:"left,omitempty"`
	Overtaken indexSet  `json:"overtaken,omitempty"`
}

type journal struct {
	file *os.File
	path string
	// broken is the write error after which nothing more may be appended.
	broken error
}

var errJournalInUse = errors.New("another process is working on it")

// createJournal writes the job's header and plan, and syncs them. The file gets
// its name last, so no other process sees it unlocked or half written.
func createJournal(dir string, j *job) (_ *journal, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the journal, so nothing was changed (%w): free some space or choose another --journal-dir", err)
		}
	}()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, j.targets.reader()); err != nil {
		return nil, err
	}
	j.Journal, j.Keys, j.PlanBytes, j.PlanCRC = journalVersion, j.targets.count, j.targets.lines.Size(), sum.Sum32()

	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, j.Run+draftSuffix), os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	created := &journal{file: file, path: file.Name()}
	if err := created.fill(j); err != nil {
		return nil, errors.Join(err, created.remove())
	}
	return created, nil
}

func (n *journal) fill(j *job) error {
	if err := lock(n.file); err != nil {
		return err
	}
	if err := json.NewEncoder(n.file).Encode(j.header); err != nil {
		return err
	}
	if _, err := io.Copy(n.file, j.targets.reader()); err != nil {
		return err
	}
	if err := n.save(&j.progress, true); err != nil {
		return err
	}
	final := strings.TrimSuffix(n.path, draftSuffix) + journalSuffix
	if err := os.Rename(n.path, final); err != nil {
		return err
	}
	n.path = final
	return syncDir(filepath.Dir(final))
}

// readHeader needs no lock, since a header never changes.
func readHeader(file *os.File) (h header, size int64, err error) {
	decoder := json.NewDecoder(io.NewSectionReader(file, 0, 1<<20))
	err = decoder.Decode(&h)
	switch {
	case h.Journal > journalVersion:
		return h, 0, fmt.Errorf("it has format version %d, and this redisops reads up to %d: use a newer redisops", h.Journal, journalVersion)
	case err != nil || h.Journal < 1 || !isRunID(h.Run) || h.DB < 0 || h.PlanBytes < 0:
		return h, 0, errDamagedJournal
	}
	return h, decoder.InputOffset() + 1, nil
}

var errDamagedJournal = errors.New("it is damaged: remove it, and --resume will find its tombstones by their names")

// claimJob locks and reads the journal at path. It returns no job, and no error,
// if the journal is gone or wanted says no to it.
func claimJob(path string, wanted func(*header) bool) (j *job, err error) {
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
	return loadJob(file, h, start)
}

func loadJob(file *os.File, h header, start int64) (*job, error) {
	j := &job{header: h, targets: targetList{io.NewSectionReader(file, start, h.PlanBytes), h.Keys}, resumed: true}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, j.targets.reader()); err != nil {
		return nil, err
	}
	if sum.Sum32() != h.PlanCRC {
		return nil, errDamagedJournal
	}
	if err := j.replay(io.NewSectionReader(file, start+h.PlanBytes, math.MaxInt64)); err != nil {
		return nil, err
	}
	j.journal = &journal{file: file, path: file.Name()}
	return j, nil
}

func (j *job) replay(records io.Reader) error {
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
			j.left.add(*r.Left)
		default:
			j.overtaken.addAll(r.Overtaken)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if !found || j.Done < 0 {
		return errDamagedJournal
	}
	if torn || !j.Stopped && (j.Boot == "" || j.Boot != bootID()) {
		j.distrust()
	}
	// Claims count only within one run: the next must sync its own.
	j.Claimed, j.Stopped = j.Sent, true
	return nil
}

// save appends p. A nil journal, that of a job which is safe to repeat, keeps nothing.
func (n *journal) save(p *progress, sync bool) error {
	p.Boot = bootID()
	return n.append(record{Progress: p}, sync)
}

func (n *journal) append(r record, sync bool) error {
	if n == nil {
		return nil
	}
	if n.broken != nil {
		return n.broken
	}
	line, err := json.Marshal(r)
	if err == nil {
		// The newline goes first, and so also ends a record that a crash tore.
		_, err = n.file.Write(append([]byte{'\n'}, line...))
	}
	if err == nil && sync {
		err = n.file.Sync()
	}
	if err != nil {
		n.broken = fmt.Errorf("cannot write the journal (%w): free some space", err)
	}
	return n.broken
}

// remove ends a job for good. The name goes before the lock does.
func (n *journal) remove() error {
	if n == nil {
		return nil
	}
	defer n.close()
	if err := os.Remove(n.path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(n.path))
}

func (n *journal) close() {
	if n != nil {
		_ = n.file.Close() // whatever must last has been synced
	}
}

// bootID is empty on systems that do not tell. Every record before a change is
// then synced.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})
