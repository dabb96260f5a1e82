package keyspace

import "bytes"

// SlotCount is the number of hash slots in a cluster.
const SlotCount = 16384

// HashTag returns the text between the first '{' and the next '}', if there is
// any. That text alone decides the key's slot.
func HashTag(name []byte) (tag []byte, ok bool) {
	open := bytes.IndexByte(name, '{')
	if open < 0 {
		return nil, false
	}
	length := bytes.IndexByte(name[open+1:], '}')
	if length <= 0 {
		return nil, false
	}
	return name[open+1 : open+1+length], true
}

// Slot returns the cluster slot of a key.
func Slot(name []byte) int {
	if tag, ok := HashTag(name); ok {
		name = tag
	}
	return int(crc16(0, name)) % SlotCount
}

// crc16 continues a CRC-16/XMODEM over data.
func crc16(crc uint16, data []byte) uint16 {
	for _, c := range data {
		crc = crc<<8 ^ crc16Table[byte(crc>>8)^c]
	}
	return crc
}

var crc16Table = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
		table[i] = crc
	}
	return table
}()
