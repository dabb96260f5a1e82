package journal

import (
	"errors"
	"os"
)

// errWindows stops a deletion before its first change. The journal is renamed
// and removed while it is open and locked, which Windows does not allow.
var errWindows = errors.New("delete cannot keep its journal safely on Windows: run it from Linux, macOS or WSL")

func lock(*os.File) error { return errWindows }

// SyncDir fails, as lock does.
func SyncDir(string) error { return errWindows }
