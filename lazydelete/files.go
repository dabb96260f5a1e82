package lazydelete

import (
	"errors"
	"os"
	"path/filepath"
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
