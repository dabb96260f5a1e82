package lazydelete

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/value"
	"redisops/lazydelete/internal/journal"
)

// backupFile is a job's backup. Up to its last checkpoint it can be restored,
// whatever becomes of the process.
type backupFile struct {
	// CommandWriter is nil if the file was whole when it was opened.
	*value.CommandWriter
	job  *job
	file *os.File
	// sum covers the first size bytes.
	sum  *xxhash.Digest
	size int64
}

func errBackupExists(path string) error {
	return fmt.Errorf("%s exists, and a backup never overwrites a file: choose another name", path)
}

// checkBackupPath finds at planning what would stop a backup later.
func checkBackupPath(path, journalDir string) error {
	if path == "" {
		return nil
	}
	if found, err := os.Lstat(path); err == nil {
		for _, h := range journal.Headers(journalDir) {
			if theirs, err := os.Lstat(h.Backup); err == nil && os.SameFile(found, theirs) {
				return fmt.Errorf("%s is the unfinished backup of run %s: finish that with `redisops %s SERVER --resume`, "+
					"or add --abandon to cancel it", path, h.Run, h.Verb())
			}
		}
		return errBackupExists(path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s for the backup: create it first", filepath.Dir(path))
	}
	return nil
}

// openBackup creates a job's file, or else finds it as its last checkpoint left it.
func openBackup(j *job) (*backupFile, error) {
	f := &backupFile{job: j, sum: xxhash.New()}
	err := adoptFormerName(j)
	if err == nil && j.Checkpoint().Sum == "" {
		err = f.create()
	} else if err == nil {
		err = f.reopen()
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// adoptFormerName is for a journal of version 1, whose backup grew under another
// name, while an empty file held its own.
func adoptFormerName(j *job) error {
	former := j.Backup + ".partial-" + j.Run
	if _, err := os.Lstat(former); err != nil {
		return nil
	}
	if j.Checkpoint().Sum == "" {
		return os.Remove(former)
	}
	if info, err := os.Lstat(j.Backup); err == nil && info.Size() > 0 {
		return errBackupExists(j.Backup)
	}
	return os.Rename(former, j.Backup)
}

// begunBy reports whether the file at path is empty, or the start of a run's backup.
func begunBy(run, path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return info.Size() == 0 || value.LabelOf(file) == run
}

func (f *backupFile) options() value.CommandOptions {
	return value.CommandOptions{Label: f.job.Run, SpoolDir: filepath.Dir(f.job.Backup), Checkpoints: true}
}

// create starts the file anew, also for a resumed job that had not reached a
// checkpoint: all that it had saved is still on the server.
func (f *backupFile) create() (err error) {
	path := f.job.Backup
	if f.job.origin == resumed && begunBy(f.job.Run, path) {
		_ = os.Remove(path) // if it stays, creating it fails
	}
	f.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	switch {
	case errors.Is(err, fs.ErrExist) && f.job.origin == resumed:
		return fmt.Errorf("%s is no longer this run's backup: move that file away, or cancel the run with --resume --abandon", path)
	case errors.Is(err, fs.ErrExist):
		return errBackupExists(path)
	case err != nil:
		return err
	}
	f.CommandWriter = value.NewCommandWriter(f, f.options())
	return journal.SyncDir(filepath.Dir(path))
}

// reopen takes the file only if it is byte for byte what the job wrote. What lies
// after the checkpoint is cut off, since none of those keys has been freed.
func (f *backupFile) reopen() (err error) {
	at := f.job.Checkpoint()
	whole, mode := at.Saved == f.job.Keys, os.O_RDWR|os.O_APPEND
	if whole {
		mode, at.Bytes = os.O_RDONLY, 1<<62
	}
	if f.file, err = os.OpenFile(f.job.Backup, mode, 0); err == nil {
		f.size, err = io.Copy(f.sum, io.NewSectionReader(f.file, 0, at.Bytes))
	}
	if err != nil || f.sumText() != at.Sum {
		return fmt.Errorf("the backup %s has changed (%w), so nothing more is removed: put the file back, "+
			"or cancel the run with --resume --abandon", f.job.Backup, cmp.Or(err, errors.New("its contents differ")))
	}
	if whole {
		return nil
	}
	if f.CommandWriter, err = value.ContinueCommands(io.NewSectionReader(f.file, 0, f.size), f, f.options()); err != nil {
		return err
	}
	return f.file.Truncate(f.size)
}

// Write is for the CommandWriter.
func (f *backupFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	_, _ = f.sum.Write(p[:n])
	f.size += int64(n)
	return n, err
}

func (f *backupFile) sumText() string { return fmt.Sprintf("%016x", f.sum.Sum64()) }

// checkpoint syncs the file, and then records that it has what it will have of the
// keys before end. The tally is of the others. After the last key the file is whole.
func (f *backupFile) checkpoint(end int64, tally journal.Tally) error {
	mark := f.Checkpoint
	if end == f.job.Keys {
		mark = f.Close
	}
	if err := mark(); err != nil {
		return err
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	return f.job.MarkSaved(journal.Checkpoint{Saved: end, Bytes: f.size, Sum: f.sumText()}, tally)
}

// contents reads the file from its start, up to the checkpoint at which it stands.
func (f *backupFile) contents() *value.Reader {
	return value.NewReader(io.NewSectionReader(f.file, 0, f.size))
}

func (f *backupFile) close() {
	if f.file != nil {
		_ = f.file.Close() // whatever must last has been synced
	}
}

// discard removes a file that holds no deleted key.
func (f *backupFile) discard() { _ = os.Remove(f.job.Backup) }

// endBackup leaves the file of a job that is given up: whole, if keys were deleted
// into it, and otherwise gone. It reports whether the file stays.
func endBackup(j *job) (stays bool, err error) {
	if j.Checkpoint().Sum == "" && !begunBy(j.Run, j.Backup) {
		return false, adoptFormerName(j)
	}
	f, err := openBackup(j)
	if err != nil {
		return false, err
	}
	defer f.close()
	switch {
	case j.Checkpoint().Sum == "":
		f.discard()
		return false, nil
	case f.CommandWriter == nil:
		return true, nil
	}
	return true, f.checkpoint(j.Keys, journal.Tally{})
}
