package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"redisops/internal/value"
)

// outputFile is written beside its path and renamed into place when whole, so
// that nobody reads half of it and a failed run leaves the old file untouched.
type outputFile struct {
	*os.File
	// path is empty for a device, a pipe or a log, which is written directly.
	path string
}

func createOutputFile(path string, mode fs.FileMode) (*outputFile, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, fmt.Errorf("--output: %w; name a file", err)
		}
		return &outputFile{File: file}, nil
	}
	if isBackup(path) {
		return nil, fmt.Errorf("--output %s would replace a backup of deleted keys: choose another name", path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return nil, fmt.Errorf("--output: cannot create a file in %s (%w): choose a folder that exists and is writable", filepath.Dir(path),
			errors.Unwrap(err))
	}
	output := &outputFile{File: file, path: path}
	if err := file.Chmod(mode); err != nil {
		output.discard()
		return nil, err
	}
	return output, nil
}

// openLog opens a file to add lines to. If its last line was cut, the next one starts apart from it.
func openLog(path string, mode fs.FileMode) (*outputFile, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return createOutputFile(path, mode)
	}
	if isBackup(path) {
		return nil, fmt.Errorf("--output %s is a backup of deleted keys: choose another name", path)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, mode)
	if err != nil {
		return nil, fmt.Errorf("--output: %w; choose a file that is writable, in a folder that exists", err)
	}
	last := []byte{'\n'}
	if info != nil && info.Size() > 0 {
		_, err = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--output: %w", err), file.Close())
	}
	return &outputFile{File: file}, nil
}

// isBackup knows the file of a `delete --backup`, which may be the only copy of
// its keys, by the run that it is labelled with.
func isBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return value.LabelOf(file) != ""
}

func (f *outputFile) commit() error {
	if f.path == "" {
		return f.Close()
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), f.path)
}

// discard removes what was not committed; after a commit it does nothing.
func (f *outputFile) discard() {
	_ = f.Close()
	if f.path != "" {
		_ = os.Remove(f.Name())
	}
}
