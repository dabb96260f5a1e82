package lazydelete

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/value"
)

// backupFile is a backup being written. It grows under another name while an
// empty file holds its own, so a file of that name is either empty or whole.
type backupFile struct {
	*value.CommandWriter
	file *os.File
	sum  *xxhash.Digest
}

const partialInfix = ".partial-"

func (h *header) partialBackup() string { return h.Backup + partialInfix + h.Run }

func errBackupExists(path string) error {
	return fmt.Errorf("%s exists, and a backup never overwrites a file: choose another name", path)
}

// checkNotReserved explains the empty file that holds the name of an unfinished backup.
func checkNotReserved(path string) error {
	if !isEmptyFile(path) {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // without a listing, the caller's own error stands
	for _, entry := range entries {
		if run, ok := strings.CutPrefix(entry.Name(), filepath.Base(path)+partialInfix); ok {
			return fmt.Errorf("%s is the unfinished backup of run %s: finish the deletion with `redisops delete SERVER --resume`, or add --abandon to put the keys back", path, run)
		}
	}
	return nil
}

// checkBackupPath finds at planning what would stop a backup later.
func checkBackupPath(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return cmp.Or(checkNotReserved(path), errBackupExists(path))
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s for the backup: create it first", filepath.Dir(path))
	}
	return nil
}

// reserveBackup takes the backup's name. A job that had taken it before may find it so.
func (h *header) reserveBackup(again bool) error {
	file, err := os.OpenFile(h.Backup, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	switch {
	case err == nil:
		return file.Close()
	case !errors.Is(err, fs.ErrExist):
		return err
	case again && isEmptyFile(h.Backup):
		return nil
	}
	return errBackupExists(h.Backup)
}

func isEmptyFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// createBackup starts the file from its beginning, also for a resumed job: all
// that an earlier run saved is still on the server.
func (h *header) createBackup() (*backupFile, error) {
	_ = os.Remove(h.partialBackup()) // if it stays, creating it fails
	file, err := os.OpenFile(h.partialBackup(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	b := &backupFile{file: file, sum: xxhash.New()}
	options := value.CommandOptions{Label: h.Run, Merge: h.Members != "", SpoolDir: filepath.Dir(h.Backup)}
	b.CommandWriter = value.NewCommandWriter(io.MultiWriter(file, b.sum), options)
	return b, nil
}

// seal ends and syncs the file, and returns the sum by which it is known again.
func (b *backupFile) seal() (string, error) {
	err := b.Close()
	if err == nil {
		err = b.file.Sync()
	}
	if err == nil {
		err = b.file.Close()
	}
	if err == nil {
		err = syncDir(filepath.Dir(b.file.Name()))
	}
	return sumText(b.sum), err
}

func sumText(sum *xxhash.Digest) string { return fmt.Sprintf("%016x", sum.Sum64()) }

// publishBackup gives a sealed file its name, unless an earlier run has.
func (h *header) publishBackup() error {
	if _, err := os.Lstat(h.partialBackup()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := h.reserveBackup(true); err != nil {
		return err
	}
	if err := os.Rename(h.partialBackup(), h.Backup); err != nil {
		return err
	}
	return syncDir(filepath.Dir(h.Backup))
}

// discardBackup removes a backup that was never published.
func (h *header) discardBackup() {
	_ = os.Remove(h.partialBackup()) // nothing depends on what stays
	if isEmptyFile(h.Backup) {
		_ = os.Remove(h.Backup)
	}
}

// openBackup reads the published file through, and returns it only if it is
// byte for byte what the job wrote.
func (j *job) openBackup() (*os.File, error) {
	file, err := os.Open(j.Backup)
	if err == nil {
		sum := xxhash.New()
		if _, err = io.Copy(sum, io.NewSectionReader(file, 0, 1<<62)); err == nil && sumText(sum) == j.BackupSum {
			return file, nil
		}
		_ = file.Close()
	}
	return nil, fmt.Errorf("the backup %s is no longer as it was written (%w), so no more is removed: move it back, or put the keys back with --resume --abandon",
		j.Backup, cmp.Or(err, errors.New("its contents differ")))
}
