package lazydelete

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// DefaultJournalDir follows the XDG rules for state that should survive a restart.
func DefaultJournalDir() (string, error) {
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

// lock claims a file until it is closed or the process ends, however that happens.
func lock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errJournalInUse
	}
	return err
}

// syncDir makes the names in a folder survive a power cut, where its file system can.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
