package memmodel

// SharedIntegerBytes is what MEMORY USAGE counts, and the server does not spend,
// for a string key that holds an integer of so many digits. Servers that keep
// names apart from objects share one object for each of 0 to 9999, unless an LRU
// or LFU policy needs one per key.
func (m *Model) SharedIntegerBytes(digits int64) int64 {
	if m.nameInObject || digits > 4 {
		return 0
	}
	return objectBytes
}
