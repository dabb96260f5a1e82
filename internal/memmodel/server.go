package memmodel

// EmptyServer is the used_memory of a server without keys, under the default maxclients.
func (m *Model) EmptyServer() int64 {
	if m.settings.Cluster {
		return m.emptyClusterNodeBytes
	}
	return m.emptyServerBytes
}

// SlotIndex is what cluster mode adds to find so many keys by their slots, beyond
// the keys' sizes and tables. bySlot says that those tables were priced slot by slot.
func (m *Model) SlotIndex(keys int64, bySlot bool) (bytes int64, estimated bool) {
	// A radix tree of all names costs by how alike they are, and tables for each
	// slot by how many slots the node has. These are typical, for each key.
	const inTree, inSlotTables = 44, 10
	const twoLinks, leastSlotTable, clusterSlots = 16, 100, 16384
	switch {
	case !m.settings.Cluster:
		return 0, false
	case m.slotLinkBytes > 0:
		return (twoLinks - m.slotLinkBytes) * keys, false
	case m.slotTree:
		return inTree * keys, true
	case bySlot:
		return 0, false
	default: // as if the node had every slot
		slots := int64(clusterSlots) // loading sizes them all, if there is a key for each
		if keys < clusterSlots {
			slots = int64(occupiedSlots(clusterSlots, keys))
		}
		return max(inSlotTables*keys, leastSlotTable*slots) + m.slotStatsBytes*slots, true
	}
}

// Rehashing is the memory of the old tables that a database still holds when it has
// just been loaded. The server frees them over the next seconds or minutes.
func (m *Model) Rehashing(keys, expiring int64) int64 {
	if !m.growsKeyspace || m.settings.Cluster {
		return 0
	}
	old := func(entries int64, movesForEach float64) int64 {
		slots := slotsFor(entries) / 2
		if entries <= dictMinSlots || float64(entries-slots)*movesForEach >= occupiedSlots(slots, slots) {
			return 0
		}
		return dictSlotBytes * slots
	}
	// Adding a key moves one old slot, and so does looking it up to set its expiry.
	return old(keys, 1+float64(expiring)/float64(keys)) + old(expiring, 1)
}
