package cmd

import (
	"os"
	"path/filepath"
	"strings"
)

// replaces reports whether writing to output would destroy a file. A device is only written to.
func replaces(output, file string) bool {
	info, err := os.Stat(output)
	return err == nil && info.Mode().IsRegular() && sameFile(output, file)
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// samePlace compares the paths of files that need not exist yet.
func samePlace(a, b string) bool {
	if target, err := os.Readlink(a); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(a), target)
		}
		a = target
	}
	return strings.EqualFold(filepath.Base(a), filepath.Base(b)) && sameFile(filepath.Dir(a), filepath.Dir(b))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
