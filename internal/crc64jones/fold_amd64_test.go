//go:build !purego

package crc64jones

import (
	"testing"

	"golang.org/x/sys/cpu"
)

// Update never takes the narrow path on a processor that has the wide one.
func TestNarrowFoldingAgreesWithStandardLibrary(t *testing.T) {
	t.Parallel()
	if !cpu.X86.HasPCLMULQDQ {
		t.Skip("this processor has no carry-less multiplication")
	}
	checkAgainstTable(t, narrowWindow, func(crc uint64, data []byte) uint64 {
		return updateByTable(updateNarrow(crc, data))
	})
}
