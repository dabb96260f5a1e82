package rdbparse

import (
	"bytes"
	"os"
	"slices"
	"strings"
)

// IsDump reports whether a path is meant as a dump or a directory of them, for a
// verb that also takes text files. A damaged dump counts if its name says so.
func IsDump(path string) bool {
	if slices.Contains([]string{".rdb", ".aof"}, extensionOf(path)) || strings.HasSuffix(path, manifestSuffix) {
		return true
	}
	// A pipe is not opened, since it can be read only once.
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Mode().IsRegular() && beginsLikeDump(path))
}

// SignatureBytes is how much of a stream [HasSignature] needs.
const SignatureBytes = len("VALKEY0")

// HasSignature reports whether a stream starts as a dump does, or as a compressed one.
func HasSignature(start []byte) bool {
	return slices.ContainsFunc([]string{"REDIS0", "VALKEY0", magicGzip, magicZstd, magicLZ4, magicValkey + "\x01"}, func(signature string) bool {
		return bytes.HasPrefix(start, []byte(signature))
	})
}
