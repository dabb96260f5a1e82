package cmd

import "testing"

func TestMemoryLimitLeavesRoomAboveAnyLiveHeap(t *testing.T) {
	t.Parallel()
	if limit := memoryLimitFor(60 << 20); limit != leastMemoryLimit {
		t.Errorf("a heap that fits has the limit %d", limit)
	}
	for live := int64(1 << 20); live < 1<<40; live *= 2 {
		if limit := memoryLimitFor(live); limit < live+live/4 {
			t.Errorf("a live heap of %d has the limit %d", live, limit)
		}
	}
}
