//go:build !purego

package crc64jones

import (
	"sync"

	"golang.org/x/sys/cpu"
)

// Folding keeps a window of 16-byte lanes. Multiplying a lane by a power of x
// moves it one window onward without changing the checksum, and there it is added
// to the data. What is left at the end is one window with the checksum of it all.
const (
	narrowWindow = 128
	wideWindow   = 256
)

// multipliers move the two halves of a lane onward by one window.
type multipliers [2]uint64

var (
	narrowMultipliers = sync.OnceValue(func() *multipliers { return multipliersFor(narrowWindow) })
	wideMultipliers   = sync.OnceValue(func() *multipliers { return multipliersFor(wideWindow) })
)

// multipliersFor takes one off each exponent, because a carry-less product of
// reflected numbers comes out multiplied by x.
func multipliersFor(window int) *multipliers {
	return &multipliers{powerOfX(8*window + 63), powerOfX(8*window - 1)}
}

func powerOfX(exponent int) uint64 {
	power := uint64(1) << 63
	for range exponent {
		power = power>>1 ^ power&1*polynomial
	}
	return power
}

// updateByFolding takes as many whole windows as there are, if the processor can.
func updateByFolding(crc uint64, data []byte) (updated uint64, rest []byte) {
	switch {
	case len(data) < 2*wideWindow:
		return crc, data
	case cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPCLMULQDQ:
		return updateWide(crc, data)
	case cpu.X86.HasPCLMULQDQ:
		return updateNarrow(crc, data)
	default:
		return crc, data
	}
}

func updateNarrow(crc uint64, data []byte) (updated uint64, rest []byte) {
	var window [narrowWindow]byte
	whole := len(data) &^ (narrowWindow - 1)
	foldNarrow(&window, crc, narrowMultipliers(), data[:whole])
	return updateByTable(0, window[:]), data[whole:]
}

func updateWide(crc uint64, data []byte) (updated uint64, rest []byte) {
	var window [wideWindow]byte
	whole := len(data) &^ (wideWindow - 1)
	foldWide(&window, crc, wideMultipliers(), data[:whole])
	return updateByTable(0, window[:]), data[whole:]
}

// foldNarrow and foldWide need one or more whole windows of data.

//go:noescape
func foldNarrow(window *[narrowWindow]byte, crc uint64, by *multipliers, data []byte)

//go:noescape
func foldWide(window *[wideWindow]byte, crc uint64, by *multipliers, data []byte)
