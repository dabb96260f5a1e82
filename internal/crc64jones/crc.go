// Package crc64jones computes the checksum of dumps and DUMP payloads: CRC-64
// with Jones's polynomial, reflected, starting from 0, with no final inversion.
//
// Start at [Update].
package crc64jones

import (
	"hash/crc64"
	"sync"
)

// polynomial is in reflected form: the lowest bit is the highest power.
const polynomial = 0x95AC9329AC4BC9B5

var table = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(polynomial) })

// Update returns the checksum of the bytes that gave crc, followed by data.
func Update(crc uint64, data []byte) uint64 {
	crc, rest := updateByFolding(crc, data)
	return updateByTable(crc, rest)
}

// updateByTable undoes the inversions that hash/crc64 makes on entry and exit.
func updateByTable(crc uint64, data []byte) uint64 { return ^crc64.Update(^crc, table(), data) }
