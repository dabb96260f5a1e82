//go:build !amd64 || purego

package crc64jones

func updateByFolding(crc uint64, data []byte) (updated uint64, rest []byte) { return crc, data }
